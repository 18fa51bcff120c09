#include "expand.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define MAX_NESTING 16

bool expand_has_variable(const char *text)
{
    for (const char *at = text; (at = strchr(at, '$')); at++)
        if (at[1] == '{' && (at == text || at[-1] != '$'))
            return true;
    return false;
}

size_t expand_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

static int expand_part(const struct expansion *expansion, const char **text, unsigned depth,
                       struct buffer *out);

static int unset(const struct expansion *expansion, const char *name, int length,
                 const char *message, int message_length)
{
    if (message_length > 0)
        error_at(expansion->error, expansion->origin, "the variable %.*s is required: %.*s", length,
                 name, message_length, message);
    else
        error_at(expansion->error, expansion->origin,
                 "the variable %.*s is not set; set it, or give a default: ${%.*s:-VALUE}", length,
                 name, length, name);
    return -ENOENT;
}

/* From just after `${` to just after its `}`. With no `out`, it is only read past. */
static int expand_variable(const struct expansion *expansion, const char **text, unsigned depth,
                           struct buffer *out)
{
    const char *name = *text;
    size_t length = expand_name_length(name);
    bool colon = name[length] == ':';
    char sign = name[length + colon];
    if (!length || !(sign == '-' || sign == '?' || (sign == '}' && !colon)))
        return error_at(expansion->error, expansion->origin,
                        "expected ${NAME}, ${NAME:-default} or ${NAME:?message}; "
                        "write $${ for a literal ${");
    const char *value = out ? expansion->find(expansion->context, name, length) : NULL;
    bool missing = out && (!value || (colon && !*value));
    const char *rest = *text = name + length + colon + (sign != '}');
    int result = expand_part(expansion, text, depth + 1, missing && sign == '-' ? out : NULL);
    if (result)
        return result;
    if (*(*text)++ != '}')
        return error_at(expansion->error, expansion->origin, "a ${ is not closed");
    if (missing && sign != '-')
        return unset(expansion, name, (int)length, rest, (int)(*text - rest - 1));
    if (value && !missing)
        buffer_string(out, value);
    return 0;
}

/* To the end of the text or, within a variable, to its `}`. */
static int expand_part(const struct expansion *expansion, const char **text, unsigned depth,
                       struct buffer *out)
{
    if (depth > MAX_NESTING)
        return error_at(expansion->error, expansion->origin,
                        "variables are nested more than %d deep", MAX_NESTING);
    for (size_t braces = 0; **text && !(depth && !braces && **text == '}');) {
        if (out && out->length > READER_MAX_BYTES)
            return error_at(expansion->error, expansion->origin,
                            "this value expands to more than %zu MiB", READER_MAX_BYTES >> 20);
        if (text_starts_with(*text, "${")) {
            *text += 2;
            int result = expand_variable(expansion, text, depth, out);
            if (result)
                return result;
            continue;
        }
        bool escaped = text_starts_with(*text, "$${");
        size_t length = escaped ? 2 : strcspn(*text, "${}") ?: 1;
        *text += escaped;
        if (out)
            buffer_append(out, *text, length);
        *text += length;
        braces += ((*text)[-1] == '{') - (braces && (*text)[-1] == '}');
    }
    return 0;
}

int expand(const struct expansion *expansion, const char *text, struct buffer *out)
{
    int result = expand_part(expansion, &text, 0, out);
    return !result && out->failed ? error_no_memory(expansion->error) : result;
}

static const char *find_in_host(void *reader, const char *name, size_t length)
{
    return reader_variable(((struct reader *)reader)->host, name, length);
}

int expand_from_host(struct reader *reader, const struct doc *scalar, struct buffer *out)
{
    struct expansion expansion = {find_in_host, reader, scalar->origin, reader->error};
    return expand(&expansion, scalar->text, out);
}
