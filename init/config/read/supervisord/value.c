#include "supervisord.h"

#include "base/signals.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Beyond this, a count or a number of seconds only means "for ever". */
#define PRACTICALLY_ENDLESS 1000000000

const struct doc *value_source(const struct scope *scope, const char *key)
{
    const struct builder *builder = &scope->translation->builder;
    const struct doc *source = build_find(builder, scope->section, key);
    if (source || !scope->section)
        return source;
    return build_find(builder, scope->translation->default_section, key);
}

const char *value_written(const struct doc *source)
{
    return source->text && strstr(source->text, "%(ENV_") ? source->text : NULL;
}

struct value value_get(const struct scope *scope, const char *key)
{
    const struct doc *source = value_source(scope, key);
    if (!source)
        return (struct value){NULL, scope->section ? scope->section : scope->translation->sections};
    return (struct value){expand_text(scope, source->text, source), source};
}

static struct value settle(const struct scope *scope, struct value value)
{
    struct builder *builder = &scope->translation->builder;
    const struct doc *source = value.source;
    if (!has_marks(builder, value.text))
        return value;
    struct scope today = *scope;
    today.settles = true;
    const char *text = expand_text(&today, source->text, source);
    value.text = has_marks(builder, text) ? NULL : text;
    build_warn(builder, source->origin, "not carried over: the variable in %s=%s; %s is used",
               source->key, source->text, value.text ? "its present value" : "the default");
    return value;
}

struct value value_settled(const struct scope *scope, const char *key)
{
    return settle(scope, value_get(scope, key));
}

static void refuse(const struct scope *scope, struct value value, const char *wanted)
{
    build_fail(&scope->translation->builder, value.source->origin, "%s must be %s, not '%s'",
               value.source->key, wanted, value.source->text);
}

/* A number followed by `suffix`. One that is too large stays at the largest. */
static bool parse_integer(const char *text, int base, const char *suffix, int64_t *number)
{
    char *end;
    *number = strtoll(text, &end, base);
    if (end == text)
        return false;
    while (isspace((unsigned char)*end))
        end++;
    return strcasecmp(end, suffix) == 0;
}

int64_t value_integer(const struct scope *scope, struct value value, int64_t fallback)
{
    int64_t number;
    if (value.text && parse_integer(value.text, 10, "", &number))
        return MAX(-PRACTICALLY_ENDLESS, MIN(number, PRACTICALLY_ENDLESS));
    if (value.text)
        refuse(scope, value, "a whole number");
    return fallback;
}

static const char *convert_boolean(struct builder *builder, const char *text)
{
    bool truth;
    (void)builder;
    return !text_to_boolean(text, &truth) ? NULL : truth ? "true" : "false";
}

static const char *convert_autorestart(struct builder *builder, const char *text)
{
    const char *boolean = convert_boolean(builder, text);
    if (boolean)
        return boolean[0] == 't' ? "permanent" : "temporary";
    return strcasecmp(text, "unexpected") == 0 ? "transient" : NULL;
}

static const char *convert_count(struct builder *builder, const char *text)
{
    int64_t number;
    if (!parse_integer(text, 10, "", &number))
        return NULL;
    return build_format(builder, "%" PRId64, MAX(0, MIN(number, PRACTICALLY_ENDLESS)));
}

static const char *convert_seconds(struct builder *builder, const char *text)
{
    const char *count = convert_count(builder, text);
    return count ? build_format(builder, "%ss", count) : NULL;
}

static const char *convert_size(struct builder *builder, const char *text)
{
    static const char *const units[] = {"", "KB", "MB", "GB"};
    int64_t number;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (parse_integer(text, 10, units[i], &number))
            return number <= 0 ? "0" : build_format(builder, "%" PRId64 "%s", number, units[i]);
    return NULL;
}

static const char *convert_octal(struct builder *builder, const char *text)
{
    int64_t number;
    if (!parse_integer(text + (strncasecmp(text, "0o", 2) == 0 ? 2 : 0), 8, "", &number))
        return NULL;
    return build_format(builder, "%03o", (unsigned)(number & 0777));
}

static const char *convert_signal(struct builder *builder, const char *text)
{
    int number = signal_parse(text);
    if (!number)
        return NULL;
    struct buffer name = {0};
    signal_format(&name, number);
    return build_take(builder, &name);
}

/* Whether a native key reads this text, with its variables, as supervisord does. */
static bool carries_over(const char *text, enum value_kind type)
{
    const char *rest = marks_skip_first(text);
    if (type == VALUE_BOOLEAN || type == VALUE_SIGNAL)
        return true;
    return rest && type != VALUE_AUTORESTART &&
           (!*rest || (type == VALUE_SIZE && isalpha((unsigned char)*rest)));
}

const char *value_convert(const struct scope *scope, struct value value, enum value_kind type)
{
    static const struct {
        const char *(*convert)(struct builder *builder, const char *text);
        const char *wanted;
    } types[] = {
        [VALUE_BOOLEAN] = {convert_boolean, "true or false"},
        [VALUE_COUNT] = {convert_count, "a whole number"},
        [VALUE_SECONDS] = {convert_seconds, "a whole number of seconds"},
        [VALUE_SIZE] = {convert_size, "a whole number, perhaps with KB, MB or GB"},
        [VALUE_OCTAL] = {convert_octal, "an octal number"},
        [VALUE_SIGNAL] = {convert_signal, "a signal"},
        [VALUE_AUTORESTART] = {convert_autorestart, "true, false or unexpected"},
    };
    struct builder *builder = &scope->translation->builder;
    if (type == VALUE_TEXT || (has_marks(builder, value.text) && carries_over(value.text, type)))
        return value.text;
    if (!(value = settle(scope, value)).text)
        return NULL;
    const char *native = types[type].convert(builder, value.text);
    if (!native)
        refuse(scope, value, types[type].wanted);
    return native;
}

bool value_is_true(const struct scope *scope, const char *key)
{
    const char *native = value_convert(scope, value_settled(scope, key), VALUE_BOOLEAN);
    return native && native[0] == 't';
}

struct doc *value_put(const struct scope *scope, struct doc *parent, const char *key,
                      const char *text, const struct doc *source)
{
    struct builder *builder = &scope->translation->builder;
    const char *native = marks_to_native(builder, text, source->origin);
    struct doc *scalar = build_scalar(builder, parent, key, native, source->origin);
    scalar->written = value_written(source);
    return scalar;
}

static const char *trimmed_copy(struct builder *builder, const char *text, size_t length)
{
    char *copy = build_array(builder, length + 1, 1);
    return copy ? trim_blanks(memcpy(copy, text, length)) : "";
}

struct doc *value_list(const struct scope *scope, struct value value)
{
    struct builder *builder = &scope->translation->builder;
    struct doc *list = build_node(builder, NULL, NULL, DOC_LIST, value.source->origin);
    for (const char *at = value.text && *value.text ? value.text : NULL; at;) {
        size_t length = strcspn(at, ",");
        build_scalar(builder, list, NULL, trimmed_copy(builder, at, length), value.source->origin);
        at = at[length] ? at + length + 1 : NULL;
    }
    return list;
}

const char *value_name(const struct scope *scope, const char *text, const struct doc *source)
{
    struct builder *builder = &scope->translation->builder;
    const char *name = trimmed_copy(builder, text, strlen(text));
    if (!*name || strpbrk(name, " :/\n"))
        build_fail(builder, source->origin,
                   "'%s': a name cannot be empty, or hold a space, a colon or a slash",
                   source->text ? source->text : text);
    return name;
}
