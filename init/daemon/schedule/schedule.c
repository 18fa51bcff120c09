/* `every` uses the loop's timers. Cron lines share one timer on the wall clock. */
#include "schedule.h"

#include "../daemon.h"
#include "cron.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum {
    /* A clock that moves by more seconds than this was wrong before, so its past is forgotten. */
    CORRECTION = 3 * 60 * 60,
    TURN_RUNS = 256,
};

/* Between two messages about runs that one life has made us skip. */
#define SKIP_SILENCE (50 * SECOND)

struct timetable {
    struct worker *worker;
    /* every */
    struct timer timer;
    uint64_t every, next;
    /* cron */
    struct link link;
    struct heap_item due; /* by seconds since 1970 */
    int64_t last_run;

    uint64_t skip_told_at;
};

struct schedules {
    struct watch clock;
    struct list all;
    struct heap due;
    int64_t seen; /* the wall clock, when we last looked */
    struct zone zone;
};

static const struct schedule_spec *schedule_of(const struct timetable *timetable)
{
    return &timetable->worker->node.spec->worker->schedule;
}

static struct timespec wall_clock(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

static void run(struct daemon *daemon, struct timetable *timetable)
{
    struct node *node = &timetable->worker->node;
    if (tree_apply(daemon, &(struct event){.kind = EVENT_DUE, .node = node}) != -EBUSY)
        return;
    uint64_t told_at = timetable->skip_told_at;
    if (told_at > node->started_at && daemon->loop.now - told_at < SKIP_SILENCE)
        return;
    timetable->skip_told_at = daemon->loop.now;
    log_message(daemon->log, "%s: skipping a run, since the last one has not ended",
                node->spec->name);
}

static void on_period(struct loop *loop, struct timer *timer)
{
    struct timetable *timetable = CONTAINER_OF(timer, struct timetable, timer);
    /* However many were missed there is one run, and the next keeps the beat. */
    uint64_t late = (loop->now - timetable->next) % timetable->every;
    timetable->next = time_add(loop->now - late, timetable->every);
    timer_set(loop, timer, timetable->next);
    run(daemon_of_loop(loop), timetable);
}

static void plan(struct schedules *schedules, struct timetable *timetable)
{
    const struct cron_spec *cron = &schedule_of(timetable)->cron;
    /* A clock that was set back a little shows some times of day again. */
    int64_t repeated = timetable->last_run - schedules->seen;
    bool waits = cron_is_fixed(cron) && repeated > 0 && repeated <= CORRECTION;
    int64_t next = cron_next(cron, waits ? timetable->last_run : schedules->seen, &schedules->zone);
    heap_set(&schedules->due, &timetable->due, (uint64_t)next);
}

/* Plans that were made at an earlier time hold however the clock has moved since. */
static void look_at_clock(struct schedules *schedules)
{
    int64_t before = schedules->seen;
    schedules->seen = wall_clock().tv_sec;
    if (schedules->seen < before)
        LIST_EACH(at, &schedules->all)
            plan(schedules, CONTAINER_OF(at, struct timetable, link));
}

/* Setting the timer also takes in its expiry, and tells whether the clock was set meanwhile. */
static void wind(struct schedules *schedules)
{
    for (;;) {
        const struct heap_item *first = schedules->due.top;
        struct itimerspec when = {.it_value.tv_sec = first ? (time_t)first->key : 0};
        int flags = first ? TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET : 0;
        if (timerfd_settime(schedules->clock.fd, flags, &when, NULL) == 0 || errno != ECANCELED)
            return;
        look_at_clock(schedules);
    }
}

static void take_turn(struct daemon *daemon, struct timetable *timetable)
{
    int64_t now = daemon->schedules->seen;
    bool recent =
        now - (int64_t)timetable->due.key < CORRECTION ||
        cron_next(&schedule_of(timetable)->cron, now - CORRECTION, &daemon->schedules->zone) <= now;
    timetable->last_run = now;
    plan(daemon->schedules, timetable);
    if (recent)
        run(daemon, timetable);
    else
        log_message(daemon->log, "%s: skipping a run that the clock has jumped far past",
                    timetable->worker->node.spec->name);
}

static void on_clock(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    struct schedules *schedules = CONTAINER_OF(watch, struct schedules, clock);
    look_at_clock(schedules);
    for (int i = 0; i < TURN_RUNS; i++) {
        struct heap_item *first = schedules->due.top;
        if (!first || (int64_t)first->key > schedules->seen)
            break;
        take_turn(daemon_of_loop(loop), CONTAINER_OF(first, struct timetable, due));
    }
    wind(schedules);
}

/* The C library takes a zone that it cannot find for UTC, and says nothing. */
static void check_zone(struct daemon *daemon)
{
    const char *zone = getenv("TZ");
    zone = zone ? zone + (*zone == ':') : "";
    size_t letters = strcspn(zone, "0123456789");
    bool is_rule = zone[letters] && !memchr(zone, '/', letters);
    if (!*zone || is_rule || strstr(zone, "UTC") || !strcmp(zone, "GMT"))
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", *zone == '/' ? "" : "/usr/share/zoneinfo/", zone);
    if (access(path, R_OK) < 0 && zone_offset(&daemon->schedules->zone, wall_clock().tv_sec) == 0)
        log_message(daemon->log,
                    "warning: the zone in $TZ is not installed (tzdata), so schedules use UTC");
}

static int open_clock(struct daemon *daemon)
{
    struct schedules *schedules = calloc(1, sizeof *schedules);
    if (!schedules)
        return -ENOMEM;
    schedules->clock = (struct watch){
        .ready = on_clock, .fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC)};
    int result = schedules->clock.fd < 0
                     ? -errno
                     : watch_start(&daemon->loop, &schedules->clock, WATCH_READ);
    if (result < 0) {
        watch_close(&daemon->loop, &schedules->clock);
        free(schedules);
        return result;
    }
    daemon->schedules = schedules;
    zone_read(&schedules->zone);
    check_zone(daemon);
    return 0;
}

int schedule_reserve(struct daemon *daemon, struct worker *worker, const struct worker_spec *spec)
{
    if (!spec->schedule.written)
        return 0;
    struct extras *extras = worker_reserve_extras(worker);
    if (extras && !extras->timetable && (extras->timetable = malloc(sizeof *extras->timetable)))
        *extras->timetable = (struct timetable){.worker = worker, .timer.fire = on_period};
    if (!extras || !extras->timetable)
        return -ENOMEM;
    return spec->schedule.every || daemon->schedules ? 0 : open_clock(daemon);
}

static void leave_clock(struct schedules *schedules, struct timetable *timetable)
{
    if (!schedules || !list_holds(&schedules->all, &timetable->link))
        return;
    list_remove(&schedules->all, &timetable->link);
    heap_remove(&schedules->due, &timetable->due);
    wind(schedules);
}

static void follow_cron(struct schedules *schedules, struct timetable *timetable)
{
    if (!list_holds(&schedules->all, &timetable->link))
        list_append(&schedules->all, &timetable->link);
    look_at_clock(schedules);
    /* A reload that comes just as a run is due must not lose it. */
    if (!heap_holds(&schedules->due, &timetable->due) ||
        (int64_t)timetable->due.key > schedules->seen)
        plan(schedules, timetable);
    wind(schedules);
}

static void follow_spec(struct daemon *daemon, struct timetable *timetable)
{
    const struct schedule_spec *schedule = schedule_of(timetable);
    if (schedule->every != timetable->every) {
        timetable->every = schedule->every;
        timetable->next = schedule->every ? time_add(daemon->loop.now, schedule->every) : FOREVER;
        timer_set(&daemon->loop, &timetable->timer, timetable->next);
    }
    if (schedule->written && !schedule->every)
        follow_cron(daemon->schedules, timetable);
    else
        leave_clock(daemon->schedules, timetable);
}

void schedule_free(struct daemon *daemon, struct worker *worker)
{
    struct timetable *timetable = worker->extras->timetable;
    if (!timetable)
        return;
    timer_stop(&daemon->loop, &timetable->timer);
    leave_clock(daemon->schedules, timetable);
    free(timetable);
    worker->extras->timetable = NULL;
}

void schedule_observe(struct daemon *daemon, struct worker *worker, const struct notice *notice)
{
    if (worker->extras->timetable &&
        (notice->kind == NOTICE_ADDED || notice->kind == NOTICE_RESPECIFIED))
        follow_spec(daemon, worker->extras->timetable);
}

uint64_t schedule_time_left(const struct daemon *daemon, const struct worker *worker)
{
    const struct timetable *timetable = worker->extras ? worker->extras->timetable : NULL;
    if (!timetable || !schedule_of(timetable)->written || worker->node.want == WANT_HELD)
        return FOREVER;
    if (timetable->every)
        return timetable->next - MIN(timetable->next, daemon->loop.now);
    struct timespec now = wall_clock();
    int64_t seconds = (int64_t)timetable->due.key - now.tv_sec;
    if (seconds > (int64_t)(FOREVER / SECOND))
        return FOREVER;
    return seconds > 0 ? (uint64_t)seconds * SECOND - (uint64_t)now.tv_nsec : 0;
}
