/* Cron lines, and when they are next due. The input is a time, a zone, and then the line. */
#include "../../init/daemon/schedule/cron.h"
#include "files.h"

#include <time.h>

enum {
    MINUTE = 60,
    DAY = 24 * 60 * MINUTE,
    SEARCHED = 3 * DAY, /* minute by minute, at each end of the wait */
};

/* This zone changes its offset once, by up to three hours. */
static struct {
    int64_t change;
    int32_t before, after;
} zone;

static int32_t offset_at(int64_t time)
{
    return time < zone.change ? zone.before : zone.after;
}

/* By the C library's calendar, not ours. */
static bool matches(const struct cron_spec *cron, time_t wall)
{
    struct tm tm;
    if (!(cron->minutes >> wall / MINUTE % 60 & 1) || !gmtime_r(&wall, &tm))
        return false;
    bool by_date = cron->days >> tm.tm_mday & 1, by_weekday = cron->weekdays >> tm.tm_wday & 1;
    return cron->hours >> tm.tm_hour & 1 && cron->months >> (tm.tm_mon + 1) & 1 &&
           (cron->any_day || cron->any_weekday ? by_date && by_weekday : by_date || by_weekday);
}

static bool is_due(const struct cron_spec *cron, int64_t time)
{
    int64_t wall = time + offset_at(time), unseen = zone.change + zone.before;
    if (!cron_is_fixed(cron) || time < zone.change)
        return matches(cron, wall);
    for (int64_t skipped = unseen; time == zone.change && skipped < wall; skipped += MINUTE)
        if (matches(cron, skipped))
            return true;
    return wall >= unseen && matches(cron, wall);
}

static void check_next(const struct cron_spec *cron, int64_t now)
{
    int64_t next =
        cron_next(cron, now, &(struct zone){2, {0, zone.change}, {zone.before, zone.after}});
    REQUIRE(next > now && next != CRON_NEVER && next % MINUTE == 0 && is_due(cron, next),
            "%lld after %lld", (long long)next, (long long)now);
    for (int64_t time = now / MINUTE * MINUTE + MINUTE; time < next; time += MINUTE) {
        if (time > now + SEARCHED)
            time = MAX(time, next - SEARCHED);
        REQUIRE(!is_due(cron, time), "%lld is missed", (long long)time);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char FILE_TEXT[] = "children: [{name: a, command: a, schedule: '${LINE}'}]";
    struct input input = input_of(data, size);
    int64_t now = (int64_t)input_number(&input, 4) * 2 + 2 * DAY;
    zone.change = (now / MINUTE + (int64_t)input_number(&input, 2) % 4096 - 1024) * MINUTE;
    zone.before = (int32_t)(input_number(&input, 1) % 105 - 48) * 15 * MINUTE;
    zone.after = zone.before + (int32_t)(input_number(&input, 1) % 25 - 12) * 15 * MINUTE;

    CLEANUP(buffer_free) struct buffer variable = {0};
    buffer_string(&variable, "LINE=");
    buffer_append(&variable, input.bytes, input.length);
    struct config_host host = FILES_HOST;
    host.environment = (const char *const[]){buffer_text(&variable), NULL};
    files_serve("a.yaml", (struct input){FILE_TEXT, strlen(FILE_TEXT)});
    struct config *config;
    struct error error;
    if (config_load(&host, &(struct config_source){.path = "a.yaml"}, &config, &error) < 0) {
        REQUIRE(strstr(error.text, "a.yaml:1:44: schedule"), "%s", error.text);
        return 0;
    }
    const struct schedule_spec *schedule = &config->workers->schedule;
    const struct cron_spec *cron = &schedule->cron;
    REQUIRE(!(cron->minutes >> 60 || cron->hours >> 24 || cron->days & 1 || cron->months & 0xe001 ||
              cron->weekdays >> 7),
            "a value is out of range");
    if (!schedule->every)
        check_next(cron, now);
    config_free(config);
    return 0;
}
