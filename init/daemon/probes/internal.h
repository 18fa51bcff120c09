/*
 * The parts of a monitor. The prober asks the worker (tcp, http, command, file); the notifier and
 * the monitor itself wait to be told (notify, watchdog; fd, log, after).
 */
#pragma once

#include "../daemon.h"
#include "check.h"

struct monitor {
    struct worker *worker;
    struct prober *prober;     /* NULL until a spec needs it */
    struct notifier *notifier; /* likewise */
    const char *trouble;       /* static, or within one of those two; or NULL */
    struct watch pipe;         /* ready: fd */
    struct timer ready;        /* reports it */
    struct timer exit;         /* reports that, after a last look at the `ready` file */
    bool heard_line;
    bool awaits_file, holds_exit;
};

struct prober {
    struct check check;
    struct timer next;
    uint64_t due;      /* of the current or next health check */
    uint64_t patience; /* with one try for readiness */
    uint32_t identity; /* of the health probe that the failures belong to */
    uint32_t failures; /* in a row */
    bool lacking;      /* the last health check could not be tried */
};

struct notifier {
    struct monitor *monitor;
    struct watch socket;
    struct timer watchdog;
    uint64_t period, deadline;
    char status[128];
    char trouble[56];
};

static inline struct monitor *monitor_of(const struct worker *worker)
{
    return worker->extras ? worker->extras->monitor : NULL;
}

/* Its process runs, and its end has not been decided. */
static inline bool monitor_is_watching(const struct worker *worker, enum state state)
{
    return worker->node.state == state && !worker->node.concluded;
}

/* monitor.c */
void monitor_release_exit(struct daemon *daemon, struct monitor *monitor);

/* prober.c */
void prober_init(struct prober *prober, struct worker *worker);
void prober_await_ready(struct daemon *daemon, struct prober *prober);
void prober_try_once_more(struct daemon *daemon, struct prober *prober);
void prober_begin_health(struct daemon *daemon, struct prober *prober);
void prober_follow_spec(struct daemon *daemon, struct prober *prober);
void prober_conclude(struct daemon *daemon, struct prober *prober);
void prober_stop(struct daemon *daemon, struct prober *prober);

/* notifier.c */
void notifier_init(struct notifier *notifier, struct monitor *monitor);
int notifier_connect(struct daemon *daemon, struct notifier *notifier, struct spawn *spawn);
void notifier_drain(struct daemon *daemon, struct notifier *notifier);
/* Sets the watchdog's timer afresh, or stops it if the worker is not up. */
void notifier_wind(struct daemon *daemon, struct notifier *notifier);
void notifier_close(struct daemon *daemon, struct notifier *notifier);
