/* Reading and writing units, numbers, signals and JSON. */
#include "base/json.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>

#include <cmocka.h>

#define assert_writes(function, value, expected)                                                   \
    do {                                                                                           \
        char array[64];                                                                            \
        struct buffer out = BUFFER_OVER(array);                                                    \
        (function)(&out, value);                                                                   \
        assert_string_equal(buffer_text(&out), expected);                                          \
    } while (0)

struct sample {
    const char *text;
    uint64_t value;
};

static void assert_reads(bool (*parse)(const char *, uint64_t *), const struct sample *samples,
                         const char *const *refused)
{
    uint64_t value;
    for (; samples->text; samples++)
        if (!parse(samples->text, &value) || value != samples->value)
            fail_msg("misread \"%s\"", samples->text);
    for (; *refused; refused++)
        if (parse(*refused, &value))
            fail_msg("accepted \"%s\"", *refused);
}

static void test_durations(void **state)
{
    static const struct sample samples[] = {{"0", 0},
                                            {"5", 5 * SECOND},
                                            {".25", 250 * MILLISECOND},
                                            {"250MS", 250 * MILLISECOND},
                                            {"1m30s", 90 * SECOND},
                                            {"1 m 30 s", 90 * SECOND},
                                            {"1.5h", 5400 * SECOND},
                                            {0}};
    static const char *const refused[] = {
        "", "s", "-1", "1m30", "5x", "1,5s", "1e3", "999999d", "99999999999999999999999", NULL};
    (void)state;
    assert_reads(duration_parse, samples, refused);
    assert_writes(duration_format, 3601 * SECOND + MILLISECOND, "1h1s1ms");
    assert_writes(duration_format, FOREVER, "unlimited");
    assert_writes(duration_describe, 0, "0s");
    assert_writes(duration_describe, 1550 * MILLISECOND, "1.5s");
    assert_writes(duration_describe, 200 * SECOND + 1, "3m20s");
    assert_int_equal(time_add(FOREVER - 1, 2), FOREVER);
}

static void test_sizes(void **state)
{
    static const struct sample samples[] = {
        {"7", 7}, {"7B", 7}, {"64k", 65536}, {"10 MB", 10 << 20}, {"1.5GiB", 3U << 29}, {0}};
    static const char *const refused[] = {"", "K", "-1", "1KK", "1X", "99999999T", NULL};
    (void)state;
    assert_reads(size_parse, samples, refused);
}

static void test_numbers(void **state)
{
    int64_t whole;
    double decimal;
    (void)state;
    assert_true(text_to_integer("-20", -20, 19, &whole) && whole == -20);
    assert_true(text_to_integer("010", 0, 99, &whole) && whole == 10);
    assert_false(text_to_integer("20", -20, 19, &whole));
    assert_false(text_to_integer(" 1", 0, 9, &whole) || text_to_integer("1 ", 0, 9, &whole));
    assert_false(text_to_integer("9223372036854775808", 0, INT64_MAX, &whole));
    assert_true(decimal_parse("1.25", &decimal) && decimal == 1.25);
    assert_false(decimal_parse("1,25", &decimal) || decimal_parse("nan", &decimal));
}

static void test_the_hash_never_changes(void **state)
{
    (void)state;
    assert_int_equal(text_hash("a"), 0xe40c292cU ^ 0xe40cU);
}

static const char *nearest_of(const char *word)
{
    struct nearest nearest = {.word = word};
    nearest_offer(&nearest, "restart_delay");
    nearest_offer(&nearest, "restart");
    nearest_offer(&nearest, "directory");
    return nearest.best;
}

static void test_misspellings(void **state)
{
    (void)state;
    assert_string_equal(nearest_of("Retsart"), "restart");
    assert_string_equal(nearest_of("restart-delay"), "restart_delay");
    assert_string_equal(nearest_of("dir"), "directory");
    assert_null(nearest_of("image"));
}

static void test_signals(void **state)
{
    (void)state;
    assert_int_equal(signal_parse("sigTerm"), SIGTERM);
    assert_int_equal(signal_parse("SIGRTMIN+3"), 37);
    assert_int_equal(signal_parse("RTMAX-1"), 63);
    assert_false(signal_parse("") || signal_parse("SIG") || signal_parse("0") ||
                 signal_parse("65") || signal_parse("RTMIN-1") || signal_parse("RTMIN+31"));
    for (int number = 1; number <= SIGNAL_MAX; number++) {
        char array[16];
        struct buffer out = BUFFER_OVER(array);
        signal_format(&out, number);
        assert_int_equal(signal_parse(buffer_text(&out)), number);
    }
}

static void test_json_is_valid_whatever_the_bytes(void **state)
{
    (void)state;
    assert_writes(json_string, NULL, "null");
    assert_writes(json_string, "\"\\\x01\xc3\xa9", "\"\\\"\\\\\\u0001\xc3\xa9\"");
    /* Cut short, overlong, and half of a surrogate pair. */
    static const char *const broken[] = {"\xe2\x82", "\xc0\xaf", "\xed\xa0\x80"};
    for (size_t i = 0; i < COUNT_OF(broken); i++) {
        char array[64];
        struct buffer out = BUFFER_OVER(array);
        json_string(&out, broken[i]);
        assert_null(strchr(buffer_text(&out), *broken[i]));
        assert_true(strstr(array, "\\ufffd") || strstr(array, "\xef\xbf\xbd"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_durations),
        cmocka_unit_test(test_sizes),
        cmocka_unit_test(test_numbers),
        cmocka_unit_test(test_the_hash_never_changes),
        cmocka_unit_test(test_misspellings),
        cmocka_unit_test(test_signals),
        cmocka_unit_test(test_json_is_valid_whatever_the_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
