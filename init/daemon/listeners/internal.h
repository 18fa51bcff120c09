/* What the files of this folder share. */
#pragma once

#include "../daemon.h"
#include "../tree/worker.h"
#include "compat/event_protocol.h"

#include <time.h>

struct listeners {
    struct list pools;
    uint64_t next_serial;
    struct timer tick;
    time_t last_tick;
};

static inline const char *alias_of(const struct worker *worker)
{
    const struct child_spec *spec = worker->node.spec;
    return spec->worker->alias ? spec->worker->alias : spec->name;
}

/* listeners.c */
uint32_t listeners_wanted_types(const struct listeners *listeners);
void listeners_publish(struct daemon *daemon, struct pool_event *event);

/* events.c */
void listeners_tick(struct daemon *daemon);
void listeners_follow_worker(struct daemon *daemon, struct worker *worker,
                             const struct notice *notice);
void listeners_follow_root(struct daemon *daemon, enum state state);
