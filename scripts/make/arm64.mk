# make test-arm64   cross-build the packages, and boot the tarball's programs in QEMU

ARM64_VM := $(BUILD)/vm/arm64

$(ARM64_VM)/linux/vmlinuz:
	@scripts/vm/kernel.sh arm64 $(@D) linux-image-cloud-arm64

$(ARM64_VM)/busybox/bin/busybox:
	@scripts/fetch-packages.sh arm64 $(ARM64_VM)/busybox busybox-static

.PHONY: test-arm64
test-arm64:
	@scripts/dependencies arm64
	@$(MAKE) -s $(PARALLEL) ARCH=arm64 deb dist $(ARM64_VM)/linux/vmlinuz \
	    $(ARM64_VM)/busybox/bin/busybox
	cd tests && PYTHONPATH=vm ARM64_VM=$(abspath $(ARM64_VM)) \
	    ARM64_TARBALL=$(abspath $(subst $(ARCH).tar,arm64.tar,$(TARBALL))) \
	    $(PYTHON) -m pytest -q arm64 $(PYTEST_FLAGS)
