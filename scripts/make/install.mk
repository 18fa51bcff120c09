# make install [PREFIX=/usr/local] [DESTDIR=]   also with VARIANT=glibc
# make uninstall
# make deb dist [ARCH=arm64]                    the static programs, packaged in build/
# make test-packages                            test these, on the last commit
# make test-images                              build the Containerfiles; needs root and minutes

PREFIX ?= /usr/local
ZSH_COMPLETIONS ?= share/zsh/site-functions
MAINTAINER ?= The bonsai authors <nobody@bonsai.invalid>
# The time of every file in a package. An exported tree has its commit's time on its files.
SOURCE_DATE_EPOCH ?= $(shell test -e .git && git log -1 --format=%ct || stat -c %Y Makefile)

# Not every shell expands the ~ in PREFIX=~/.local.
DESTINATION = $(patsubst ~/%,$(HOME)/%,$(DESTDIR)$(PREFIX))
DEB := $(BUILD)/bonsai_$(VERSION)_$(ARCH).deb
TARBALL := $(BUILD)/bonsai-$(VERSION)-linux-$(ARCH).tar.gz
PACKAGING = PROGRAMS=$(OUT) SYSROOT=$(if $(filter release,$(VARIANT)),$(SYSROOT)) \
            VERSION=$(VERSION) ARCH=$(ARCH) ZSH_COMPLETIONS=$(ZSH_COMPLETIONS)

.PHONY: install uninstall deb dist only-release test-packages test-images
install: all
	@$(PACKAGING) scripts/package/install.sh install "$(DESTINATION)"

uninstall:
	@$(PACKAGING) scripts/package/install.sh uninstall "$(DESTINATION)"

deb: only-release all
	@$(PACKAGING) SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) MAINTAINER="$(MAINTAINER)" \
	    scripts/package/deb.sh $(DEB)

dist: only-release all
	@$(PACKAGING) SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) scripts/package/dist.sh $(TARBALL)

only-release:
	$(if $(filter release,$(VARIANT)),,$(error Packages hold the release variant, not $(VARIANT)))

test-packages: all
	@scripts/dependencies packages
	cd tests && $(PYTHON) -m pytest -q packages --ignore packages/test_images.py $(PYTEST_FLAGS)

test-images: all
	@scripts/dependencies images
	cd tests && $(PYTHON) -m pytest -q packages/test_images.py $(PYTEST_FLAGS)
