# The compiler, flags and folders of each VARIANT.

OBJ := $(BUILD)/obj/$(VARIANT)
OUT := $(BUILD)/$(VARIANT)
COMPILER := $(CC)
ARCHIVER := $(AR)

ifeq ($(VARIANT),release)
# musl, because glibc's start-up alone costs more than bonsai may add to a command.
OUT := $(BUILD)
COMPILER := musl-gcc
ARCHIVER := gcc-ar
VARIANT_CFLAGS := -O2 -flto=auto -fno-pie -ffunction-sections -fdata-sections \
                  -fno-asynchronous-unwind-tables -fstack-protector-strong \
                  -ffile-prefix-map=$(CURDIR)=. -isystem $(OBJ)/sysroot/include
VARIANT_LDFLAGS := -static -no-pie $(if $(SYMBOLS),,-s) -Wl,--gc-sections \
                   -L$(OBJ)/sysroot/lib -Wl,-u,__snprintf_chk
else ifeq ($(VARIANT),glibc)
VARIANT_CFLAGS := -O2 -g
VARIANT_LDFLAGS := -Wl,--as-needed
else ifeq ($(VARIANT),sanitize)
VARIANT_CFLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
                  -fno-omit-frame-pointer
endif

$(OBJ)/toolchain:
	@scripts/toolchain.sh $(COMPILER) $(OBJ)/sysroot
	@touch $@
