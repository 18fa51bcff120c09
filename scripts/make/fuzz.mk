# make fuzz               each tests/fuzz/fuzz_NAME.c briefly, on the same inputs every time
# make fuzz SECONDS=600   the long form: each for that long, from a new seed; ONLY=NAME picks one

FUZZ_MAINS := $(wildcard tests/fuzz/fuzz_$(ONLY)*.c)
FUZZERS := $(FUZZ_MAINS:tests/fuzz/fuzz_%.c=$(OUT)/%)
# Only the command line sets it: a shell may have exported its own.
SECONDS :=

ifeq ($(VARIANT),fuzz)
COMPILER := clang
VARIANT_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
                  -fno-omit-frame-pointer -DARENA_UNPACKED
VARIANT_LDFLAGS := -fsanitize=fuzzer

$(FUZZERS): $(OUT)/%: $(OBJ)/tests/fuzz/fuzz_%.o $(ARCHIVE) \
                      $(call objects,tests/fuzz/files.c tests/fuzz/readers.c)
	@mkdir -p $(@D)
	@$(LINK)
endif

.PHONY: fuzz run-fuzz
fuzz:
	@$(MAKE) -s $(PARALLEL) VARIANT=fuzz run-fuzz

run-fuzz: $(FUZZERS)
	@tests/fuzz/run.sh '$(SECONDS)' $^
