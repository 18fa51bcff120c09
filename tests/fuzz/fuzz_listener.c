/*
 * What a supervisord event listener writes, against a reading of the whole dialogue at once. Only
 * an event that is answered with OK may leave the pool, and the others keep their order.
 */
#include "compat/event_protocol.h"
#include "fuzz.h"

enum {
    EVENTS = 64
};

static bool skip(struct input *input, const char *text)
{
    struct input taken = input_take(input, strlen(text));
    return input_is(taken, text, strlen(text));
}

static uint64_t count_accepted(struct input input)
{
    uint64_t accepted = 0;
    while (accepted < EVENTS && skip(&input, "READY\n") && skip(&input, "RESULT ")) {
        const char *newline = memchr(input.bytes, '\n', MIN(input.length, 25));
        if (!newline || !strchr("+-0123456789", *input.bytes))
            break;
        char *end;
        long long length = strtoll(input.bytes, &end, 10);
        if (end != newline || length < 0)
            break;
        input_take(&input, (size_t)(newline - input.bytes) + 1);
        accepted += input_is(input_take(&input, (size_t)length), "OK", 2) && length == 2;
    }
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pool_event ring[EVENTS];
    struct event_pool pool = {ring, EVENTS, .first = EVENTS - 1};
    struct dialogue dialogue = {0};
    for (uint64_t serial = 0; serial < EVENTS; serial++)
        event_pool_add(&pool, &(struct pool_event){EVENT_TYPE_TICK_5, serial, .payload = "when:0"});
    for (size_t i = 0; i < size; i++) {
        char text[EVENT_MESSAGE_MAX];
        struct buffer message = BUFFER_OVER(text);
        dialogue_hear(&dialogue, &pool, (const char *)data + i, 1);
        dialogue_speak(&dialogue, &pool, "group:name", &message);
        REQUIRE(!message.failed, "%s", buffer_text(&message));
    }
    dialogue_break(&dialogue, &pool);
    uint64_t accepted = count_accepted(input_of(data, size));
    REQUIRE(pool.count == EVENTS - accepted, "%u are left", pool.count);
    for (uint32_t i = 0; i < pool.count; i++)
        REQUIRE(ring[(pool.first + i) % EVENTS].serial == accepted + i, "at %u", i);
    return 0;
}
