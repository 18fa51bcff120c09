#include "zone.h"

#include <stdlib.h>
#include <time.h>

enum {
    FIRST_TIME = 1577836800, /* 2020 */
    WIDEST_OFFSET = 26 * 60 * 60,
    /* No zone changes and changes back within this. */
    STEP = 6 * 24 * 60 * 60,
};

static int32_t ask_library(int64_t time)
{
    struct tm parts;
    if (!localtime_r(&(time_t){time}, &parts) || labs(parts.tm_gmtoff) > WIDEST_OFFSET)
        return 0;
    return (int32_t)parts.tm_gmtoff;
}

void zone_read(struct zone *zone)
{
    tzset();
    *zone = (struct zone){.count = 1, .offsets = {ask_library(FIRST_TIME)}};
    int64_t same = FIRST_TIME;
    for (int64_t next; (next = same + STEP) <= UINT32_MAX && zone->count < ZONE_MOST_SPANS;
         same = next) {
        int32_t offset = zone->offsets[zone->count - 1];
        if (ask_library(next) == offset)
            continue;
        while (next - same > 1) {
            int64_t middle = same + (next - same) / 2;
            *(ask_library(middle) == offset ? &same : &next) = middle;
        }
        zone->begins[zone->count] = next;
        zone->offsets[zone->count++] = ask_library(next);
    }
}

static uint32_t span_at(const struct zone *zone, int64_t time)
{
    uint32_t span = 0;
    while (span + 1 < zone->count && zone->begins[span + 1] <= time)
        span++;
    return span;
}

int32_t zone_offset(const struct zone *zone, int64_t time)
{
    return zone->offsets[span_at(zone, time)];
}

int64_t zone_next_change(const struct zone *zone, int64_t from, int64_t to)
{
    uint32_t next = span_at(zone, from) + 1;
    return next < zone->count && zone->begins[next] <= to ? zone->begins[next] : INT64_MAX;
}
