/* The memory that a test shares with inject.c in the test build. board.py is its other half. */
#pragma once

#include <stdint.h>

enum {
    DEEPEST = 4,
    SITES = 4096,
    /* In place of an errno. */
    BAD_POINTER = -1,
    ABORT = -2,
    STACK_OVERFLOW = -3,
};

struct site {
    uint64_t key;
    uint64_t phases; /* bit n: it was reached in phase n */
    uint64_t frames[DEEPEST];
    char name[48];
};

struct fault {
    uint64_t target, target_phase;
    int64_t error;
    uint64_t times; /* how many calls fail in a row */
    uint64_t fired; /* to the test */
};

struct board {
    /* From the test. */
    uint64_t depth; /* how many callers tell one site from another */
    uint64_t phase;
    int64_t wall_clock_shift;
    struct fault fault;
    struct fault earlier; /* for a site that only another's failure leads to */
    /* To the test. */
    uint64_t calls, allocations, out_of_memory;
    struct site sites[SITES];
};
