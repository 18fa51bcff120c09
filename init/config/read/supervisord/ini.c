#include "ini.h"

#include <ctype.h>
#include <string.h>

struct parser {
    struct builder *builder;
    struct doc *sections, *section;
    struct doc *key; /* the one whose value may go on */
    struct buffer value;
    uint32_t key_column;
    size_t blank_lines; /* part of the value, if more of it follows */
};

/* Quotes protect nothing. Returns whether there was a comment. */
static bool cut_comment(char *line)
{
    for (char *at = line; (at = strpbrk(at, ";#")); at++) {
        if (at == line || isspace((unsigned char)at[-1])) {
            *at = '\0';
            return true;
        }
    }
    return false;
}

static void end_value(struct parser *parser)
{
    if (parser->key)
        parser->key->text = build_take(parser->builder, &parser->value);
    parser->key = NULL;
}

static void read_key(struct parser *parser, char *line, struct origin origin)
{
    char *separator = strpbrk(line, "=:");
    if (!parser->section) {
        build_fail(parser->builder, origin, "expected a section such as [program:NAME] first");
        return;
    }
    if (!separator || separator == line) {
        build_fail(parser->builder, origin,
                   "expected KEY=VALUE or [SECTION]; a line that continues a value must be "
                   "indented");
        return;
    }
    *separator = '\0';
    for (char *at = line; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const char *value = trim_blanks(separator + 1);
    struct doc *key =
        build_entry(parser->builder, parser->section, trim_blanks(line), DOC_SCALAR, origin);
    key->origin = origin;
    key->origin.column += (uint32_t)(value - line);
    key->key_line = origin.line;
    key->key_column = origin.column;
    buffer_string(&parser->value, value);
    parser->key = key;
}

static void read_line(struct parser *parser, char *whole, struct origin origin)
{
    bool had_comment = cut_comment(whole);
    char *line = trim_blanks(whole);
    origin.column = (uint32_t)(line - whole) + 1;
    if (!*line) {
        parser->blank_lines += !had_comment;
        return;
    }
    if (parser->key && origin.column > parser->key_column) {
        buffer_repeat(&parser->value, '\n', parser->blank_lines + 1);
        buffer_string(&parser->value, line);
    } else {
        end_value(parser);
        parser->key_column = origin.column;
        char *close = strrchr(line, ']');
        if (line[0] == '[' && close && close > line + 1) {
            *close = '\0';
            parser->section =
                build_entry(parser->builder, parser->sections, line + 1, DOC_MAP, origin);
        } else {
            read_key(parser, line, origin);
        }
    }
    parser->blank_lines = 0;
}

void ini_parse(struct builder *builder, struct doc *sections, const char *file, char *text)
{
    struct parser parser = {.builder = builder, .sections = sections};
    struct origin origin = {.file = file};
    while (text && !builder->status) {
        origin.line++;
        read_line(&parser, strsep(&text, "\n"), origin);
    }
    end_value(&parser);
}
