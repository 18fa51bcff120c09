# make sim                a few thousand seeded runs of the core, under the sanitizers
# make sim RUNS=1000000   the long form: optimized, from SEED on
# make mutants            breaks the core on purpose, and checks that the tests notice

RUNS ?= 5000
SEED ?= 1

CORE_TESTS := $(patsubst tests/%.c,$(OUT)/%,$(wildcard tests/unit/test_core*.c))
PLAYER := $(call objects,tests/sim/player.c tests/sim/allocations.c)
SIMULATOR := $(call objects,$(filter-out %/player.c,$(wildcard tests/sim/*.c)))
COUNT_ALLOCATIONS := $(foreach name,malloc calloc realloc reallocarray,-Wl,--wrap=$(name))

$(CORE_TESTS): $(PLAYER)
$(CORE_TESTS) $(OUT)/sim: LDFLAGS += $(COUNT_ALLOCATIONS)

# The cost of an event is the number of basic blocks that it runs, which no load can disturb.
COUNTED := $(wildcard init/core/*.c) init/base/heap.c init/base/table.c
$(OUT)/unit/test_core_cost: $(COUNTED:%.c=$(OBJ)/counted/%.o)

$(OBJ)/counted/%.o: %.c | $(OBJ)/toolchain
	@mkdir -p $(@D)
	@$(COMPILE) -fno-sanitize=all -fsanitize-coverage=trace-pc -MMD -MP -c $< -o $@

$(OUT)/sim: $(SIMULATOR) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)

.PHONY: sim run-sim mutants run-mutants
sim:
	@$(MAKE) VARIANT=$(shell [ $(RUNS) -le 50000 ] && echo sanitize || echo glibc) run-sim

run-sim: $(OUT)/sim
	@$< $(SEED) $(RUNS)

mutants:
	@$(MAKE) VARIANT=glibc run-mutants

run-mutants: $(SIMULATOR) $(PLAYER) $(OBJ)/tests/unit/test_core.o $(ARCHIVE)
	@COMPILE='$(COMPILER) -std=gnu11 -D_GNU_SOURCE -Iinclude -Iinit/core -O1' \
	    TRACES='$(OBJ)/tests/unit/test_core.o $(PLAYER)' SIMULATOR='$(SIMULATOR)' \
	    LIBRARIES='$(ARCHIVE) $(LIBRARIES) -lcmocka $(COUNT_ALLOCATIONS)' \
	    /usr/bin/python3 tests/sim/mutants.py $(ONLY)
