# make vm         boot VM_CONFIG in QEMU, with bonsai as the kernel's init
# make test-vm    run tests/vm/ on each of Debian's cloud kernels, and then faults-vm

VM := $(BUILD)/vm
VM_CONFIG ?= conf/vm.yaml
VM_KERNEL ?= 6.1
KERNEL_PACKAGE_6.1 := linux-image-cloud-amd64
KERNEL_PACKAGE_6.12 := linux-image-6.12-cloud-amd64

$(VM)/linux-%/vmlinuz:
	@scripts/vm/kernel.sh amd64 $(@D) $(or $(KERNEL_PACKAGE_$*),$(error VM_KERNEL is 6.1 or 6.12))

.PHONY: initramfs vm test-vm
initramfs: all $(VM)/linux-$(VM_KERNEL)/vmlinuz
	@scripts/vm/root.sh $(VM)/root $(VM)/linux-$(VM_KERNEL) $(OUT)
	@install -m 644 $(VM_CONFIG) $(VM)/root/etc/bonsai.yaml
	@scripts/vm/pack.sh $(VM)/root >$(VM)/initramfs.cpio

vm: initramfs
	@echo "Booting $(VM)/initramfs.cpio. Ctrl-C stops the tree; Ctrl-A X pulls the plug."
	@scripts/vm/boot.sh $(VM)/linux-$(VM_KERNEL)/vmlinuz '$(VM_WORDS)' -initrd $(VM)/initramfs.cpio

test-vm: all $(VM)/linux-6.1/vmlinuz $(VM)/linux-6.12/vmlinuz
	BONSAI_BUILD=$(OUT) /usr/bin/python3 -m pytest -q tests/vm
	@$(MAKE) faults-vm
