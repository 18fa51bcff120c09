/* Framing, formats and recent lines. */
#include "../../init/log/lines.h"
#include "../../init/log/recent.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Formats between allocations of exactly the promised sizes, so that ASan sees any overrun. */
static struct buffer format(const struct label *label, const char *text, size_t length, bool last)
{
    struct style style;
    style_init(&style, label);
    size_t held = MIN(length - 1, MIN(line_length(text, length), (size_t)LINE_LIMIT));
    size_t room = 64;
    while (style_intake(&style, room, held) < length - held)
        room += 1 + room / 64;
    struct buffer out = {.data = malloc(room), .capacity = room};
    char *exact = memcpy(malloc(length), text, length);
    lines_format(&out, &style, exact, length, last);
    free(exact);
    assert_true(out.capacity == room && out.length < room);
    return out;
}

static void expect(struct label label, const char *text, bool last, const char *expected)
{
    label.name = "web";
    struct buffer out = format(&label, text, strlen(text), last);
    assert_string_equal(buffer_text(&out), expected);
    buffer_free(&out);
}

static void each_format_wraps_whole_lines(void **state)
{
    (void)state;
    expect((struct label){.width = 5}, "a\n\nb\r\nc", false, "web   | a\nweb   | \nweb   | b\r\n");
    expect((struct label){.time = "T"}, "a\nb", true, "T web | a\nT web | b\n");
    expect((struct label){.format = LOG_RAW}, "a\nb", true, "a\nb\n");
    expect((struct label){.format = LOG_RAW, .time = "T", .colour = true}, "a\n", true, "T a\n");
    expect((struct label){.format = LOG_JSON, .time = "T", .stream = STREAM_STDERR}, "\"\xff\n",
           false,
           "{\"time\":\"T\",\"name\":\"web\",\"stream\":\"stderr\","
           "\"message\":\"\\\"\xef\xbf\xbd\"}\n");
}

static void a_newline_is_found_at_every_offset(void **state)
{
    (void)state;
    for (size_t length = 0; length < 70; length++)
        for (size_t at = 0; at <= length; at++) {
            char text[71];
            memset(text, 0x8a, sizeof text);
            text[at] = text[69] = '\n';
            assert_int_equal(line_length(text, length), at);
        }
}

static void json_escapes_a_byte_at_every_offset(void **state)
{
    (void)state;
    struct label label = {.format = LOG_JSON, .name = "web", .time = "T"};
    for (const char *special = "\"\\\x1f\x80"; *special; special++)
        for (size_t at = 0; at < 40; at++) {
            char text[40];
            memset(text, '#', sizeof text);
            text[at] = *special;
            struct buffer out = format(&label, text, sizeof text, true);
            const char *message = strstr(buffer_text(&out), "\"message\":\"") + 11;
            assert_int_equal(strspn(message, "#"), at);
            assert_true(message[at] == '\\' || message[at] == '\xef');
            buffer_free(&out);
        }
}

static void only_a_line_past_the_limit_is_cut_and_never_inside_a_character(void **state)
{
    (void)state;
    static char text[LINE_LIMIT + 8];
    struct line line;
    memset(text, 'x', sizeof text);
    assert_int_equal(line_next(text, LINE_LIMIT, false, &line), 0);
    assert_int_equal(line_next(text, LINE_LIMIT + 1, false, &line), LINE_LIMIT);
    assert_true(line.cut);
    text[LINE_LIMIT] = '\n';
    assert_int_equal(line_next(text, sizeof text, false, &line), LINE_LIMIT + 1);
    assert_false(line.cut);
    for (size_t before = 0; before < 4; before++) {
        memset(text, 'x', sizeof text);
        memcpy(text + LINE_LIMIT - before, (char[]){'\xf0', '\x9f', '\x8c', '\xb3'}, 4);
        assert_int_equal(line_next(text, sizeof text, false, &line), LINE_LIMIT - before);
    }
    memset(text, 0x80, sizeof text);
    assert_int_equal(line_next(text, sizeof text, false, &line), LINE_LIMIT);
}

static void the_worst_input_fits_the_promised_room(void **state)
{
    (void)state;
    static char text[2 * LINE_LIMIT], name[2 * LABEL_LIMIT];
    memset(name, 'n', sizeof name - 1);
    static const size_t LENGTHS[] = {1, 17, 1000, LINE_LIMIT + 1, sizeof text};
    for (enum log_format kind = LOG_PREFIX; kind <= LOG_RAW; kind++)
        for (const char *fill = "\n\1x"; *fill; fill++)
            for (size_t i = 0; i < COUNT_OF(LENGTHS); i++) {
                memset(text, *fill, sizeof text);
                struct label label = {.format = kind, .name = i == 2 ? name : "a", .colour = true};
                label.time = kind == LOG_RAW ? NULL : "2000-01-01T00:00:00.000Z";
                struct buffer out = format(&label, text, LENGTHS[i], true);
                assert_int_equal(out.data[out.length - 1], '\n');
                buffer_free(&out);
            }
}

static void collect(void *context, struct output *output, enum stream_id stream, const char *line,
                    size_t length)
{
    (void)output;
    buffer_format(context, "%d:%.*s,", stream, (int)length, line);
}

static struct buffer recalled(const struct recent *recent, bool this_life)
{
    struct buffer seen = {0};
    recent_each(recent, this_life, collect, &seen, NULL);
    return seen;
}

static void recent_lines_know_their_stream_and_life(void **state)
{
    (void)state;
    struct recent recent = {0};
    recent_add(&recent, STREAM_STDOUT, false, "a\n\n", 3);
    recent.life++;
    recent_add(&recent, STREAM_STDOUT, true, "late", 4);
    recent_add(&recent, STREAM_STDERR, false, "b\nc", 3);
    CLEANUP(buffer_free) struct buffer all = recalled(&recent, false);
    CLEANUP(buffer_free) struct buffer last = recalled(&recent, true);
    assert_string_equal(buffer_text(&all), "0:a,0:,0:late,1:b,1:c,");
    assert_string_equal(buffer_text(&last), "1:b,1:c,");
    buffer_free(&recent.records);
}

static void recent_lines_are_the_last_ones_whole_in_bounded_memory(void **state)
{
    (void)state;
    for (int batch = 1; batch < 1000; batch *= 3) {
        struct recent recent = {0};
        CLEANUP(buffer_free) struct buffer text = {0}, expected = {0};
        for (int i = 0; i < 2187; i++) {
            buffer_format(&text, "%099d\n", i);
            buffer_format(&expected, "0:%099d,", i);
            if ((i + 1) % batch == 0) {
                recent_add(&recent, STREAM_STDOUT, false, text.data, text.length);
                buffer_clear(&text);
            }
        }
        CLEANUP(buffer_free) struct buffer seen = recalled(&recent, true);
        assert_true(seen.length % 102 == 0 && seen.length / 102 >= 30);
        assert_string_equal(buffer_text(&seen),
                            buffer_text(&expected) + expected.length - seen.length);
        assert_in_range(recent.records.length, 1, 2 * RECENT_BYTES);
        buffer_free(&recent.records);
    }
}

static void a_very_long_line_keeps_its_start(void **state)
{
    (void)state;
    struct recent recent = {0};
    CLEANUP(buffer_free) struct buffer text = {0};
    buffer_format(&text, "before\nstart%9000s\n", "end");
    recent_add(&recent, STREAM_STDOUT, false, text.data, text.length);
    CLEANUP(buffer_free) struct buffer seen = recalled(&recent, true);
    assert_memory_equal(seen.data, "0:start ", 8);
    assert_int_equal(seen.length, RECENT_LONG_LINE + 3);
    buffer_free(&recent.records);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_wraps_whole_lines),
        cmocka_unit_test(a_newline_is_found_at_every_offset),
        cmocka_unit_test(json_escapes_a_byte_at_every_offset),
        cmocka_unit_test(only_a_line_past_the_limit_is_cut_and_never_inside_a_character),
        cmocka_unit_test(the_worst_input_fits_the_promised_room),
        cmocka_unit_test(recent_lines_know_their_stream_and_life),
        cmocka_unit_test(recent_lines_are_the_last_ones_whole_in_bounded_memory),
        cmocka_unit_test(a_very_long_line_keeps_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
