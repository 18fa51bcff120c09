/*
 * supervisord's event-listener protocol, without any I/O. A pool queues the events that it has
 * asked for, and each goes to one of its listeners. Nothing here allocates.
 */
#pragma once

#include "base/buffer.h"
#include "config/event_types.h"

/* Longer names of programs and groups are cut. */
#define EVENT_NAME_MAX 96
#define EVENT_PAYLOAD_MAX (2 * EVENT_NAME_MAX + 96)
/* A header and its payload. Far below PIPE_BUF, so one write takes all of it or nothing. */
#define EVENT_MESSAGE_MAX (EVENT_PAYLOAD_MAX + EVENT_NAME_MAX + 192)

struct pool_event {
    enum event_type type;
    uint64_t serial, pool_serial;
    char payload[EVENT_PAYLOAD_MAX];
};

/* A change of one program's state. Both are among the PROCESS_STATE types. */
struct program_change {
    const char *alias; /* GROUP:NAME, or a name that is both */
    enum event_type from, to;
    int pid;
    uint32_t tries;
    bool expected;
};

void event_of_program(struct pool_event *event, const struct program_change *change);

/* The group in GROUP:NAME is the first this many bytes. */
int alias_group_length(const char *alias);

/* The caller gives the ring and its capacity, which is at least 1; the rest starts zeroed. */
struct event_pool {
    struct pool_event *ring;
    uint32_t capacity, first, count;
    uint64_t next_serial;
};

/* Returns false if the oldest event had to make room. */
bool event_pool_add(struct event_pool *pool, const struct pool_event *event);

enum dialogue_state {
    DIALOGUE_AWAITING_READY,
    DIALOGUE_READY,
    DIALOGUE_AWAITING_RESULT,
    DIALOGUE_READING_RESULT,
    DIALOGUE_BROKEN, /* it wrote something else, and gets no more events in this life */
};

/* Where things stand with one life of one listener. It starts zeroed. */
struct dialogue {
    enum dialogue_state state;
    char heard[32];
    uint32_t heard_length;
    uint32_t result_length;
    struct pool_event event; /* the one that awaits its result */
};

/* Takes what the listener wrote, in pieces of any size. An event that it rejects is queued again.
 */
void dialogue_hear(struct dialogue *dialogue, struct event_pool *pool, const char *bytes,
                   size_t length);

/* If the listener is ready and an event waits, writes the message for it and returns true. */
bool dialogue_speak(struct dialogue *dialogue, struct event_pool *pool, const char *alias,
                    struct buffer *message);

/* The listener is gone or cannot be written to. An unanswered event is queued again. */
void dialogue_break(struct dialogue *dialogue, struct event_pool *pool);
