#include "base/units.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    uint64_t worth;
};

static const struct unit TIME_UNITS[] = {
    {"d", 86400 * SECOND}, {"h", 3600 * SECOND}, {"m", 60 * SECOND}, {"s", SECOND},
    {"ms", MILLISECOND},   {"us", MICROSECOND},  {"ns", 1},
};
static const char SIZE_LETTERS[] = "KMGT";

/* A decimal number: `whole`, and `billionths` more. */
struct amount {
    uint64_t whole, billionths;
};

static bool read_amount(const char **text, struct amount *amount)
{
    const char *at = *text;
    bool has_digits = false;
    *amount = (struct amount){0};
    for (; isdigit((unsigned char)*at); at++, has_digits = true) {
        if (amount->whole > (UINT64_MAX - 9) / 10)
            return false;
        amount->whole = amount->whole * 10 + (uint64_t)(*at - '0');
    }
    if (*at == '.') {
        uint64_t place = SECOND / 10;
        for (at++; isdigit((unsigned char)*at); at++, place /= 10, has_digits = true)
            amount->billionths += place * (uint64_t)(*at - '0');
    }
    *text = at + strspn(at, " ");
    return has_digits;
}

static bool add_scaled(uint64_t *total, struct amount amount, uint64_t worth)
{
    unsigned __int128 sum = (unsigned __int128)amount.whole * worth +
                            (unsigned __int128)amount.billionths * worth / SECOND + *total;
    *total = (uint64_t)sum;
    return sum <= INT64_MAX;
}

static uint64_t read_time_unit(const char **text)
{
    size_t length = 0;
    while (isalpha((unsigned char)(*text)[length]))
        length++;
    for (size_t i = 0; i < COUNT_OF(TIME_UNITS); i++) {
        if (strlen(TIME_UNITS[i].name) == length &&
            !strncasecmp(*text, TIME_UNITS[i].name, length)) {
            *text += length + strspn(*text + length, " ");
            return TIME_UNITS[i].worth;
        }
    }
    return 0;
}

bool duration_parse(const char *text, uint64_t *duration)
{
    uint64_t total = 0;
    bool first = true;
    do {
        struct amount amount;
        if (!read_amount(&text, &amount))
            return false;
        uint64_t worth = first && !*text ? SECOND : read_time_unit(&text);
        if (!worth || !add_scaled(&total, amount, worth))
            return false;
        first = false;
    } while (*text);
    *duration = total;
    return true;
}

/* Writes the leading unit and up to `most - 1` of those that follow it. */
static void write_units(struct buffer *out, uint64_t duration, size_t most)
{
    if (duration == 0 || duration == FOREVER) {
        buffer_string(out, duration ? "unlimited" : "0s");
        return;
    }
    for (size_t i = 0, used = 0; i < COUNT_OF(TIME_UNITS) && used < most; i++) {
        uint64_t count = duration / TIME_UNITS[i].worth;
        if (count) {
            buffer_number(out, count);
            buffer_string(out, TIME_UNITS[i].name);
        }
        used += count || used;
        duration %= TIME_UNITS[i].worth;
    }
}

void duration_format(struct buffer *out, uint64_t duration)
{
    write_units(out, duration, COUNT_OF(TIME_UNITS));
}

void duration_describe(struct buffer *out, uint64_t duration)
{
    uint64_t tenths = duration / (SECOND / 10);
    if (tenths > 10 && tenths < 100 && tenths % 10)
        buffer_format(out, "%u.%us", (unsigned)(tenths / 10), (unsigned)(tenths % 10));
    else
        write_units(out, duration, duration < 60 * SECOND ? 1 : 2);
}

bool decimal_parse(const char *text, double *value)
{
    struct amount amount;
    if (!read_amount(&text, &amount) || *text)
        return false;
    *value = (double)amount.whole + (double)amount.billionths / (double)SECOND;
    return true;
}

bool size_parse(const char *text, uint64_t *size)
{
    struct amount amount;
    if (!read_amount(&text, &amount))
        return false;
    uint64_t worth = 1;
    const char *letter = *text ? strchr(SIZE_LETTERS, toupper((unsigned char)*text)) : NULL;
    if (letter) {
        worth <<= 10 * (letter - SIZE_LETTERS + 1);
        text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
    }
    uint64_t total = 0;
    if ((*text && strcasecmp(text, "B") != 0) || !add_scaled(&total, amount, worth))
        return false;
    *size = total;
    return true;
}
