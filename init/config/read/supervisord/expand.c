#include "supervisord.h"

#include "../../expand.h"
#include "base/quote.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_WIDTH 1000

/* One %(name)-08.3s. */
struct conversion {
    const char *name;
    bool left, zeros;
    char sign;
    long width, precision; /* the precision is -1 unless given */
    char letter;
};

const char *expand_here(struct builder *builder, const char *file)
{
    const char *base = file[0] == '/' ? "" : builder->reader->host->directory;
    const char *path = build_format(builder, "%s/%s", base, file);
    struct buffer folder = {0};
    marks_forbid(builder, path, "the file's path", (struct origin){file, 1, 1});
    for (const char *end; (end = strchr(path, '/')); path = end + 1) {
        size_t length = (size_t)(end - path);
        if (text_starts_with(path, "../")) {
            const char *slash = strrchr(buffer_text(&folder), '/');
            folder.length = slash ? (size_t)(slash - folder.data) : 0;
        } else if (length && !text_starts_with(path, "./")) {
            buffer_char(&folder, '/');
            buffer_append(&folder, path, length);
        }
    }
    if (!folder.length)
        buffer_char(&folder, '/');
    return build_take(builder, &folder);
}

bool has_marks(const struct builder *builder, const char *text)
{
    return builder->reader->printing && text && strchr(text, MARK_OPEN);
}

const char *marks_skip_first(const char *text)
{
    const char *close = *text == MARK_OPEN ? strchr(text, MARK_CLOSE) : NULL;
    return close ? close + 1 : NULL;
}

void marks_forbid(struct builder *builder, const char *text, const char *what, struct origin origin)
{
    if (builder->reader->printing && strpbrk(text, (char[]){MARK_OPEN, MARK_CLOSE, 0}))
        build_fail(builder, origin, "%s holds a control character", what);
}

static const char *look_up_variable(const struct scope *scope, const char *name,
                                    const struct doc *source)
{
    struct builder *builder = &scope->translation->builder;
    const struct doc *own = build_find(builder, scope->environment, name);
    own = own ? own : build_find(builder, scope->translation->global_environment, name);
    /* A native command sees its worker's env, so there PATH=/opt:${PATH} would apply twice. */
    if (own && !(has_marks(builder, own->text) && text_equal(source->key, "command")))
        return own->text;
    if (!builder->reader->printing)
        return reader_variable(builder->reader->host, name, strlen(name));
    bool is_native_name = *name && !name[expand_name_length(name)];
    if (is_native_name && !(own && strpbrk(own->text, WORD_BLANKS "\"'\\")))
        return build_format(builder, "%c%s%c", MARK_OPEN, name, MARK_CLOSE);
    if (own)
        build_warn(builder, source->origin,
                   "not carried over: the variables within %%(ENV_%s)s now see the program's own "
                   "environment",
                   name);
    return own ? own->text : NULL;
}

static const char *look_up_text(const struct scope *scope, const char *name,
                                const struct doc *source)
{
    struct builder *builder = &scope->translation->builder;
    if (text_starts_with(name, "ENV_"))
        return look_up_variable(scope, name + strlen("ENV_"), source);
    if (text_equal(name, "here"))
        return expand_here(builder, source->origin.file);
    if (text_equal(name, "host_node_name"))
        return builder->reader->host->hostname;
    if (text_equal(name, "program_name"))
        return scope->program_name;
    return text_equal(name, "group_name") ? scope->group_name : NULL;
}

static const int64_t *look_up_number(const struct scope *scope, const char *name)
{
    if (scope->numbered && text_equal(name, "process_num"))
        return &scope->process_num;
    return scope->numbered && text_equal(name, "numprocs") ? &scope->numprocs : NULL;
}

static long read_digits(const char **at)
{
    long number = 0;
    for (; isdigit((unsigned char)**at); (*at)++)
        number = MIN(number * 10 + (**at - '0'), MAX_WIDTH + 1);
    return number;
}

/* `at` is just past the %. Returns what follows the conversion, or NULL if there is none. */
static const char *read_conversion(struct builder *builder, const char *at, struct conversion *out)
{
    const char *close = *at == '(' ? strchr(at, ')') : NULL;
    if (!close)
        return NULL;
    *out = (struct conversion){.name = build_copy(builder, at + 1, (size_t)(close - at - 1))};
    for (at = close + 1; *at && strchr("-0+ ", *at); at++) {
        out->left |= *at == '-';
        out->zeros |= *at == '0';
        if (*at == '+' || (*at == ' ' && !out->sign))
            out->sign = *at;
    }
    out->width = read_digits(&at);
    out->precision = -1;
    if (*at == '.') {
        at++;
        out->precision = read_digits(&at);
    }
    at += *at && strchr("hlL", *at);
    out->letter = *at;
    bool valid = *at && strchr("sdiuxXo", *at) && MAX(out->width, out->precision) <= MAX_WIDTH;
    return valid ? at + 1 : NULL;
}

static void format_text(struct buffer *out, const struct conversion *how, const char *text)
{
    buffer_format(out, "%*.*s", (int)(how->left ? -how->width : how->width), (int)how->precision,
                  text);
}

static void format_number(struct buffer *out, const struct conversion *how, int64_t number)
{
    char storage[32];
    struct buffer text = BUFFER_OVER(storage);
    if (how->letter == 's') {
        buffer_format(&text, "%" PRId64, number);
        format_text(out, how, buffer_text(&text));
        return;
    }
    buffer_format(&text, "%%%s%s%.1s*.*ll%c", how->left ? "-" : "", how->zeros ? "0" : "",
                  &how->sign, strchr("xXo", how->letter) ? how->letter : 'd');
    buffer_format(out, buffer_text(&text), (int)how->width, (int)how->precision, (long long)number);
}

static void refuse_conversion(struct builder *builder, const struct conversion *how,
                              const struct doc *source, bool is_known)
{
    /* In a value that is expanded twice, the name may have come out of a variable. */
    const char *name = strstr(source->text, how->name) ? how->name : "...";
    if (is_known)
        build_fail(builder, source->origin, "%s: %s is text, so write %%(%s)s", source->key, name,
                   name);
    else if (text_starts_with(name, "ENV_"))
        build_fail(builder, source->origin, "%s: the variable %s is not set", source->key,
                   name + strlen("ENV_"));
    else
        build_fail(builder, source->origin, "%s: there is no %%(%s) to expand here", source->key,
                   name);
}

static void convert(const struct scope *scope, const struct conversion *how,
                    const struct doc *source, struct buffer *out)
{
    struct builder *builder = &scope->translation->builder;
    const int64_t *number = look_up_number(scope, how->name);
    const char *text = number ? NULL : look_up_text(scope, how->name, source);
    if (scope->settles && has_marks(builder, text))
        text = marks_resolve(builder, text) ?: text;
    if (number) {
        format_number(out, how, *number);
    } else if (!text || how->letter != 's') {
        refuse_conversion(builder, how, source, text);
    } else if (has_marks(builder, text)) {
        if (how->width || how->precision >= 0)
            build_warn(builder, source->origin, "not carried over: the width of %%(%s)", how->name);
        buffer_string(out, text);
    } else {
        format_text(out, how, text);
    }
}

const char *expand_text(const struct scope *scope, const char *text, const struct doc *source)
{
    struct builder *builder = &scope->translation->builder;
    struct buffer out = {0};
    marks_forbid(builder, source->text, source->key, source->origin);
    build_charge(builder, strlen(text), source->origin);
    while (text && *text && !builder->status) {
        struct conversion conversion;
        size_t plain = strcspn(text, "%");
        if (plain || text[1] == '%') {
            buffer_append(&out, text, MAX(plain, 1));
            text += plain ? plain : 2;
        } else if ((text = read_conversion(builder, text + 1, &conversion))) {
            convert(scope, &conversion, source, &out);
        } else {
            build_fail(builder, source->origin,
                       "%s: a %% must start %%(NAME)s; write %%%% for a percent sign", source->key);
        }
        if (out.length > MAX_VALUE_BYTES)
            build_fail(builder, source->origin, "%s is longer than %zu KiB", source->key,
                       MAX_VALUE_BYTES >> 10);
    }
    return build_take(builder, &out);
}

/* Takes "TEXT<mark>NAME<mark>" off `*rest`. Returns the length of TEXT; NAME may be empty. */
static size_t next_mark(const char **rest, const char **name, size_t *length)
{
    const char *start = *rest, *open = strchrnul(start, MARK_OPEN);
    const char *close = strchrnul(open, MARK_CLOSE);
    *name = open + (*open != '\0');
    *length = (size_t)(close - *name);
    *rest = close + (*close != '\0');
    return (size_t)(open - start);
}

const char *marks_resolve(struct builder *builder, const char *text)
{
    struct buffer out = {0};
    while (*text && out.length <= MAX_VALUE_BYTES) {
        const char *start = text, *name;
        size_t length;
        buffer_append(&out, start, next_mark(&text, &name, &length));
        const char *value = length ? reader_variable(builder->reader->host, name, length) : "";
        if (!value) {
            buffer_free(&out);
            return NULL;
        }
        buffer_string(&out, value);
    }
    return build_take(builder, &out);
}

const char *marks_to_native(struct builder *builder, const char *text, struct origin origin)
{
    struct buffer out = {0};
    if (!has_marks(builder, text)) {
        if (!strchr(text, '$'))
            return text;
        quote_variables(&out, text, strlen(text));
        return build_take(builder, &out);
    }
    while (*text) {
        const char *start = text, *name;
        size_t length, plain = next_mark(&text, &name, &length);
        quote_variables(&out, start, plain);
        if (length && plain && start[plain - 1] == '$')
            build_warn(builder, origin, "not carried over: a $ right before %%(ENV_%.*s)s",
                       (int)length, name);
        if (length)
            buffer_format(&out, "${%.*s}", (int)length, name);
    }
    return build_take(builder, &out);
}
