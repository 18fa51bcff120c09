# The log's tests count allocations and make them fail, as the core's do.

$(OUT)/unit/test_log_flow: $(call objects,tests/sim/allocations.c)
$(OUT)/unit/test_log_flow: LDFLAGS += $(COUNT_ALLOCATIONS)
