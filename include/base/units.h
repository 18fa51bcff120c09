/* Times, durations and sizes. Every time and duration is in nanoseconds. */
#pragma once

#include "base/buffer.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
/* An unlimited duration, or a deadline that does not come. */
#define FOREVER UINT64_MAX

static inline uint64_t time_add(uint64_t time, uint64_t duration)
{
    return duration > FOREVER - time ? FOREVER : time + duration;
}

/* "250ms", "1m30s", "1.5h", "2d" or a bare number of seconds, in any letter case. */
bool duration_parse(const char *text, uint64_t *duration);

/* Exact, in the form that duration_parse reads: "1m30s". FOREVER is "unlimited". */
void duration_format(struct buffer *out, uint64_t duration);

/* Rounded for people: "12ms", "1.5s", "3m20s", "2d4h". */
void duration_describe(struct buffer *out, uint64_t duration);

/* A plain decimal such as "2" or "0.25", to nine places, whatever the locale. */
bool decimal_parse(const char *text, double *value);

/* Bytes, or "64K", "10MB", "1.5GiB". Every suffix is a power of 1024, as in Docker. */
bool size_parse(const char *text, uint64_t *size);
