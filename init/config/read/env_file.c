/* The dotenv format. Nothing in it is expanded, so a password may hold any character. */
#include "reader.h"

#include "../lookup.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t"
#define MAX_LINES 100000

struct cursor {
    char *at, *line_start;
    struct origin origin;
};

static char take(struct cursor *cursor)
{
    char character = *cursor->at++;
    if (character == '\n') {
        cursor->origin.line++;
        cursor->line_start = cursor->at;
    }
    return character;
}

static struct origin here(const struct cursor *cursor)
{
    struct origin origin = cursor->origin;
    origin.column = (uint32_t)(cursor->at - cursor->line_start) + 1;
    return origin;
}

static void skip_blanks(struct cursor *cursor)
{
    cursor->at += strspn(cursor->at, BLANKS);
}

static int read_quoted(struct reader *reader, struct cursor *cursor, struct buffer *value)
{
    static const char escapes[] = "nrt\"\\$", meanings[] = "\n\r\t\"\\$";
    struct origin start = here(cursor);
    char quote = take(cursor);
    while (*cursor->at != quote) {
        if (!*cursor->at)
            return error_at(reader->error, start, "this quote is not closed");
        char character = take(cursor);
        const char *escape = *cursor->at ? strchr(escapes, *cursor->at) : NULL;
        if (quote == '"' && character == '\\' && escape) {
            character = meanings[escape - escapes];
            take(cursor);
        }
        buffer_char(value, character);
    }
    take(cursor);
    skip_blanks(cursor);
    if (!strchr("#\n", *cursor->at))
        return error_at(reader->error, here(cursor), "text follows the closing quote");
    return 0;
}

/* A # starts a comment only after a blank, so `COLOUR=#fff` keeps its value. */
static void read_bare(struct cursor *cursor, struct buffer *value)
{
    const char *start = cursor->at, *end = start;
    for (; !strchr("\n", *cursor->at); cursor->at++) {
        if (*cursor->at == '#' && isblank((unsigned char)cursor->at[-1]))
            break;
        if (!isblank((unsigned char)*cursor->at))
            end = cursor->at + 1;
    }
    buffer_append(value, start, (size_t)(end - start));
}

static int read_assignment(struct reader *reader, struct cursor *cursor, struct lookup *names,
                           struct doc *map)
{
    if (!strncmp(cursor->at, "export", 6) && isblank((unsigned char)cursor->at[6]))
        cursor->at += 6 + strspn(cursor->at + 6, BLANKS);
    struct origin origin = here(cursor);
    char *name = cursor->at;
    while (isalnum((unsigned char)*cursor->at) || (*cursor->at && strchr("_.-", *cursor->at)))
        cursor->at++;
    size_t length = (size_t)(cursor->at - name);
    skip_blanks(cursor);
    if (!length || *cursor->at != '=')
        return error_at(reader->error, here(cursor), "expected NAME=VALUE");
    cursor->at++;
    name[length] = '\0';
    skip_blanks(cursor);

    CLEANUP(buffer_free) struct buffer value = {0};
    int result = 0;
    if (*cursor->at == '"' || *cursor->at == '\'')
        result = read_quoted(reader, cursor, &value);
    else
        read_bare(cursor, &value);
    if (result)
        return result;
    struct lookup_entry *entry = lookup_enter(names, reader->arena, name, length);
    struct doc *item = doc_scalar(reader->arena, buffer_text(&value), origin);
    if (!entry || !item || value.failed)
        return error_no_memory(reader->error);
    if (entry->value)
        ((struct doc *)entry->value)->text = item->text;
    else
        entry->value = doc_add(map, name, item);
    return 0;
}

int env_file_read(struct reader *reader, const char *path, struct origin asked, struct doc **map)
{
    CLEANUP(lookup_free) struct lookup names = {0};
    struct cursor cursor = {.origin = {reader->shown_path ? reader->shown_path : path, 1, 1}};
    int result = reader_text(reader, path, asked, &cursor.at);
    if (result)
        return result;
    if (!(*map = doc_new(reader->arena, DOC_MAP, cursor.origin)))
        return error_no_memory(reader->error);
    for (cursor.line_start = cursor.at; *cursor.at;) {
        if (++reader->env_lines > MAX_LINES)
            return error_at(reader->error, here(&cursor),
                            "env files may have at most %d lines in all", MAX_LINES);
        skip_blanks(&cursor);
        if (!strchr("#\n", *cursor.at) && (result = read_assignment(reader, &cursor, &names, *map)))
            return result;
        cursor.at += strcspn(cursor.at, "\n");
        if (*cursor.at)
            take(&cursor);
    }
    return 0;
}
