#include "compat/event_protocol.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define READY_LINE "READY\n"
#define RESULT_PREFIX "RESULT "

static const char *state_name(enum event_type type)
{
    return event_type_name(type) + strlen("PROCESS_STATE_");
}

int alias_group_length(const char *alias)
{
    return (int)MIN(strcspn(alias, ":"), EVENT_NAME_MAX);
}

void event_of_program(struct pool_event *event, const struct program_change *change)
{
    const char *colon = strchr(change->alias, ':');
    struct buffer payload = BUFFER_OVER(event->payload);
    event->type = change->to;
    buffer_format(&payload, "processname:%.*s groupname:%.*s from_state:%s", EVENT_NAME_MAX,
                  colon ? colon + 1 : change->alias, alias_group_length(change->alias),
                  change->alias, state_name(change->from));
    if (change->to == EVENT_TYPE_EXITED)
        buffer_format(&payload, " expected:%d", change->expected);
    if (change->to == EVENT_TYPE_STARTING || change->to == EVENT_TYPE_BACKOFF)
        buffer_format(&payload, " tries:%" PRIu32, change->tries);
    else if (change->to != EVENT_TYPE_FATAL)
        buffer_format(&payload, " pid:%d", change->from == EVENT_TYPE_BACKOFF ? 0 : change->pid);
}

static const struct pool_event *take_oldest(struct event_pool *pool)
{
    const struct pool_event *oldest = &pool->ring[pool->first];
    pool->first = (pool->first + 1) % pool->capacity;
    pool->count--;
    return oldest;
}

bool event_pool_add(struct event_pool *pool, const struct pool_event *event)
{
    bool fits = pool->count < pool->capacity;
    if (!fits)
        take_oldest(pool);
    struct pool_event *slot = &pool->ring[(pool->first + pool->count++) % pool->capacity];
    *slot = *event;
    slot->pool_serial = pool->next_serial++;
    return fits;
}

static void put_back(struct event_pool *pool, const struct pool_event *event)
{
    if (pool->count == pool->capacity)
        take_oldest(pool);
    pool->first = (pool->first + pool->capacity - 1) % pool->capacity;
    pool->count++;
    pool->ring[pool->first] = *event;
}

static void enter(struct dialogue *dialogue, enum dialogue_state state)
{
    dialogue->state = state;
    dialogue->heard_length = 0;
}

void dialogue_break(struct dialogue *dialogue, struct event_pool *pool)
{
    if (dialogue->state == DIALOGUE_AWAITING_RESULT || dialogue->state == DIALOGUE_READING_RESULT)
        put_back(pool, &dialogue->event);
    enter(dialogue, DIALOGUE_BROKEN);
}

static void end_result_if_whole(struct dialogue *dialogue, struct event_pool *pool)
{
    if (dialogue->heard_length < dialogue->result_length)
        return;
    if (dialogue->result_length != 2 || memcmp(dialogue->heard, "OK", 2) != 0)
        put_back(pool, &dialogue->event);
    enter(dialogue, DIALOGUE_AWAITING_READY);
}

static void hear_result_line(struct dialogue *dialogue, struct event_pool *pool)
{
    int64_t length;
    dialogue->heard[dialogue->heard_length - 1] = '\0';
    if (strlen(dialogue->heard) != dialogue->heard_length - 1 ||
        !text_starts_with(dialogue->heard, RESULT_PREFIX) ||
        !text_to_integer(dialogue->heard + strlen(RESULT_PREFIX), 0, INT32_MAX, &length)) {
        dialogue_break(dialogue, pool);
        return;
    }
    dialogue->result_length = (uint32_t)length;
    enter(dialogue, DIALOGUE_READING_RESULT);
    end_result_if_whole(dialogue, pool);
}

static void hear_byte(struct dialogue *dialogue, struct event_pool *pool, char byte)
{
    if (dialogue->heard_length < sizeof dialogue->heard)
        dialogue->heard[dialogue->heard_length] = byte;
    dialogue->heard_length++;
    switch (dialogue->state) {
    case DIALOGUE_AWAITING_READY:
        if (byte != READY_LINE[dialogue->heard_length - 1])
            dialogue_break(dialogue, pool);
        else if (byte == '\n')
            enter(dialogue, DIALOGUE_READY);
        break;
    case DIALOGUE_AWAITING_RESULT:
        if (byte == '\n')
            hear_result_line(dialogue, pool);
        else if (dialogue->heard_length == sizeof dialogue->heard)
            dialogue_break(dialogue, pool);
        break;
    case DIALOGUE_READING_RESULT:
        end_result_if_whole(dialogue, pool);
        break;
    case DIALOGUE_READY:
    case DIALOGUE_BROKEN:
        dialogue_break(dialogue, pool);
        break;
    }
}

void dialogue_hear(struct dialogue *dialogue, struct event_pool *pool, const char *bytes,
                   size_t length)
{
    for (size_t i = 0; i < length && dialogue->state != DIALOGUE_BROKEN; i++)
        hear_byte(dialogue, pool, bytes[i]);
}

bool dialogue_speak(struct dialogue *dialogue, struct event_pool *pool, const char *alias,
                    struct buffer *message)
{
    if (dialogue->state != DIALOGUE_READY || !pool->count)
        return false;
    const struct pool_event *event = take_oldest(pool);
    dialogue->event = *event;
    enter(dialogue, DIALOGUE_AWAITING_RESULT);
    buffer_format(message,
                  "ver:3.0 server:supervisor serial:%" PRIu64 " pool:%.*s poolserial:%" PRIu64
                  " eventname:%s len:%zu\n%s",
                  event->serial, alias_group_length(alias), alias, event->pool_serial,
                  event_type_name(event->type), strlen(event->payload), event->payload);
    return true;
}
