/*
 * When a cron line is next due. Pure: times are seconds since 1970.
 *
 * A line whose minute and hour are both fixed runs once for each time of day that it names: right
 * after the change if the clocks skip that time, and only the first time if they repeat it. Any
 * other line runs whenever the clocks match it.
 */
#pragma once

#include "config/spec.h"
#include "zone.h"

#define CRON_NEVER INT64_MAX

static inline bool cron_is_fixed(const struct cron_spec *cron)
{
    return !cron->any_minute && !cron->any_hour;
}

/* The first run that comes later than `after`, or CRON_NEVER. */
int64_t cron_next(const struct cron_spec *cron, int64_t after, const struct zone *zone);
