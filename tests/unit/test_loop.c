/* The loop's contract, which both backends must keep alike. */
#include "loop/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    CAPACITY = 1024,
    MANY = 600
};

struct probe {
    struct watch watch;
    int other_end;
    int calls;
    unsigned events;
    struct probe *victim; /* closed and freed by this one's callback */
    struct probe **survivor;
};

static void on_ready(struct loop *loop, struct watch *watch, unsigned events)
{
    struct probe *probe = CONTAINER_OF(watch, struct probe, watch);
    probe->calls++;
    probe->events = events;
    if (probe->victim) {
        watch_close(loop, &probe->victim->watch);
        close(probe->victim->other_end);
        free(probe->victim);
        probe->victim = NULL;
        *probe->survivor = probe;
    }
}

static void probe_open(struct loop *loop, struct probe *probe, bool readable)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    *probe = (struct probe){.watch = {.ready = on_ready, .fd = ends[0]}, .other_end = ends[1]};
    assert_int_equal(write(ends[1], "x", readable), readable);
    assert_int_equal(watch_start(loop, &probe->watch, WATCH_READ), 0);
}

static void probe_close(struct loop *loop, struct probe *probe)
{
    watch_close(loop, &probe->watch);
    close(probe->other_end);
}

static void turn_until_called(struct loop *loop, const struct probe *probe)
{
    for (int before = probe->calls; probe->calls == before;)
        loop_turn(loop, FOREVER);
}

static void settle(struct loop *loop)
{
    for (int i = 0; i < 3; i++)
        loop_turn(loop, 0);
}

static void a_watch_fires_for_as_long_as_there_is_data(void **state)
{
    struct probe probe;
    probe_open(*state, &probe, false);
    settle(*state);
    assert_int_equal(probe.calls, 0);
    assert_int_equal(write(probe.other_end, "x", 1), 1);
    for (int i = 0; i < 3; i++)
        turn_until_called(*state, &probe);
    assert_int_equal(probe.events, WATCH_READ);
    assert_int_equal(read(probe.watch.fd, (char[1]){0}, 1), 1);
    settle(*state);
    assert_int_equal(probe.calls, 3);
    probe_close(*state, &probe);
}

static void a_hangup_is_reported_unasked(void **state)
{
    struct probe probe;
    probe_open(*state, &probe, false);
    close(probe.other_end);
    turn_until_called(*state, &probe);
    assert_true(probe.events & WATCH_HANGUP);
    watch_close(*state, &probe.watch);
    watch_close(*state, &probe.watch);
    assert_int_equal(probe.watch.fd, -1);
}

static void a_full_socket_that_is_half_closed_does_not_spin(void **state)
{
    struct loop *loop = *state;
    int ends[2];
    char bytes[4096] = "";
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    assert_int_equal(shutdown(ends[1], SHUT_WR), 0);
    while (write(ends[0], bytes, sizeof bytes) > 0)
        continue;
    struct probe probe = {.watch = {.ready = on_ready, .fd = ends[0]}, .other_end = ends[1]};
    assert_int_equal(watch_start(loop, &probe.watch, WATCH_WRITE), 0);
    for (uint64_t end = loop_tick(loop) + 50 * MILLISECOND; loop->now < end;)
        loop_turn(loop, end);
    assert_in_range(probe.calls, 0, 10);
    while (read(ends[1], bytes, sizeof bytes) > 0)
        continue;
    while (!(probe.events & WATCH_WRITE))
        turn_until_called(loop, &probe);
    probe_close(loop, &probe);
}

static void a_watch_can_be_changed_stopped_and_started(void **state)
{
    struct probe probe = {.watch = {.ready = on_ready, .fd = eventfd(0, EFD_NONBLOCK)}};
    assert_int_equal(watch_start(*state, &probe.watch, WATCH_READ), 0);
    settle(*state);
    assert_int_equal(watch_start(*state, &probe.watch, WATCH_READ | WATCH_WRITE), 0);
    turn_until_called(*state, &probe);
    assert_int_equal(probe.events, WATCH_WRITE);
    watch_stop(*state, &probe.watch);
    settle(*state);
    assert_int_equal(probe.calls, 1);
    assert_int_equal(watch_start(*state, &probe.watch, WATCH_WRITE), 0);
    turn_until_called(*state, &probe);
    watch_close(*state, &probe.watch);
}

static void a_callback_may_free_a_watch_that_is_due_in_the_same_turn(void **state)
{
    struct probe *pair[2] = {malloc(sizeof **pair), malloc(sizeof **pair)}, *survivor = NULL;
    for (int i = 0; i < 2; i++) {
        probe_open(*state, pair[i], true);
        pair[i]->victim = pair[!i];
        pair[i]->survivor = &survivor;
    }
    while (!survivor)
        loop_turn(*state, FOREVER);
    assert_int_equal(survivor->calls, 1);
    probe_close(*state, survivor);
    free(survivor);
}

static void a_reused_number_gets_no_event_of_the_old_descriptor(void **state)
{
    struct probe old, fresh;
    probe_open(*state, &old, false);
    settle(*state);
    int number = old.watch.fd, copy = dup(number); /* as a child would hold it */
    assert_int_equal(write(old.other_end, "x", 1), 1);
    watch_close(*state, &old.watch);
    probe_open(*state, &fresh, false);
    assert_int_equal(fresh.watch.fd, number);
    settle(*state);
    assert_int_equal(old.calls + fresh.calls, 0);
    probe_close(*state, &fresh);
    close(old.other_end);
    close(copy);
}

static void a_turn_is_bounded_and_leaves_nobody_out(void **state)
{
    static struct probe probes[MANY];
    for (int i = 0; i < MANY; i++) {
        probes[i] = (struct probe){.watch = {.ready = on_ready, .fd = eventfd(1, EFD_NONBLOCK)}};
        assert_int_equal(watch_start(*state, &probes[i].watch, WATCH_READ), 0);
    }
    assert_true(loop_turn(*state, FOREVER));
    int calls = 0;
    for (int i = 0; i < MANY; i++)
        calls += probes[i].calls;
    assert_in_range(calls, 1, MANY - 1);
    for (int turns = 2 * MANY / calls + 2; turns > 0; turns--)
        loop_turn(*state, FOREVER);
    for (int i = 0; i < MANY; i++) {
        assert_int_not_equal(probes[i].calls, 0);
        watch_close(*state, &probes[i].watch);
    }
}

static void a_descriptor_out_of_range_is_refused(void **state)
{
    struct watch watch = {.ready = on_ready, .fd = CAPACITY};
    assert_int_equal(watch_start(*state, &watch, WATCH_READ), -EMFILE);
    watch_stop(*state, &watch);
}

struct alarm {
    struct timer timer;
    int *fired; /* how many have, in all */
    uint64_t at;
    int place;
    bool repeats;
};

static void on_fire(struct loop *loop, struct timer *timer)
{
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);
    alarm->place = ++*alarm->fired;
    alarm->at = loop->now;
    if (alarm->repeats)
        timer_set(loop, timer, 0);
}

static void timers_fire_once_in_order_and_never_early(void **state)
{
    struct loop *loop = *state;
    static const int DELAYS[] = {3, 1, 2, 1};
    struct alarm alarms[COUNT_OF(DELAYS)];
    int fired = 0;
    uint64_t start = loop_tick(loop);
    for (size_t i = 0; i < COUNT_OF(DELAYS); i++) {
        alarms[i] = (struct alarm){.timer.fire = on_fire, .fired = &fired};
        timer_set(loop, &alarms[i].timer, start + DELAYS[i] * MILLISECOND);
    }
    timer_set(loop, &alarms[3].timer, FOREVER);
    while (timer_running(loop, &alarms[0].timer))
        loop_turn(loop, FOREVER);
    settle(loop);
    assert_int_equal(fired, 3);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(alarms[i].place, DELAYS[i]);
        assert_true(alarms[i].at >= start + DELAYS[i] * MILLISECOND);
    }
}

static void a_timer_that_keeps_setting_itself_cannot_hold_the_turn(void **state)
{
    int fired = 0;
    struct alarm alarm = {.timer.fire = on_fire, .fired = &fired, .repeats = true};
    timer_set(*state, &alarm.timer, 0);
    assert_true(loop_turn(*state, FOREVER));
    timer_stop(*state, &alarm.timer);
}

static void an_idle_turn_sleeps_until_its_deadline(void **state)
{
    struct loop *loop = *state;
    uint64_t deadline = loop_tick(loop) + 5 * MILLISECOND;
    int turns = 0;
    for (; loop->now < deadline; turns++)
        assert_false(loop_turn(loop, deadline));
    assert_in_range(turns, 1, 3); /* the end of an earlier ring may interrupt it */
}

static int open_loop(void **state, enum loop_choice choice)
{
    struct error error;
    *state = malloc(sizeof(struct loop));
    return loop_prepare(*state, CAPACITY, &error) || loop_attach(*state, choice, &error);
}

/* io_uring, unless this machine denies it. */
static int open_best(void **state)
{
    return open_loop(state, LOOP_BEST);
}

static int open_epoll(void **state)
{
    return open_loop(state, LOOP_EPOLL);
}

static int close_loop(void **state)
{
    loop_close(*state);
    free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_watch_fires_for_as_long_as_there_is_data),
        cmocka_unit_test(a_hangup_is_reported_unasked),
        cmocka_unit_test(a_full_socket_that_is_half_closed_does_not_spin),
        cmocka_unit_test(a_watch_can_be_changed_stopped_and_started),
        cmocka_unit_test(a_callback_may_free_a_watch_that_is_due_in_the_same_turn),
        cmocka_unit_test(a_reused_number_gets_no_event_of_the_old_descriptor),
        cmocka_unit_test(a_turn_is_bounded_and_leaves_nobody_out),
        cmocka_unit_test(a_descriptor_out_of_range_is_refused),
        cmocka_unit_test(timers_fire_once_in_order_and_never_early),
        cmocka_unit_test(a_timer_that_keeps_setting_itself_cannot_hold_the_turn),
        cmocka_unit_test(an_idle_turn_sleeps_until_its_deadline),
    };
    return cmocka_run_group_tests_name("io_uring", tests, open_best, close_loop) +
           cmocka_run_group_tests_name("epoll", tests, open_epoll, close_loop);
}
