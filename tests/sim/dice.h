/* Seeded chance: the same seed gives the same run on every machine. */
#pragma once

#include "base/macros.h"

struct dice {
    uint64_t state;
};

/* From 0 to count - 1. */
static inline uint32_t dice_below(struct dice *dice, uint32_t count)
{
    dice->state = dice->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    uint64_t bits = (dice->state ^ dice->state >> 29) * UINT64_C(0xff51afd7ed558ccd);
    return (uint32_t)((bits >> 32) * count >> 32);
}

static inline bool dice_one_in(struct dice *dice, uint32_t count)
{
    return dice_below(dice, count) == 0;
}

/* One of the arguments. */
#define DICE_PICK(dice, ...)                                                                       \
    ((const uint64_t[]){__VA_ARGS__}[dice_below(dice, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))])
