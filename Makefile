# make            the static programs, in build/
# make demo       run a small tree
# make test       run the tests
# make install    also deb and dist: see docs/install.md
#
# VARIANT picks the build: release (static musl, stripped), glibc (dynamic, for distributions) or
# sanitize (glibc with ASan and UBSan). ARCH=arm64 or amd64 cross-builds the release.
# The other targets are in scripts/make/.

VERSION := 0.1.0
VARIANT ?= release
MAKEFLAGS += --no-print-directory

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

BUILD ?= build
LIBRARIES := -luring -lyaml -lcap -lseccomp
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
            -Wno-format-nonliteral $(if $(WERROR),-Werror)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DBONSAI_VERSION='"$(VERSION)"' -Iinclude

include scripts/make/variants.mk

SOURCES := $(sort $(shell find init -name '*.c'))
MAINS := $(filter %/main.c,$(SOURCES))
objects = $(patsubst %.c,$(OBJ)/%.o,$(1))
# An archive, so that each program and each test links only the rooms that it uses.
ARCHIVE := $(OBJ)/libbonsai.a
PROGRAMS := $(OUT)/bonsai $(OUT)/bonsaictl
COMPILE = $(COMPILER) $(LANGUAGE) $(WARNINGS) $(VARIANT_CFLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(COMPILER) $(VARIANT_CFLAGS) $(CFLAGS) $(VARIANT_LDFLAGS) $(LDFLAGS) -o $@ \
       -Wl,--start-group $(filter %.o %.a,$^) $(LIBRARIES) -Wl,--end-group

.PHONY: all glibc sanitize clean
all: $(ARCHIVE) $(PROGRAMS)

glibc sanitize:
	@$(MAKE) VARIANT=$@ all

$(OUT)/bonsai: $(OBJ)/init/daemon/main.o $(ARCHIVE)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK)

$(OUT)/bonsaictl: $(OBJ)/init/ctl/main.o $(ARCHIVE)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK)

$(ARCHIVE): $(call objects,$(filter-out $(MAINS),$(SOURCES)))
	@rm -f $@
	@$(ARCHIVER) rcsD $@ $^

$(OBJ)/%.o: %.c scripts/make/variants.mk | $(OBJ)/toolchain
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(COMPILE) -MMD -MP -c $< -o $@

clean:
	rm -rf $(BUILD)

include $(filter-out %/variants.mk,$(sort $(wildcard scripts/make/*.mk)))
-include $(shell find $(OBJ) -type f -name '*.d' 2>/dev/null)
