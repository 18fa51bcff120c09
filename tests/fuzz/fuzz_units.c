/* Durations, sizes and signals, against plain arithmetic and their own formatting. */
#include "base/signals.h"
#include "base/units.h"
#include "fuzz.h"

#include <ctype.h>
#include <strings.h>

struct unit {
    const char *name;
    long double worth;
};

static const struct unit TIMES[] = {{"d", 86400e9}, {"h", 3600e9}, {"m", 60e9},
                                    {"s", 1e9},     {"", 1e9},     {"ms", 1e6},
                                    {"us", 1e3},    {"ns", 1},     {0}};
static const struct unit SIZES[] = {
    {"", 1}, {"b", 1}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}, {0}};

/* Adds up each number times its unit. Digits past the ninth place may be left out. */
static void require_sum(const char *text, const struct unit *units, uint64_t parsed)
{
    long double sum = 0, slack = 0;
    for (const char *at = text; *at;) {
        char *digits = input_string((struct input){at, strspn(at, "0123456789.")});
        at += strlen(digits);
        at += strspn(at, " ");
        size_t letters = 0;
        while (isalpha((unsigned char)at[letters]))
            letters++;
        size_t telling = units == SIZES ? MIN(letters, 1) : letters;
        const struct unit *unit = units;
        while (unit->name &&
               (strlen(unit->name) != telling || strncasecmp(unit->name, at, telling) != 0))
            unit++;
        REQUIRE(*digits && unit->name, "%s was accepted", text);
        sum += strtold(digits, NULL) * unit->worth;
        slack += strchr(digits, '.') ? unit->worth / 1e9 + 1 : 0;
        at += letters + strspn(at + letters, " ");
        free(digits);
    }
    REQUIRE(parsed <= INT64_MAX && parsed <= sum + slack && sum <= parsed + slack, "%s", text);
}

static void check_formats(uint64_t number)
{
    char text[64];
    struct buffer out = BUFFER_OVER(text);
    uint64_t again;
    duration_format(&out, number);
    REQUIRE(duration_parse(buffer_text(&out), &again) && again == number, "%s", text);
    buffer_clear(&out);
    duration_describe(&out, number);
    REQUIRE(duration_parse(buffer_text(&out), &again) && again <= number && again >= number / 2,
            "%s", text);
}

static void check_signal(char *text)
{
    int number = signal_parse(text);
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    REQUIRE(number >= 0 && number <= SIGNAL_MAX && signal_parse(text) == number, "%s", text);
    char name[16];
    struct buffer out = BUFFER_OVER(name);
    signal_format(&out, number);
    REQUIRE(signal_parse(buffer_text(&out)) == number, "%s", text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = input_of(data, size);
    char *text = input_string(input);
    uint64_t value;
    double decimal;
    if (duration_parse(text, &value))
        require_sum(text, TIMES, value);
    if (size_parse(text, &value))
        require_sum(text, SIZES, value);
    if (decimal_parse(text, &decimal)) {
        double exact = strtod(text, NULL), slack = 2e-9 + exact * 1e-15;
        REQUIRE(decimal <= exact + slack && exact <= decimal + slack, "%s", text);
    }
    check_signal(text);
    check_formats(input_number(&input, 8) & INT64_MAX);
    free(text);
    return 0;
}
