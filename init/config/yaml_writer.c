#include "yaml_writer.h"

#include "base/quote.h"
#include "base/text.h"
#include "base/utf8.h"
#include "keys.h"
#include "read/yaml_reader.h"

#include <string.h>

#define LINE_WIDTH 100
#define INDENT 2
#define LONGEST_SIMPLE_KEY 1000 /* after 1024 characters, a parser stops looking for the colon */

static bool has_escapes(const char *text)
{
    unsigned code;
    for (size_t size; *text; text += size)
        if (quote_needs_escape(text, &code, &size))
            return true;
    return false;
}

static bool can_be_plain(const char *text, bool in_flow)
{
    if (yaml_means_null(text) || strchr("?:,[]{}#&*!|>'\"%@` ", *text) || !strcmp(text, "-") ||
        !strncmp(text, "- ", 2) || !strcmp(text, "<<") || strchr(": ", text[strlen(text) - 1]))
        return false;
    return !strstr(text, ": ") && !strstr(text, " #") && !(in_flow && strpbrk(text, ",[]{}?: ")) &&
           !has_escapes(text);
}

static void write_text(struct buffer *out, const char *text, bool in_flow)
{
    if (can_be_plain(text, in_flow))
        buffer_string(out, text);
    else if (strpbrk(text, "\"\\") && !strchr(text, '\'') && !has_escapes(text))
        buffer_format(out, "'%s'", text);
    else
        quote_for_yaml(out, text);
}

static bool is_shown(const struct doc *item)
{
    return !item->key || !key_is_ignored(item->key);
}

static void write_flow(struct buffer *out, const struct doc *doc, bool in_flow)
{
    if (doc->kind == DOC_SCALAR) {
        if (doc->null)
            buffer_string(out, doc->text);
        else
            write_text(out, doc->text, in_flow);
        return;
    }
    const char *joint = "";
    buffer_char(out, doc->kind == DOC_MAP ? '{' : '[');
    DOC_EACH(item, doc) {
        if (!is_shown(item))
            continue;
        buffer_string(out, joint);
        if (doc->kind == DOC_MAP) {
            write_text(out, item->key, true);
            buffer_string(out, ": ");
        }
        write_flow(out, item, true);
        joint = ", ";
    }
    buffer_char(out, doc->kind == DOC_MAP ? '}' : ']');
}

/* Writes the value on this line if it is a scalar, is empty, or is flat and fits. */
static bool write_inline(struct buffer *out, const struct doc *doc, size_t room)
{
    size_t start = out->length, shown = 0;
    DOC_EACH(item, doc) {
        if (is_shown(item) && (item->kind != DOC_SCALAR || (item->null && !*item->text)))
            return false;
        shown += is_shown(item);
    }
    if (doc->null && !*doc->text)
        return true;
    buffer_char(out, ' ');
    write_flow(out, doc, false);
    if (shown && out->length - start > room)
        out->length = start;
    return out->length != start;
}

/* A script keeps its lines. */
static bool write_literal(struct buffer *out, const struct doc *doc, size_t indent)
{
    const char *text = doc->text;
    unsigned code;
    if (!text || !strchr(text, '\n') || strchr(" \n", *text) || text_ends_with(text, "\n\n"))
        return false;
    for (size_t at = 0, size; text[at]; at += size)
        if (quote_needs_escape(text + at, &code, &size) && code != '\n')
            return false;
    buffer_string(out, text_ends_with(text, "\n") ? " |\n" : " |-\n");
    while (*text) {
        size_t length = strcspn(text, "\n");
        buffer_repeat(out, ' ', length ? indent : 0);
        buffer_append(out, text, length);
        buffer_char(out, '\n');
        text += length + (text[length] != '\0');
    }
    return true;
}

static void write_key(struct buffer *out, const char *key, size_t indent)
{
    size_t start = out->length;
    write_text(out, key, false);
    if (out->length - start <= LONGEST_SIMPLE_KEY)
        return;
    out->length = start;
    buffer_string(out, "? ");
    write_text(out, key, false);
    buffer_char(out, '\n');
    buffer_repeat(out, ' ', indent);
}

/* With `begun`, the first item goes on the line of the dash that is there already. */
static void write_block(struct buffer *out, const struct doc *doc, size_t indent, bool begun)
{
    DOC_EACH(item, doc) {
        if (!is_shown(item))
            continue;
        buffer_repeat(out, ' ', begun ? 1 : indent);
        begun = false;
        size_t start = out->length;
        if (doc->kind == DOC_MAP)
            write_key(out, item->key, indent);
        buffer_char(out, doc->kind == DOC_MAP ? ':' : '-');
        if (write_literal(out, item, indent + INDENT))
            continue;
        size_t used = indent + out->length - start;
        /* A child reads best with a key to a line, however short it is. */
        bool spread = doc->kind == DOC_LIST && doc_find(item, "name");
        if (write_inline(out, item, spread || used > LINE_WIDTH ? 0 : LINE_WIDTH - used)) {
            buffer_char(out, '\n');
            continue;
        }
        buffer_repeat(out, '\n', doc->kind == DOC_MAP);
        write_block(out, item, indent + INDENT, doc->kind == DOC_LIST);
    }
}

/* Other formats, and file names, may hold any bytes. YAML has no way to write those. */
static int check_encoding(const struct doc *doc, struct error *error)
{
    if (!utf8_is_valid(doc->text) || !utf8_is_valid(doc->key))
        return error_at(error, doc->origin,
                        "this is not UTF-8, so YAML cannot hold it; save the file as UTF-8");
    int result = 0;
    for (const struct doc *item = doc->first; item && !result; item = item->next)
        result = check_encoding(item, error);
    return result;
}

int yaml_write(struct buffer *out, const struct doc *root, struct error *error)
{
    int result = check_encoding(root, error);
    if (!result)
        write_block(out, root, 0, false);
    return result;
}

void yaml_write_comment(struct buffer *out, const char *text)
{
    buffer_string(out, "# ");
    while (*text) {
        unsigned code;
        size_t size = utf8_character_length(text), escaped;
        if (size && !quote_needs_escape(text, &code, &escaped))
            buffer_append(out, text, size);
        else
            buffer_char(out, *text == '\n' || *text == '\t' ? ' ' : '?');
        text += MAX(size, 1);
    }
    buffer_char(out, '\n');
}
