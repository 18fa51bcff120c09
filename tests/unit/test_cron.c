#include "../../init/daemon/schedule/cron.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include <cmocka.h>

/* As rules, so that no tzdata is needed. */
#define NEW_YORK "EST5EDT,M3.2.0,M11.1.0"
#define LORD_HOWE "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0" /* changes by half an hour */
#define SANTIAGO "<-04>4<-03>,M9.1.6/24,M4.1.6/24"       /* changes at midnight */

#define BIT(n) (UINT64_C(1) << (n))

static struct zone table;

static int32_t zone(int64_t time)
{
    struct tm parts;
    return (int32_t)localtime_r(&(time_t){time}, &parts)->tm_gmtoff;
}

static void use_zone(const char *rule)
{
    setenv("TZ", rule, 1);
    zone_read(&table);
}

static int64_t utc(const char *text)
{
    struct tm parts = {0};
    assert_non_null(strptime(text, "%Y-%m-%d %H:%M", &parts));
    return timegm(&parts);
}

/* A field of 0 is a star. */
static struct cron_spec line(uint64_t minutes, uint32_t hours, uint32_t days, uint16_t months,
                             uint8_t weekdays)
{
    return (struct cron_spec){.minutes = minutes ? minutes : BIT(60) - 1,
                              .hours = hours ? hours : BIT(24) - 1,
                              .days = days ? days : BIT(32) - 2,
                              .months = months ? months : BIT(13) - 2,
                              .weekdays = weekdays ? weekdays : BIT(7) - 1,
                              .any_minute = !minutes,
                              .any_hour = !hours,
                              .any_day = !days,
                              .any_weekday = !weekdays};
}

#define assert_next(cron, after, due)                                                              \
    assert_int_equal(cron_next(&(cron), utc(after), &table), utc(due))

static void test_dates(void **state)
{
    (void)state;
    use_zone("UTC0");
    struct cron_spec leap = line(BIT(0), BIT(0), BIT(29), BIT(2), 0);
    assert_next(leap, "2024-02-29 00:00", "2028-02-29 00:00");
    assert_next(leap, "2096-03-01 00:00", "2104-02-29 00:00");
    assert_next(leap, "2399-03-01 00:00", "2400-02-29 00:00");
    struct cron_spec either = line(BIT(0), BIT(0), BIT(13), 0, BIT(5));
    assert_next(either, "2027-01-08 00:00", "2027-01-13 00:00");
    assert_next(either, "2027-01-13 00:00", "2027-01-15 00:00");
    struct cron_spec hourly = line(BIT(0), 0, 0, 0, 0);
    assert_next(hourly, "1969-12-31 23:30", "1970-01-01 00:00");
    struct cron_spec never = line(BIT(0), BIT(0), BIT(30), BIT(2), 0);
    assert_true(cron_next(&never, 0, &table) == CRON_NEVER);
}

static void test_a_skipped_time_runs_once_right_after_the_change(void **state)
{
    (void)state;
    use_zone(NEW_YORK);
    struct cron_spec cron = line(BIT(15) | BIT(45), BIT(2), 0, 0, 0);
    assert_next(cron, "2027-03-13 12:00", "2027-03-14 07:00");
    assert_int_equal(cron_next(&cron, utc("2027-03-14 07:00") - 1, &table),
                     utc("2027-03-14 07:00"));
    assert_next(cron, "2027-03-14 07:00", "2027-03-15 06:15");
}

static void test_a_repeated_time_runs_once_and_a_wildcard_twice(void **state)
{
    (void)state;
    use_zone(NEW_YORK);
    struct cron_spec fixed = line(BIT(30), BIT(1), 0, 0, 0), hourly = line(BIT(30), 0, 0, 0, 0);
    assert_next(fixed, "2027-11-07 00:00", "2027-11-07 05:30");
    assert_next(fixed, "2027-11-07 05:30", "2027-11-08 06:30");
    assert_next(fixed, "2027-11-07 06:10", "2027-11-08 06:30");
    assert_next(hourly, "2027-11-07 05:30", "2027-11-07 06:30");
}

static bool shows(const struct cron_spec *cron, int64_t wall)
{
    struct tm at;
    gmtime_r(&(time_t){wall}, &at);
    bool day = cron->days >> at.tm_mday & 1, weekday = cron->weekdays >> at.tm_wday & 1;
    return cron->minutes >> at.tm_min & 1 && cron->hours >> at.tm_hour & 1 &&
           cron->months >> (at.tm_mon + 1) & 1 &&
           (cron->any_day || cron->any_weekday ? day && weekday : day || weekday);
}

/* What a daemon would do that woke every quarter of an hour for a year. */
static void compare_with_ticking(const struct cron_spec *cron)
{
    enum {
        TICK = 15 * 60
    };
    int64_t start = utc("2028-01-01 00:00"), end = utc("2029-01-01 00:00");
    int64_t seen = start + zone(start), next = cron_next(cron, start, &table);
    for (int64_t now = start + TICK; now < end; now += TICK) {
        int64_t wall = now + zone(now);
        bool due = !cron_is_fixed(cron) && shows(cron, wall);
        while (cron_is_fixed(cron) && seen < wall)
            due |= shows(cron, seen += TICK);
        assert_int_equal(due, now == next);
        assert_int_equal(zone_offset(&table, now), zone(now));
        /* Near a change, the answer must not depend on when the question is put. */
        if (!due && zone(now - 7200) != zone(now + 7200))
            assert_int_equal(cron_next(cron, now, &table), next);
        if (due)
            next = cron_next(cron, now, &table);
    }
}

static void test_a_year_agrees_with_a_ticking_clock(void **state)
{
    (void)state;
    const char *const zones[] = {"UTC0", NEW_YORK, LORD_HOWE, SANTIAGO};
    const struct cron_spec lines[] = {
        line(BIT(0), BIT(0), 0, 0, 0),
        line(BIT(0) | BIT(45), BIT(1) | BIT(2) | BIT(3) | BIT(23), 0, 0, 0),
        line(BIT(15), BIT(2), 0, 0, BIT(0)),
        line(BIT(0) | BIT(30), 0, 0, 0, BIT(0) | BIT(6)),
        line(BIT(30), BIT(1), BIT(1) | BIT(29) | BIT(31), 0, 0),
        line(BIT(45), 0, BIT(30), BIT(4) | BIT(11) | BIT(12), BIT(0)),
    };
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        use_zone(zones[i]);
        for (size_t j = 0; j < COUNT_OF(lines); j++)
            compare_with_ticking(&lines[j]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dates),
        cmocka_unit_test(test_a_skipped_time_runs_once_right_after_the_change),
        cmocka_unit_test(test_a_repeated_time_runs_once_and_a_wildcard_twice),
        cmocka_unit_test(test_a_year_agrees_with_a_ticking_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
