# make bench         bonsai beside its peers and the floor, as root; FULL=1 is the long form, and
#                    BENCH_FLAGS='boot stop --sizes 10' picks (BENCH_FLAGS=--help lists)
# make bench-report  writes the results so far into docs/performance.md and its chart

BENCH_TOOLS := $(patsubst scripts/bench/tools/%.c,$(BUILD)/bench/%,$(wildcard scripts/bench/tools/*.c))
BENCH = $(PYTHON) -m scripts.bench --programs $(OUT) --folder $(BUILD)/bench

.PHONY: bench bench-tools bench-report
bench:
	@scripts/dependencies bench
	@$(MAKE) -s $(PARALLEL) all bench-tools
	@$(BENCH) $(if $(FULL),--full) $(BENCH_FLAGS)

bench-tools: $(BENCH_TOOLS)

bench-report:
	@$(BENCH) --publish docs/performance.md

$(BUILD)/bench/%: scripts/bench/tools/%.c scripts/bench/tools/board.h
	@mkdir -p $(@D)
	@echo "cc $<"
	@musl-gcc $(LANGUAGE) $(WARNINGS) -O2 -static $< -o $@

$(BUILD)/bench/relay: $(OBJ)/scripts/bench/tools/relay.o $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK)
