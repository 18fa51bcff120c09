# The compiler, flags and folders of each VARIANT, and of a release for another ARCH.

NATIVE_ARCH := $(subst x86_64,amd64,$(subst aarch64,arm64,$(shell uname -m)))
# Only the command line sets it: ARCH in the environment is often meant for something else.
ARCH := $(NATIVE_ARCH)
CROSS := $(filter-out $(NATIVE_ARCH),$(ARCH))
MACHINE := $(subst amd64,x86_64,$(subst arm64,aarch64,$(ARCH)))

OBJ := $(BUILD)/obj/$(VARIANT)$(CROSS:%=-%)
OUT := $(BUILD)/$(VARIANT)
SYSROOT := $(OBJ)/sysroot
COMPILER := $(CC)
ARCHIVER := $(AR)
TOOLCHAIN = scripts/toolchain.sh system $(COMPILER)

ifeq ($(VARIANT),release)
# musl, because glibc's start-up alone costs more than bonsai may add to a command.
OUT := $(BUILD)$(CROSS:%=/%)
COMPILER := $(MACHINE)-linux-gnu-gcc
ARCHIVER := $(COMPILER)-ar
TOOLCHAIN = scripts/toolchain.sh $(if $(CROSS),cross,musl) $(COMPILER) $(SYSROOT) $(ARCH)
# Small, except where each line of output and each event passes.
OPTIMIZE := -Os
$(addprefix $(OBJ)/init/,log/%.o loop/%.o base/json.o base/buffer.o): OPTIMIZE := -O2
TUNE_amd64 := -malign-data=abi
VARIANT_CFLAGS = -specs=$(SYSROOT)/musl.specs $(OPTIMIZE) $(TUNE_$(ARCH)) -flto=auto -fno-pie \
                 -ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables \
                 -fno-unwind-tables -fstack-protector-strong -isystem $(SYSROOT)/include
# Two mappings fewer make exec quicker, and a static musl program never applies RELRO. Each -u pulls
# in a file of init/os/ that only the libraries use.
VARIANT_LDFLAGS := -static -no-pie -Wl,--gc-sections,-z,noseparate-code,-z,norelro \
                   -L$(SYSROOT)/lib -Wl,-u,__snprintf_chk,-u,iswalpha \
                   -T scripts/make/layout.ld $(if $(SYMBOLS),,-s -T scripts/make/discard.ld)
else ifdef CROSS
$(error Only the release variant can be built for another ARCH)
else ifeq ($(VARIANT),glibc)
VARIANT_CFLAGS := -O2 -g '-ffile-prefix-map=$(CURDIR)=.'
VARIANT_LDFLAGS := -Wl,--as-needed
else ifeq ($(VARIANT),sanitize)
VARIANT_CFLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
                  -fno-omit-frame-pointer
endif

$(OBJ)/toolchain: scripts/toolchain.sh
	@$(TOOLCHAIN)
	@mkdir -p $(@D) && touch $@
