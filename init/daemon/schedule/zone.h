/*
 * The local time zone, as a table of our own. musl keeps the zone's file mapped, so to ask it again
 * after someone has written over that file would give nonsense, or SIGBUS.
 */
#pragma once

#include "base/macros.h"

enum {
    ZONE_MOST_SPANS = 512
};

/* Each span has one offset, in seconds east of Greenwich. Times are seconds since 1970. */
struct zone {
    uint32_t count;
    int64_t begins[ZONE_MOST_SPANS];
    int32_t offsets[ZONE_MOST_SPANS];
};

/* Copies the C library's zone for the years 2020 to 2105. Call it once in a process's life. */
void zone_read(struct zone *zone);

/* Before those years and after them, the nearest offset holds. */
int32_t zone_offset(const struct zone *zone, int64_t time);

/* The first time in (from, to] at which the offset changes, or INT64_MAX. */
int64_t zone_next_change(const struct zone *zone, int64_t from, int64_t to);
