#include "compat/event_protocol.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

struct fixture {
    struct pool_event ring[3];
    struct event_pool pool;
    struct dialogue dialogue;
    char message[EVENT_MESSAGE_MAX];
};

static void start(struct fixture *fixture, uint64_t events)
{
    *fixture = (struct fixture){.pool = {.ring = fixture->ring, .capacity = 3}};
    for (uint64_t serial = 0; serial < events; serial++) {
        struct pool_event tick = {EVENT_TYPE_TICK_5, serial + 100, .payload = "when:5"};
        assert_int_equal(event_pool_add(&fixture->pool, &tick), serial < 3);
    }
}

/* One byte at a time, since a pipe may cut anywhere. Returns what bonsai answers. */
static const char *say(struct fixture *fixture, const char *text)
{
    struct buffer message = BUFFER_OVER(fixture->message);
    for (; *text; text++)
        dialogue_hear(&fixture->dialogue, &fixture->pool, text, 1);
    dialogue_speak(&fixture->dialogue, &fixture->pool, "pool:one", &message);
    assert_false(message.failed);
    return buffer_text(&message);
}

static void an_event_waits_for_ready(void **state)
{
    (void)state;
    struct fixture fixture;
    start(&fixture, 2);
    assert_string_equal(say(&fixture, "READY"), "");
    assert_string_equal(say(&fixture, "\n"), "ver:3.0 server:supervisor serial:100 pool:pool "
                                             "poolserial:0 eventname:TICK_5 len:6\nwhen:5");
    assert_string_equal(say(&fixture, "RESULT 2\nOK"), "");
    assert_non_null(strstr(say(&fixture, "READY\n"), "serial:101"));
    assert_string_equal(say(&fixture, "RESULT 2\nOKREADY\n"), "");
    assert_int_equal(fixture.dialogue.state, DIALOGUE_READY);
}

static void a_rejected_event_comes_again(void **state)
{
    (void)state;
    const char *const rejections[] = {"RESULT 4\nFAIL", "RESULT 0\n",
                                      "RESULT 40\nOK34567890123456789012345678901234567890"};
    struct fixture fixture;
    start(&fixture, 2);
    for (size_t i = 0; i < COUNT_OF(rejections); i++) {
        assert_non_null(strstr(say(&fixture, "READY\n"), "serial:100 pool:pool poolserial:0"));
        say(&fixture, rejections[i]);
        assert_int_equal(fixture.pool.count, 2);
    }
}

static void a_full_pool_drops_the_oldest(void **state)
{
    (void)state;
    struct fixture fixture;
    start(&fixture, 5);
    assert_non_null(strstr(say(&fixture, "READY\n"), "serial:102 pool:pool poolserial:2"));
}

static void stray_output_mutes_a_listener_and_loses_no_event(void **state)
{
    (void)state;
    const char *const strays[][2] = {
        {"hello\nREADY\n", ""},
        {"READY\nREADY\n", ""},
        {"READY\n", "oops\nREADY\n"},
        {"READY\n", "RESULT -1\n"},
        {"READY\n", "RESULT 000000000000000000000000000000000000002\nOK"},
    };
    for (size_t i = 0; i < COUNT_OF(strays); i++) {
        struct fixture fixture;
        start(&fixture, 1);
        say(&fixture, strays[i][0]);
        assert_string_equal(say(&fixture, strays[i][1]), "");
        assert_int_equal(fixture.dialogue.state, DIALOGUE_BROKEN);
        assert_int_equal(fixture.pool.count, 1);
    }
}

static void each_state_has_its_own_fields(void **state)
{
    (void)state;
    const char *const endings[] = {
        [EVENT_TYPE_STOPPED] = " pid:7",  [EVENT_TYPE_STARTING] = " tries:2",
        [EVENT_TYPE_RUNNING] = " pid:7",  [EVENT_TYPE_BACKOFF] = " tries:2",
        [EVENT_TYPE_STOPPING] = " pid:7", [EVENT_TYPE_EXITED] = " expected:1 pid:7",
        [EVENT_TYPE_FATAL] = "",
    };
    const char *common = "processname:web groupname:site from_state:RUNNING";
    for (enum event_type to = 0; to < COUNT_OF(endings); to++) {
        struct pool_event event;
        event_of_program(&event,
                         &(struct program_change){"site:web", EVENT_TYPE_RUNNING, to, 7, 2, true});
        assert_memory_equal(event.payload, common, strlen(common));
        assert_string_equal(event.payload + strlen(common), endings[to]);
    }
}

static void a_program_stopped_in_backoff_has_no_pid(void **state)
{
    (void)state;
    struct pool_event event;
    event_of_program(&event, &(struct program_change){"web", EVENT_TYPE_BACKOFF, EVENT_TYPE_STOPPED,
                                                      7, 2, true});
    assert_string_equal(event.payload, "processname:web groupname:web from_state:BACKOFF pid:0");
}

static void a_family_covers_its_members(void **state)
{
    (void)state;
    assert_int_equal(event_types_parse("tick_60"), EVENT_TYPE_BIT(EVENT_TYPE_TICK_60));
    assert_int_equal(event_types_parse("TICK"), 7U << EVENT_TYPE_TICK_5);
    assert_int_equal(event_types_parse("EVENT"), 2 * EVENT_TYPE_BIT(EVENT_TYPE_NEVER_SENT) - 1);
    assert_int_equal(event_types_parse("PROCESS_LOG"), EVENT_TYPE_BIT(EVENT_TYPE_NEVER_SENT));
    assert_int_equal(event_types_parse("TICK_6"), 0);
    assert_int_equal(event_types_parse("TICK_600"), 0);
    assert_int_equal(event_types_parse(""), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_waits_for_ready),
        cmocka_unit_test(a_rejected_event_comes_again),
        cmocka_unit_test(a_full_pool_drops_the_oldest),
        cmocka_unit_test(stray_output_mutes_a_listener_and_loses_no_event),
        cmocka_unit_test(each_state_has_its_own_fields),
        cmocka_unit_test(a_program_stopped_in_backoff_has_no_pid),
        cmocka_unit_test(a_family_covers_its_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
