/* Cron lines, their @ shorthands, and `every DURATION`. */
#include "binder.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\n"

enum {
    MINUTE,
    HOUR,
    DAY,
    MONTH,
    WEEKDAY,
    FIELD_COUNT
};

static const struct field {
    const char *name;
    unsigned lowest, highest;
    const char *names; /* from `lowest` on, each ended by a space */
} FIELDS[FIELD_COUNT] = {
    [MINUTE] = {"minute", 0, 59, ""},
    [HOUR] = {"hour", 0, 23, ""},
    [DAY] = {"day of the month", 1, 31, ""},
    [MONTH] = {"month", 1, 12,
               "january february march april may june july august september october november "
               "december "},
    [WEEKDAY] = {"day of the week", 0, 7,
                 "sunday monday tuesday wednesday thursday friday saturday "},
};

static const struct {
    const char *name, *line;
} SHORTHANDS[] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

static bool read_number(const char **text, unsigned *value)
{
    const char *start = *text;
    for (*value = 0; isdigit((unsigned char)**text) && *value < 1000; ++*text)
        *value = *value * 10 + (unsigned)(**text - '0');
    return *text != start;
}

/* A number, or the first three or more letters of a name. */
static bool read_value(const char **text, const struct field *field, unsigned *value)
{
    if (read_number(text, value))
        return *value >= field->lowest && *value <= field->highest;
    size_t length = 0;
    while (isalpha((unsigned char)(*text)[length]))
        length++;
    *value = field->lowest;
    for (const char *name = field->names; length >= 3 && *name; name = strchr(name, ' ') + 1) {
        if (!strncasecmp(name, *text, length)) {
            *text += length;
            return true;
        }
        ++*value;
    }
    return false;
}

static bool skip(const char **text, char character)
{
    bool found = **text == character;
    *text += found;
    return found;
}

static bool read_range(const char **text, const struct field *field, uint64_t *bits)
{
    unsigned first = field->lowest, last = field->highest, step = 1;
    if (!skip(text, '*')) {
        if (!read_value(text, field, &first))
            return false;
        if (!skip(text, '-'))
            last = **text == '/' ? last : first;
        else if (!read_value(text, field, &last))
            return false;
        if (field == &FIELDS[WEEKDAY] && first && !last)
            last = 7; /* mon-sun */
    }
    if (skip(text, '/') && (!read_number(text, &step) || !step || step > field->highest + 1))
        return false;
    for (unsigned value = first; value <= last; value += step)
        *bits |= UINT64_C(1) << value;
    return first <= last;
}

static bool read_field(const char **text, const struct field *field, uint64_t *bits)
{
    do {
        if (!read_range(text, field, bits))
            return false;
    } while (skip(text, ','));
    return strchr(BLANKS, **text);
}

static bool ever_comes(const struct cron_spec *cron)
{
    static const uint8_t longest[] = {0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    /* With neither a star, a day of the week is enough by itself. */
    bool comes = !cron->any_day && !cron->any_weekday;
    for (unsigned month = 1; month < COUNT_OF(longest); month++)
        comes |= cron->months >> month & 1 && cron->days & ((UINT64_C(2) << longest[month]) - 1);
    return comes;
}

static size_t count_words(const char *text)
{
    size_t count = 0;
    for (; *(text += strspn(text, BLANKS)); text += strcspn(text, BLANKS))
        count++;
    return count;
}

static bool bind_cron(struct binder *binder, const struct key *key, const struct doc *doc,
                      const char *text, struct cron_spec *cron)
{
    uint64_t bits[FIELD_COUNT] = {0};
    bool star[FIELD_COUNT];
    if (count_words(text) != FIELD_COUNT)
        return binder_expected(binder, key, doc,
                               "five cron fields such as \"30 4 * * mon\", a shorthand such as "
                               "\"@daily\", or \"every 5m\"");
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        text += strspn(text, BLANKS);
        star[i] = *text == '*';
        if (!read_field(&text, &FIELDS[i], &bits[i]))
            return binder_expected(binder, key, doc,
                                   "field %zu, the %s, to have values, rising ranges or steps "
                                   "within %u-%u",
                                   i + 1, FIELDS[i].name, FIELDS[i].lowest, FIELDS[i].highest);
    }
    cron->minutes = bits[MINUTE];
    cron->hours = (uint32_t)bits[HOUR];
    cron->days = (uint32_t)bits[DAY];
    cron->months = (uint16_t)bits[MONTH];
    cron->weekdays = (uint8_t)((bits[WEEKDAY] | bits[WEEKDAY] >> 7) & 0x7f);
    cron->any_minute = star[MINUTE];
    cron->any_hour = star[HOUR];
    cron->any_day = star[DAY];
    cron->any_weekday = star[WEEKDAY];
    return ever_comes(cron) || binder_expected(binder, key, doc, "a date that exists");
}

bool bind_schedule(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct schedule_spec *schedule = field;
    const char *text = binder_text(binder, key, doc);
    if (!text || !(schedule->written = binder_keep_string(binder, doc_written(doc))))
        return false;
    const char *word = text + (*text == '@');
    if (!strncasecmp(word, "every ", 6))
        return (duration_parse(word + 6 + strspn(word + 6, " "), &schedule->every) &&
                schedule->every >= MILLISECOND) ||
               binder_expected(binder, key, doc, "\"every\" and 1ms or more, such as \"every 5m\"");
    for (size_t i = 0; i < COUNT_OF(SHORTHANDS); i++)
        if (!strcasecmp(text, SHORTHANDS[i].name))
            text = SHORTHANDS[i].line;
    return bind_cron(binder, key, doc, text, &schedule->cron);
}
