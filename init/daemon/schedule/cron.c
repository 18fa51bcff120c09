#include "cron.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    /* The 29th of February can take 40 years to fall on a given day of the week. */
    MOST_DAYS = 41 * 366,
};

static int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static int64_t modulo(int64_t number, int64_t divisor)
{
    return number - floor_divide(number, divisor) * divisor;
}

/* Counts from a 1st of March, so that each leap day is the last day of its period. */
static void find_date(int64_t day, unsigned *month, unsigned *day_of_month)
{
    static const uint8_t LENGTHS[] = {31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31, 29};
    enum {
        MARCH_2000 = 11017,
        YEAR = 365,
        FOUR_YEARS = 4 * YEAR + 1,
        CENTURY = 25 * FOUR_YEARS - 1,
    };
    int64_t rest = modulo(day - MARCH_2000, 4 * CENTURY + 1);
    rest -= MIN(rest / CENTURY, 3) * CENTURY;
    rest %= FOUR_YEARS;
    rest -= MIN(rest / YEAR, 3) * YEAR;
    unsigned index = 0;
    for (; index < 11 && rest >= LENGTHS[index]; index++)
        rest -= LENGTHS[index];
    *month = (index + 2) % 12 + 1;
    *day_of_month = (unsigned)rest + 1;
}

static bool matches_day(const struct cron_spec *cron, int64_t day)
{
    enum {
        THURSDAY = 4 /* the first day of 1970 */
    };
    unsigned month, day_of_month;
    find_date(day, &month, &day_of_month);
    bool by_date = cron->days >> day_of_month & 1;
    bool by_weekday = cron->weekdays >> modulo(day + THURSDAY, 7) & 1;
    return cron->months >> month & 1 &&
           (cron->any_day || cron->any_weekday ? by_date && by_weekday : by_date || by_weekday);
}

/* The first match at or after `from`, both being what the wall clock shows. */
static int64_t next_on_wall(const struct cron_spec *cron, int64_t from)
{
    int64_t first_day = floor_divide(from, DAY);
    int minute = (int)(modulo(from, DAY) + MINUTE - 1) / MINUTE;
    for (int64_t day = first_day; day < first_day + MOST_DAYS; day++, minute = 0) {
        if (!matches_day(cron, day))
            continue;
        for (; minute < DAY / MINUTE; minute++)
            if (cron->hours >> minute / 60 & 1 && cron->minutes >> minute % 60 & 1)
                return day * DAY + minute * MINUTE;
    }
    return CRON_NEVER;
}

/* The first time of day that the wall clock has not shown yet, though it may have gone back. */
static int64_t first_unseen(const struct zone *zone, int64_t now)
{
    int64_t change = zone_next_change(zone, now - DAY, now),
            ahead = now + 1 + zone_offset(zone, now);
    return change == CRON_NEVER ? ahead : MAX(ahead, change + zone_offset(zone, change - 1));
}

int64_t cron_next(const struct cron_spec *cron, int64_t after, const struct zone *zone)
{
    bool fixed = cron_is_fixed(cron);
    int64_t wall = fixed ? first_unseen(zone, after) : after + 1 + zone_offset(zone, after);
    /* Each round covers one stretch of time in which the offset stays the same. */
    for (int64_t start = after; start - after < (int64_t)MOST_DAYS * DAY;) {
        wall = next_on_wall(cron, wall);
        if (wall == CRON_NEVER)
            break;
        int64_t due = MAX(wall - zone_offset(zone, start), start),
                change = zone_next_change(zone, start, due);
        if (change == CRON_NEVER)
            return due;
        start = change;
        if (!fixed)
            wall = start + zone_offset(zone, start);
    }
    return CRON_NEVER;
}
