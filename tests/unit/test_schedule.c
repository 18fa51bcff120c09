/* Runs schedule.c against doubles of the wall clock, its timer and the tree. */
#include "../../init/daemon/daemon.h"
#include "../../init/daemon/schedule/schedule.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    TODAY = 20000 * DAY
};

static struct world {
    struct daemon daemon;
    struct worker worker;
    struct extras extras;
    struct worker_spec settings;
    struct child_spec spec;
    struct watch *clock;
    int64_t wall, alarm;
    bool told_of_changes, was_set;
    int verdict, runs, messages;
} world;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    *time = (struct timespec){.tv_sec = clock == CLOCK_REALTIME ? world.wall : 0};
    return 0;
}

int timerfd_settime(int fd, int flags, const struct itimerspec *when, struct itimerspec *old)
{
    (void)fd, (void)old;
    bool cancelled = world.was_set;
    world.was_set = false;
    world.told_of_changes = flags & TFD_TIMER_CANCEL_ON_SET;
    world.alarm = when->it_value.tv_sec;
    errno = ECANCELED;
    return -cancelled;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int tree_apply(struct daemon *daemon, const struct event *event)
{
    (void)daemon;
    world.runs += event->kind == EVENT_DUE;
    return world.verdict;
}

void log_message(struct log *log, const char *format, ...)
{
    (void)log, (void)format;
    world.messages++;
}

struct extras *worker_reserve_extras(struct worker *worker)
{
    return worker->extras = &world.extras;
}

static void notify(enum notice_kind kind)
{
    schedule_observe(&world.daemon, &world.worker, &(struct notice){.kind = kind});
}

/* At 12:00. */
static void add(struct schedule_spec schedule)
{
    setenv("TZ", "UTC0", 1);
    world = (struct world){.wall = TODAY + 12 * HOUR, .settings.schedule = schedule};
    world.settings.schedule.written = "";
    world.spec = (struct child_spec){.name = "job", .worker = &world.settings};
    world.worker.node.spec = &world.spec;
    struct error error;
    assert_int_equal(loop_prepare(&world.daemon.loop, 1024, &error), 0);
    assert_int_equal(loop_attach(&world.daemon.loop, LOOP_EPOLL, &error), 0);
    assert_int_equal(schedule_reserve(&world.daemon, &world.worker, &world.settings), 0);
    for (size_t fd = 0; fd < world.daemon.loop.capacity && !world.clock; fd++)
        world.clock = world.daemon.loop.watches[fd];
    notify(NOTICE_ADDED);
}

/* At 12:30 each day, or at half past every hour. */
static void add_cron(bool hourly)
{
    add((struct schedule_spec){.cron = {UINT64_C(1) << 30, hourly ? ~0U : 1 << 12, ~0U, 0xffff,
                                        0x7f, .any_hour = hourly, .any_day = true}});
}

static int remove_worker(void **state)
{
    (void)state;
    schedule_free(&world.daemon, &world.worker);
    if (world.clock)
        close(world.clock->fd);
    free(world.daemon.schedules);
    loop_close(&world.daemon.loop);
    return world.alarm || world.daemon.loop.timers.top;
}

static void wake(void)
{
    world.clock->ready(&world.daemon.loop, world.clock, WATCH_READ);
}

static void wait_for_alarm(void)
{
    world.wall = world.alarm;
    wake();
}

static void set_clock(int64_t wall)
{
    assert_true(world.told_of_changes);
    world.wall = wall;
    world.was_set = true;
    wake();
}

static void test_it_sleeps_until_each_run(void **state)
{
    (void)state;
    add_cron(false);
    assert_int_equal(schedule_time_left(&world.daemon, &world.worker), 30 * MINUTE * SECOND);
    wake();
    assert_int_equal(world.runs, 0);
    wait_for_alarm();
    assert_int_equal(world.runs, 1);
    assert_int_equal(world.alarm, TODAY + DAY + 12 * HOUR + 30 * MINUTE);
}

static void test_a_jump_forward_catches_up_once(void **state)
{
    (void)state;
    add_cron(true);
    set_clock(TODAY + 100 * DAY);
    assert_int_equal(world.runs, 1);
    assert_int_equal(world.alarm, TODAY + 100 * DAY + 30 * MINUTE);
}

static void test_a_run_that_is_long_past_is_dropped(void **state)
{
    (void)state;
    add_cron(false);
    set_clock(TODAY + 14 * HOUR);
    assert_int_equal(world.runs, 1);
    set_clock(TODAY + DAY + 20 * HOUR);
    assert_int_equal(world.runs, 1);
    assert_int_equal(world.messages, 1);
    assert_int_equal(world.alarm, TODAY + 2 * DAY + 12 * HOUR + 30 * MINUTE);
}

static void test_a_jump_back_repeats_no_fixed_time_unless_it_is_large(void **state)
{
    (void)state;
    add_cron(false);
    wait_for_alarm();
    set_clock(TODAY + 11 * HOUR);
    assert_int_equal(world.alarm, TODAY + DAY + 12 * HOUR + 30 * MINUTE);
    set_clock(TODAY - 365 * DAY);
    assert_int_equal(world.alarm, TODAY - 365 * DAY + 12 * HOUR + 30 * MINUTE);
    assert_int_equal(world.runs, 1);
}

static void test_a_wildcard_follows_a_jump_back(void **state)
{
    (void)state;
    add_cron(true);
    wait_for_alarm();
    set_clock(TODAY + 11 * HOUR);
    assert_int_equal(world.alarm, TODAY + 11 * HOUR + 30 * MINUTE);
}

static void test_a_reload_neither_loses_nor_repeats_a_run(void **state)
{
    (void)state;
    add_cron(false);
    world.wall = world.alarm;
    notify(NOTICE_RESPECIFIED);
    wake();
    notify(NOTICE_RESPECIFIED);
    wake();
    assert_int_equal(world.runs, 1);
}

static void fire_at(uint64_t now)
{
    struct timer *timer = CONTAINER_OF(world.daemon.loop.timers.top, struct timer, item);
    world.daemon.loop.now = now;
    timer->fire(&world.daemon.loop, timer);
}

static void test_every_keeps_its_beat(void **state)
{
    (void)state;
    add((struct schedule_spec){.every = 10 * SECOND});
    fire_at(11 * SECOND);
    notify(NOTICE_RESPECIFIED);
    assert_int_equal(schedule_time_left(&world.daemon, &world.worker), 9 * SECOND);
    fire_at(57 * SECOND);
    assert_int_equal(world.daemon.loop.timers.top->key, 60 * SECOND);
    assert_int_equal(world.runs, 2);
}

static void test_skipped_runs_do_not_flood_the_log(void **state)
{
    (void)state;
    add((struct schedule_spec){.every = SECOND});
    world.verdict = -EBUSY;
    for (uint64_t second = 1; second <= 60; second++)
        fire_at(second * SECOND);
    assert_int_equal(world.messages, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_it_sleeps_until_each_run, remove_worker),
        cmocka_unit_test_teardown(test_a_jump_forward_catches_up_once, remove_worker),
        cmocka_unit_test_teardown(test_a_run_that_is_long_past_is_dropped, remove_worker),
        cmocka_unit_test_teardown(test_a_jump_back_repeats_no_fixed_time_unless_it_is_large,
                                  remove_worker),
        cmocka_unit_test_teardown(test_a_wildcard_follows_a_jump_back, remove_worker),
        cmocka_unit_test_teardown(test_a_reload_neither_loses_nor_repeats_a_run, remove_worker),
        cmocka_unit_test_teardown(test_every_keeps_its_beat, remove_worker),
        cmocka_unit_test_teardown(test_skipped_runs_do_not_flood_the_log, remove_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
