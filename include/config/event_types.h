/* The types of supervisord event that a worker's `events` can name. */
#pragma once

#include "base/macros.h"

enum event_type {
    EVENT_TYPE_STOPPED,
    EVENT_TYPE_STARTING,
    EVENT_TYPE_RUNNING,
    EVENT_TYPE_BACKOFF,
    EVENT_TYPE_STOPPING,
    EVENT_TYPE_EXITED,
    EVENT_TYPE_FATAL,
    EVENT_TYPE_SUPERVISOR_RUNNING,
    EVENT_TYPE_SUPERVISOR_STOPPING,
    EVENT_TYPE_TICK_5,
    EVENT_TYPE_TICK_60,
    EVENT_TYPE_TICK_3600,
    EVENT_TYPE_NEVER_SENT, /* stands for all the others that supervisord knows */
};

#define EVENT_TYPE_BIT(type) (UINT32_C(1) << (type))

/* The types that a name covers, in any letter case: TICK covers three. 0 for an unknown name. */
uint32_t event_types_parse(const char *name);

const char *event_type_name(enum event_type type);
