#include "monitor.h"

#include "internal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_polled(enum probe_kind kind)
{
    return kind == PROBE_TCP || kind == PROBE_HTTP || kind == PROBE_COMMAND || kind == PROBE_FILE;
}

static bool uses_notify(const struct worker_spec *spec)
{
    return spec->ready.kind == PROBE_NOTIFY || spec->health.kind == PROBE_WATCHDOG;
}

static void read_pipe(struct daemon *daemon, struct monitor *monitor)
{
    char bytes[64 * 1024]; /* all that a pipe holds */
    ssize_t length = read(monitor->pipe.fd, bytes, sizeof bytes);
    if (length < 0) {
        watch_read_failed(&daemon->loop, &monitor->pipe);
    } else if (length == 0) {
        if (monitor_is_watching(monitor->worker, STATE_STARTING))
            monitor->trouble = "it closed its `ready` descriptor without writing a newline";
        watch_close(&daemon->loop, &monitor->pipe);
    } else if (memchr(bytes, '\n', (size_t)length)) {
        /* Our end stays open as long as the worker's, or a second write would kill it. */
        watch_start(&daemon->loop, &monitor->pipe, WATCH_HANGUP);
        worker_report(daemon, monitor->worker, EVENT_READY);
    }
}

static void on_pipe(struct loop *loop, struct watch *watch, unsigned events)
{
    if (watch->events == WATCH_READ)
        read_pipe(daemon_of_loop(loop), CONTAINER_OF(watch, struct monitor, pipe));
    else if (events & WATCH_HANGUP)
        watch_close(loop, watch);
}

static void on_ready(struct loop *loop, struct timer *timer)
{
    worker_report(daemon_of_loop(loop), CONTAINER_OF(timer, struct monitor, ready)->worker,
                  EVENT_READY);
}

static void on_exit_due(struct loop *loop, struct timer *timer);

static struct monitor *reserve_monitor(struct worker *worker)
{
    struct extras *extras = worker_reserve_extras(worker);
    if (extras && !extras->monitor && (extras->monitor = malloc(sizeof *extras->monitor)))
        *extras->monitor = (struct monitor){.worker = worker,
                                            .pipe = {.ready = on_pipe, .fd = -1},
                                            .ready.fire = on_ready,
                                            .exit.fire = on_exit_due};
    return monitor_of(worker);
}

int monitor_reserve(struct daemon *daemon, struct worker *worker, const struct worker_spec *spec)
{
    (void)daemon;
    enum probe_kind ready = spec->ready.kind, health = spec->health.kind;
    if ((ready == PROBE_EXEC || ready == PROBE_EXIT) && health == PROBE_NONE)
        return 0;
    struct monitor *monitor = reserve_monitor(worker);
    if (!monitor)
        return -ENOMEM;
    /* `log` borrows its room for a message. */
    if ((is_polled(ready) || is_polled(health) || ready == PROBE_LOG) && !monitor->prober) {
        if (!(monitor->prober = malloc(sizeof *monitor->prober)))
            return -ENOMEM;
        prober_init(monitor->prober, worker);
    }
    if (uses_notify(spec) && !monitor->notifier) {
        if (!(monitor->notifier = malloc(sizeof *monitor->notifier)))
            return -ENOMEM;
        notifier_init(monitor->notifier, monitor);
    }
    return 0;
}

/* By a timer, since the caller may be in the middle of the core's work. */
void monitor_release_exit(struct daemon *daemon, struct monitor *monitor)
{
    if (monitor->holds_exit)
        timer_set(&daemon->loop, &monitor->exit, daemon->loop.now);
}

/* The descriptors stay, since a worker may still write to them while it stops. */
static void stop_checks(struct daemon *daemon, struct monitor *monitor)
{
    monitor_release_exit(daemon, monitor);
    timer_stop(&daemon->loop, &monitor->ready);
    output_tap(&monitor->worker->output, false);
    if (monitor->prober)
        prober_stop(daemon, monitor->prober);
    if (monitor->notifier)
        notifier_wind(daemon, monitor->notifier);
}

static void end_life(struct daemon *daemon, struct monitor *monitor)
{
    monitor->awaits_file = monitor->holds_exit = false;
    timer_stop(&daemon->loop, &monitor->exit);
    stop_checks(daemon, monitor);
    watch_close(&daemon->loop, &monitor->pipe);
    if (monitor->notifier)
        notifier_close(daemon, monitor->notifier);
}

static void on_exit_due(struct loop *loop, struct timer *timer)
{
    struct monitor *monitor = CONTAINER_OF(timer, struct monitor, exit);
    end_life(daemon_of_loop(loop), monitor);
    leftovers_examine(daemon_of_loop(loop), monitor->worker);
}

void monitor_free(struct daemon *daemon, struct worker *worker)
{
    struct monitor *monitor = monitor_of(worker);
    if (!monitor)
        return;
    end_life(daemon, monitor);
    free(monitor->prober);
    free(monitor->notifier);
    free(monitor);
    worker->extras->monitor = NULL;
}

static int connect_pipe(struct daemon *daemon, struct monitor *monitor, struct spawn *spawn)
{
    int fd = check_open_pipe(&monitor->pipe, monitor->worker);
    if (fd < 0)
        return fd;
    spawn_give(spawn, fd, worker_spec(monitor->worker)->ready.fd);
    monitor->trouble = "it wrote no newline to its `ready` descriptor";
    return watch_start(&daemon->loop, &monitor->pipe, WATCH_READ);
}

static void listen_for_line(struct monitor *monitor, const struct probe_spec *ready)
{
    check_describe(&monitor->prober->check, ready, "no line of its output had that text");
    monitor->trouble = monitor->prober->check.trouble;
    output_tap(&monitor->worker->output, true);
}

int monitor_connect(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    struct monitor *monitor = monitor_of(worker);
    if (!monitor)
        return 0;
    const struct worker_spec *spec = worker_spec(worker);
    if (spec->ready.kind == PROBE_NOTIFY)
        monitor->trouble = "it sent no READY=1 to $NOTIFY_SOCKET";
    else if (spec->ready.kind == PROBE_LOG)
        listen_for_line(monitor, &spec->ready);
    else if (spec->ready.kind == PROBE_FILE)
        spawn->noted_file = spec->ready.text.value;
    int result = spec->ready.kind == PROBE_FD ? connect_pipe(daemon, monitor, spawn) : 0;
    return result == 0 && uses_notify(spec) ? notifier_connect(daemon, monitor->notifier, spawn)
                                            : result;
}

void monitor_await_ready(struct daemon *daemon, struct worker *worker,
                         const struct spawn_result *start)
{
    struct monitor *monitor = monitor_of(worker);
    if (!monitor || !monitor_is_watching(worker, STATE_STARTING))
        return;
    const struct probe_spec *ready = &worker_spec(worker)->ready;
    monitor->awaits_file = ready->kind == PROBE_FILE;
    if (monitor->awaits_file)
        monitor->prober->check.lookout.old = start->noted;
    if (ready->kind == PROBE_AFTER)
        timer_set(&daemon->loop, &monitor->ready, time_add(daemon->loop.now, ready->duration));
    else if (is_polled(ready->kind))
        prober_await_ready(daemon, monitor->prober);
}

bool monitor_drain(struct daemon *daemon, struct worker *worker)
{
    struct monitor *monitor = monitor_of(worker);
    if (!monitor)
        return true;
    if (monitor->pipe.events == WATCH_READ)
        read_pipe(daemon, monitor);
    if (monitor->notifier)
        notifier_drain(daemon, monitor->notifier);
    if (monitor->heard_line)
        worker_report(daemon, worker, EVENT_READY);
    monitor->holds_exit = monitor->awaits_file && monitor_is_watching(worker, STATE_STARTING);
    if (monitor->holds_exit)
        prober_try_once_more(daemon, monitor->prober);
    else
        end_life(daemon, monitor);
    return !monitor->holds_exit;
}

static void follow_state(struct daemon *daemon, struct monitor *monitor)
{
    switch (monitor->worker->node.state) {
    case STATE_STARTING:
        monitor->trouble = NULL;
        monitor->heard_line = false;
        if (monitor->notifier)
            monitor->notifier->status[0] = '\0';
        break;
    case STATE_UP:
        monitor->trouble = NULL;
        stop_checks(daemon, monitor);
        if (monitor->prober)
            prober_begin_health(daemon, monitor->prober);
        break;
    case STATE_STOPPING:
        stop_checks(daemon, monitor);
        break;
    case STATE_DOWN:
        end_life(daemon, monitor);
        break;
    }
}

void monitor_observe(struct daemon *daemon, struct worker *worker, const struct notice *notice)
{
    struct monitor *monitor = monitor_of(worker);
    if (!monitor)
        return;
    if (notice->kind == NOTICE_STATE) {
        follow_state(daemon, monitor);
    } else if (notice->kind == NOTICE_CONCLUDED) {
        if (monitor->prober)
            prober_conclude(daemon, monitor->prober);
        stop_checks(daemon, monitor);
    } else if (notice->kind == NOTICE_RESPECIFIED && monitor->prober && worker->process.pid &&
               monitor_is_watching(worker, STATE_UP)) {
        prober_follow_spec(daemon, monitor->prober);
    }
}

void monitor_hear_line(struct daemon *daemon, struct worker *worker, const char *line,
                       size_t length)
{
    struct monitor *monitor = monitor_of(worker);
    if (!monitor || worker->stage != LIFE_RUNNING || !monitor_is_watching(worker, STATE_STARTING))
        return;
    const struct probe_spec *ready = &worker_spec(worker)->ready;
    if (ready->kind == PROBE_LOG &&
        memmem(line, length, ready->text.value, strlen(ready->text.value))) {
        /* A report writes messages, and the log is in the middle of a line. */
        monitor->heard_line = true;
        timer_set(&daemon->loop, &monitor->ready, daemon->loop.now);
    }
}

const char *monitor_trouble(const struct worker *worker)
{
    const struct monitor *monitor = monitor_of(worker);
    /* While it is starting, its own words say more than that it is not ready. */
    bool speaks = monitor_status(worker) && monitor_is_watching(worker, STATE_STARTING);
    return monitor && !speaks ? monitor->trouble : NULL;
}

bool monitor_is_ailing(const struct worker *worker)
{
    const struct monitor *monitor = monitor_of(worker);
    return monitor && monitor->prober && monitor->prober->failures;
}

const char *monitor_status(const struct worker *worker)
{
    const struct monitor *monitor = monitor_of(worker);
    return monitor && monitor->notifier && *monitor->notifier->status ? monitor->notifier->status
                                                                      : NULL;
}
