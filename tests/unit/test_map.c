/* How `map` cuts its input into items, and collates its tasks' output. */
#include "../../init/ctl/map/collator.h"
#include "../../init/ctl/map/items.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static void items_are_the_same_however_the_input_arrives(void **state)
{
    (void)state;
    static const char INPUT[] = "\xef\xbb\xbfone\r\n\r\n\t\n two \nthree";
    for (size_t piece = 1; piece < sizeof INPUT; piece++) {
        CLEANUP(buffer_free) struct buffer found = {0};
        struct items items = {.separator = '\n'};
        for (size_t at = 0; !items.has_ended; at += piece) {
            items_compact(&items);
            buffer_append(&items.bytes, INPUT + at, MIN(piece, strlen(INPUT) - at));
            items.has_ended = at + piece >= strlen(INPUT);
            for (const char *item; items_next(&items, &item) == ITEM_FOUND;)
                buffer_format(&found, "[%s]", item);
        }
        assert_string_equal(buffer_text(&found), "[one][\t][ two ][three]");
        buffer_free(&items.bytes);
    }
}

static void an_endless_line_is_refused_before_its_end(void **state)
{
    (void)state;
    struct items items = {.separator = '\n'};
    const char *item;
    buffer_repeat(&items.bytes, 'x', ITEM_MOST_BYTES);
    assert_int_equal(items_next(&items, &item), ITEM_NONE);
    buffer_char(&items.bytes, 'x');
    assert_int_equal(items_next(&items, &item), ITEM_TOO_LONG);
    buffer_free(&items.bytes);
}

static void record(void *context, int fd, const char *bytes, size_t length)
{
    buffer_format(context, "%d%.*s", fd, (int)MIN(length, 1), bytes);
}

static void say(struct collator *collator, struct speech *speech, int fd, const char *text)
{
    assert_true(collator_add(collator, speech, fd, text, strlen(text)));
}

static void check_order(bool is_unordered, const char *early, const char *whole)
{
    CLEANUP(buffer_free) struct buffer heard = {0};
    struct collator collator = {record, &heard, .is_unordered = is_unordered};
    struct speech *a = collator_open(&collator), *b = collator_open(&collator),
                  *c = collator_open(&collator);
    say(&collator, b, 1, "b");
    say(&collator, a, 1, "a");
    say(&collator, c, 2, "c");
    say(&collator, c, 1, "C");
    collator_close(&collator, c);
    assert_string_equal(buffer_text(&heard), early);
    collator_close(&collator, a);
    say(&collator, b, 1, "B");
    collator_close(&collator, b);
    assert_string_equal(buffer_text(&heard), whole);
    assert_int_equal(collator.held, 0);
}

static void each_tasks_output_is_whole(void **state)
{
    (void)state;
    check_order(false, "1a", "1a1b1B2c1C");
    check_order(true, "2c1C", "2c1C1a1b1B");
}

static void a_million_silent_tasks_behind_a_slow_one_hold_nothing(void **state)
{
    (void)state;
    struct collator collator = {.write = record};
    struct speech *slow = collator_open(&collator);
    size_t held = collator.held;
    for (int i = 0; i < 1000000; i++)
        collator_close(&collator, collator_open(&collator));
    assert_int_equal(collator.held, held);
    collator_close(&collator, slow);
}

static void when_it_is_full_one_task_can_still_go_on(void **state)
{
    (void)state;
    static const char BLOCK[4096] = "x";
    for (int is_unordered = 0; is_unordered < 2; is_unordered++) {
        CLEANUP(buffer_free) struct buffer heard = {0};
        struct collator collator = {record, &heard, .is_unordered = is_unordered};
        struct speech *quiet = collator_open(&collator), *loud = collator_open(&collator);
        while (!collator_is_full(&collator))
            assert_true(collator_add(&collator, loud, 1, BLOCK, sizeof BLOCK));
        assert_int_equal(heard.length, 0);
        assert_int_equal(collator_room(&collator, loud), is_unordered ? SIZE_MAX : 0);
        assert_int_not_equal(collator_room(&collator, quiet), 0);
        collator_close(&collator, loud);
        collator_close(&collator, quiet);
        assert_int_equal(collator.held, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_are_the_same_however_the_input_arrives),
        cmocka_unit_test(an_endless_line_is_refused_before_its_end),
        cmocka_unit_test(each_tasks_output_is_whole),
        cmocka_unit_test(a_million_silent_tasks_behind_a_slow_one_hold_nothing),
        cmocka_unit_test(when_it_is_full_one_task_can_still_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
