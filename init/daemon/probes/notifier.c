/* What a worker's sd_notify messages do, and the watchdog that they hold off. */
#include "excerpt.h"
#include "internal.h"
#include "loop/guard.h"
#include "notify_socket.h"

#include <inttypes.h>

enum {
    TURN_DATAGRAMS = 16,
    /* More than a socket's queue usually holds. */
    DRAIN_DATAGRAMS = 1024
};

/* A timer this late means that we were frozen, and so most likely was the worker. */
#define LONG_FREEZE SECOND

void notifier_wind(struct daemon *daemon, struct notifier *notifier)
{
    bool runs =
        notifier->socket.fd >= 0 && monitor_is_watching(notifier->monitor->worker, STATE_UP);
    notifier->deadline = runs ? time_add(daemon->loop.now, notifier->period) : FOREVER;
    timer_set(&daemon->loop, &notifier->watchdog, notifier->deadline);
}

static void report_unhealthy(struct daemon *daemon, struct monitor *monitor, const char *trouble)
{
    if (monitor->worker->node.concluded)
        return;
    monitor->trouble = trouble;
    worker_report(daemon, monitor->worker, EVENT_UNHEALTHY);
}

static void obey(struct daemon *daemon, struct notifier *notifier,
                 const struct notify_message *message)
{
    struct worker *worker = notifier->monitor->worker;
    if (message->status) {
        struct buffer status = BUFFER_OVER(notifier->status);
        excerpt_append(&status, message->status, message->status_length, status.capacity - 1);
        buffer_text(&status);
    }
    if (message->watchdog)
        notifier->period = message->watchdog;
    if (message->watchdog || message->alive)
        notifier_wind(daemon, notifier);
    if (message->ready && worker_spec(worker)->ready.kind == PROBE_NOTIFY)
        worker_report(daemon, worker, EVENT_READY);
    if (message->trigger)
        report_unhealthy(daemon, notifier->monitor, "it sent WATCHDOG=trigger");
}

static void receive(struct daemon *daemon, struct notifier *notifier, int most)
{
    char bytes[NOTIFY_MOST_BYTES];
    struct notify_message message;
    for (int result = 0; most-- && result >= 0 && notifier->socket.fd >= 0;) {
        result = notify_socket_receive(daemon, notifier->monitor->worker, notifier->socket.fd,
                                       bytes, &message);
        if (result > 0)
            obey(daemon, notifier, &message);
        else if (result < 0)
            watch_read_failed(&daemon->loop, &notifier->socket);
    }
}

void notifier_drain(struct daemon *daemon, struct notifier *notifier)
{
    receive(daemon, notifier, DRAIN_DATAGRAMS);
}

static void on_socket(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    receive(daemon_of_loop(loop), CONTAINER_OF(watch, struct notifier, socket), TURN_DATAGRAMS);
}

static void on_watchdog(struct loop *loop, struct timer *timer)
{
    struct daemon *daemon = daemon_of_loop(loop);
    struct notifier *notifier = CONTAINER_OF(timer, struct notifier, watchdog);
    if (loop->now - notifier->deadline >= LONG_FREEZE)
        notifier_wind(daemon, notifier);
    /* In a busy turn its message may be waiting still. */
    notifier_drain(daemon, notifier);
    if (notifier->deadline > loop->now)
        return;
    struct buffer trouble = BUFFER_OVER(notifier->trouble);
    buffer_string(&trouble, "no WATCHDOG=1 within ");
    duration_describe(&trouble, notifier->period);
    report_unhealthy(daemon, notifier->monitor, buffer_text(&trouble));
}

void notifier_init(struct notifier *notifier, struct monitor *monitor)
{
    *notifier = (struct notifier){
        .monitor = monitor, .socket = {.ready = on_socket, .fd = -1}, .watchdog.fire = on_watchdog};
}

int notifier_connect(struct daemon *daemon, struct notifier *notifier, struct spawn *spawn)
{
    const struct probe_spec *health = &worker_spec(notifier->monitor->worker)->health;
    notifier->period = health->kind == PROBE_WATCHDOG ? health->duration : FOREVER;
    if (health->kind == PROBE_WATCHDOG)
        spawn_setenv(spawn, "WATCHDOG_USEC=%" PRIu64, MAX(health->duration / MICROSECOND, 1));
    int fd = notify_socket_open(spawn);
    if (fd < 0)
        return fd;
    notifier->socket.fd = fd;
    return watch_start(&daemon->loop, &notifier->socket, WATCH_READ);
}

void notifier_close(struct daemon *daemon, struct notifier *notifier)
{
    guarded_close(&daemon->loop, &notifier->socket, SOCK_DGRAM);
    notifier_wind(daemon, notifier);
}
