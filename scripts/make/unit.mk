# Each tests/unit/test_NAME.c is one cmocka program, built with the sanitizers.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(OUT)/unit/%,$(wildcard tests/unit/test_*.c))

$(OUT)/unit/%: $(OBJ)/tests/unit/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -lcmocka

.PHONY: unit run-unit
# `make unit ONLY=heap` runs tests/unit/test_heap*.c alone.
unit:
	@$(MAKE) VARIANT=sanitize run-unit

run-unit: $(filter $(OUT)/unit/test_$(ONLY)%,$(UNIT_TESTS))
	@for test in $^; do $$test || exit; done
