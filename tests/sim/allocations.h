/* Counts allocations and makes them fail. The linker sends them here, so this has to be global. */
#pragma once

#include "base/macros.h"

struct allocations {
    uint64_t attempts;
    uint64_t failing; /* the attempt with this number fails; 0 for none */
};

extern struct allocations allocations;

/* Makes the nth allocation from now fail, or none if n is 0. */
static inline void allocations_fail_at(uint64_t n)
{
    allocations.failing = n ? allocations.attempts + n : 0;
}
