#include "yaml_reader.h"

#include "../lookup.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#define MAX_TAG_DIRECTIVES 1000

struct parse {
    struct reader *reader;
    const char *file, *text;
    size_t length;
    yaml_parser_t parser;
    yaml_event_t event;
    struct lookup anchors;
    unsigned deepest; /* within the node being read */
};

/* A finished node, and what each alias of it adds to the document. */
struct anchor {
    const struct doc *doc;
    size_t values, bytes;
    unsigned height;
};

static struct origin origin_of(const struct parse *parse, yaml_mark_t mark)
{
    return (struct origin){parse->file, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1};
}

static struct origin here(const struct parse *parse)
{
    return origin_of(parse, parse->event.start_mark);
}

/* libyaml gives only a byte offset for bytes that it cannot decode. */
static int encoding_error(const struct parse *parse)
{
    struct origin origin = {parse->file, 1, 1};
    for (size_t i = 0; i < MIN(parse->parser.problem_offset, parse->length); i++) {
        origin.line += parse->text[i] == '\n';
        origin.column = parse->text[i] == '\n' ? 1 : origin.column + 1;
    }
    return error_at(parse->reader->error, origin, "%s; save the file as UTF-8 text",
                    parse->parser.problem);
}

static const char *find_line(const struct parse *parse, yaml_mark_t mark, size_t *length)
{
    const char *line = parse->text, *end = line + parse->length, *next;
    for (size_t i = 0; (next = memchr(line, '\n', (size_t)(end - line))) && i < mark.line; i++)
        line = next + 1;
    *length = (size_t)((next ? next : end) - line);
    return line;
}

static const char *syntax_hint(const struct parse *parse)
{
    size_t length, earlier_length, column = parse->parser.problem_mark.column;
    const char *line = find_line(parse, parse->parser.problem_mark, &length);
    const char *earlier = find_line(parse, parse->parser.context_mark, &earlier_length);
    const char *problem = parse->parser.problem;
    const char *context = parse->parser.context ? parse->parser.context : "";
    if ((column < length && line[column] == '\t') || strstr(problem, "tab character"))
        return "; YAML indents with spaces, never a tab";
    if (strstr(context, "flow") && memmem(line, length, "${", 2))
        return "; inside [ ] or { }, a variable needs quotes: \"${NAME}\"";
    if (memmem(line, length, "\xc2\xa0", 2) || memmem(earlier, earlier_length, "\xc2\xa0", 2) ||
        memmem(parse->text, (size_t)(line - parse->text), ":\xc2\xa0", 3))
        return "; there is a no-break space, which YAML does not take for a space";
    if (memmem(line, length, "```", 3))
        return "; remove the Markdown fence";
    if (strstr(problem, "mapping values"))
        return "; a value that contains \": \" needs quotes, and the keys of a map must line up";
    if (strstr(problem, "escape") || strstr(problem, "hexdecimal"))
        return "; use single quotes to keep a backslash";
    if (strstr(context, "quoted scalar"))
        return "; a quote is not closed";
    if (strstr(context, "block"))
        return "; check the indentation, and that quotes surround the whole value";
    return strstr(problem, "cannot start") ? "; put the value in quotes" : "";
}

static int syntax_error(const struct parse *parse)
{
    const yaml_parser_t *parser = &parse->parser;
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return error_no_memory(parse->reader->error);
    if (parser->error == YAML_READER_ERROR)
        return encoding_error(parse);
    char context[128] = "";
    if (parser->context)
        snprintf(context, sizeof context, " (%s from line %zu)", parser->context,
                 parser->context_mark.line + 1);
    return error_at(parse->reader->error, origin_of(parse, parser->problem_mark), "%s%s%s",
                    parser->problem, context, syntax_hint(parse));
}

static int advance(struct parse *parse)
{
    yaml_event_delete(&parse->event);
    return yaml_parser_parse(&parse->parser, &parse->event) ? 0 : syntax_error(parse);
}

/* Counts what a node stands for, so that whoever walks the document needs no limit of their own. */
static int charge(struct parse *parse, size_t values, size_t bytes, unsigned depth)
{
    struct reader *reader = parse->reader;
    reader->expanded_values += values;
    reader->expanded_bytes += bytes;
    parse->deepest = MAX(parse->deepest, depth);
    if (depth > YAML_MAX_DEPTH)
        return error_at(reader->error, here(parse), "nested more than %d deep", YAML_MAX_DEPTH);
    if (++reader->values > YAML_MAX_VALUES)
        return error_at(reader->error, here(parse), "more than %d values", YAML_MAX_VALUES);
    if (reader->expanded_values > YAML_MAX_EXPANDED_VALUES ||
        reader->expanded_bytes > YAML_MAX_EXPANDED_BYTES)
        return error_at(reader->error, here(parse),
                        "aliases expand to more than %d values or %zu MiB",
                        YAML_MAX_EXPANDED_VALUES, YAML_MAX_EXPANDED_BYTES >> 20);
    return 0;
}

/* A second place for a node. Its items are shared. */
static struct doc *twin(struct parse *parse, const struct doc *doc)
{
    struct doc *copy = arena_copy(parse->reader->arena, doc, sizeof *doc);
    if (copy)
        copy->next = NULL;
    return copy;
}

static struct lookup_entry *find_anchor(struct parse *parse, const yaml_char_t *name)
{
    char *copy = arena_string(parse->reader->arena, (const char *)name);
    return copy ? lookup_enter(&parse->anchors, parse->reader->arena, copy, strlen(copy)) : NULL;
}

static int read_alias(struct parse *parse, unsigned depth, struct doc **doc)
{
    const struct lookup_entry *entry = find_anchor(parse, parse->event.data.alias.anchor);
    if (!entry)
        return error_no_memory(parse->reader->error);
    const struct anchor *anchor = entry->value;
    if (!anchor)
        return error_at(parse->reader->error, here(parse),
                        "no anchor &%.60s ends before this alias; quote a value that starts with *",
                        (const char *)entry->key);
    if (!(*doc = twin(parse, anchor->doc)))
        return error_no_memory(parse->reader->error);
    return charge(parse, anchor->values, anchor->bytes, depth + anchor->height);
}

bool yaml_means_null(const char *text)
{
    return !*text || !strcmp(text, "~") || !strcasecmp(text, "null");
}

static int read_text(struct parse *parse, const char **text)
{
    const char *value = (const char *)parse->event.data.scalar.value;
    size_t length = parse->event.data.scalar.length;
    if (strlen(value) != length)
        return error_at(parse->reader->error, here(parse), "a value cannot hold a NUL character");
    parse->reader->expanded_bytes += length;
    *text = arena_text(parse->reader->arena, value, length);
    return *text ? 0 : error_no_memory(parse->reader->error);
}

static int read_node(struct parse *parse, unsigned depth, struct doc **doc);

static int read_list(struct parse *parse, unsigned depth, struct doc *list)
{
    int result;
    while (!(result = advance(parse)) && parse->event.type != YAML_SEQUENCE_END_EVENT) {
        struct doc *item = NULL;
        if ((result = read_node(parse, depth + 1, &item)))
            break;
        doc_add(list, NULL, item);
    }
    return result;
}

/* Adds the keys of `source` that the map does not have yet. */
static int merge_map(struct parse *parse, struct doc *map, struct lookup *keys,
                     const struct doc *source)
{
    struct reader *reader = parse->reader;
    if (source->kind != DOC_MAP)
        return error_at(reader->error, source->origin, "<< takes a map or a list of maps");
    DOC_EACH(item, source) {
        struct lookup_entry *entry =
            lookup_enter(keys, reader->arena, item->key, strlen(item->key));
        if (entry && entry->value)
            continue;
        if (!entry || !(entry->value = doc_add(map, item->key, twin(parse, item))))
            return error_no_memory(reader->error);
        int result = charge(parse, 0, 0, 0);
        if (result)
            return result;
    }
    return 0;
}

static int merge(struct parse *parse, struct doc *map, struct lookup *keys, const struct doc *from)
{
    if (from->kind != DOC_LIST)
        return merge_map(parse, map, keys, from);
    int result = 0;
    for (const struct doc *source = from->first; source && !result; source = source->next)
        result = merge_map(parse, map, keys, source);
    return result;
}

static int read_pair(struct parse *parse, unsigned depth, struct lookup *keys, struct doc **value)
{
    struct reader *reader = parse->reader;
    struct origin origin = here(parse);
    const char *key = "";
    if (parse->event.type != YAML_SCALAR_EVENT)
        return error_at(reader->error, origin,
                        "a key must be text; quote a value that starts with { or [");
    int result = read_text(parse, &key);
    if (result)
        return result;
    struct lookup_entry *entry = lookup_enter(keys, reader->arena, key, strlen(key));
    if (!entry)
        return error_no_memory(reader->error);
    if (entry->value)
        return error_at(reader->error, origin,
                        "the key \"%.60s\" is repeated; the first is on line %u", key,
                        ((const struct doc *)entry->value)->key_line);
    if ((result = advance(parse)) || (result = read_node(parse, depth + 1, value)))
        return result;
    (*value)->key = key;
    (*value)->key_line = origin.line;
    (*value)->key_column = origin.column;
    entry->value = *value;
    return 0;
}

static int read_map(struct parse *parse, unsigned depth, struct doc *map)
{
    CLEANUP(lookup_free) struct lookup keys = {0};
    const struct doc *merged = NULL;
    int result;
    while (!(result = advance(parse)) && parse->event.type != YAML_MAPPING_END_EVENT) {
        struct doc *value = NULL;
        if ((result = read_pair(parse, depth, &keys, &value)) || !value)
            break;
        if (!strcmp(value->key, "<<"))
            merged = value;
        else
            doc_add(map, value->key, value);
    }
    return !result && merged ? merge(parse, map, &keys, merged) : result;
}

static int read_content(struct parse *parse, unsigned depth, struct doc *doc)
{
    int result = charge(parse, 1, 0, depth);
    if (result)
        return result;
    if (doc->kind != DOC_SCALAR)
        return (doc->kind == DOC_MAP ? read_map : read_list)(parse, depth, doc);
    result = read_text(parse, &doc->text);
    doc->null = !result && parse->event.data.scalar.plain_implicit && yaml_means_null(doc->text);
    return result;
}

static int read_anchored(struct parse *parse, unsigned depth, const yaml_char_t *name,
                         struct doc *doc)
{
    struct reader *reader = parse->reader;
    struct lookup_entry *entry = find_anchor(parse, name);
    struct anchor *anchor = arena_allocate(reader->arena, sizeof *anchor);
    if (!entry || !anchor)
        return error_no_memory(reader->error);
    size_t values = reader->expanded_values, bytes = reader->expanded_bytes;
    unsigned deepest = parse->deepest;
    parse->deepest = depth;
    int result = read_content(parse, depth, doc);
    *anchor = (struct anchor){doc, reader->expanded_values - values, reader->expanded_bytes - bytes,
                              parse->deepest - depth};
    parse->deepest = MAX(parse->deepest, deepest);
    entry->value = anchor; /* only now, so that no node can contain itself */
    return result;
}

/* Starts on the node's first event and ends on its last. */
static int read_node(struct parse *parse, unsigned depth, struct doc **doc)
{
    const yaml_event_t *event = &parse->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(parse, depth, doc);
    enum doc_kind kind = DOC_SCALAR;
    const yaml_char_t *anchor = event->data.scalar.anchor, *tag = event->data.scalar.tag;
    /* The three kinds of event begin with the same two members. */
    if (event->type != YAML_SCALAR_EVENT)
        kind = event->type == YAML_MAPPING_START_EVENT ? DOC_MAP : DOC_LIST;
    if (!(*doc = doc_new(parse->reader->arena, kind, here(parse))))
        return error_no_memory(parse->reader->error);
    if (tag && !text_starts_with((const char *)tag, "tag:yaml.org,2002:"))
        return error_at(parse->reader->error, here(parse),
                        "tags are not supported; quote a value that starts with !");
    return anchor ? read_anchored(parse, depth, anchor, *doc) : read_content(parse, depth, *doc);
}

/* A stray `---` makes an empty document, which does no harm. */
static int read_stream(struct parse *parse, struct doc **root)
{
    int result;
    while (!(result = advance(parse)) && parse->event.type != YAML_STREAM_END_EVENT) {
        if (parse->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        struct origin start = here(parse);
        struct doc *doc = NULL;
        if ((result = advance(parse)) || (result = read_node(parse, 1, &doc)) || !doc)
            break;
        if (!doc->null && !(*root)->null)
            return error_at(parse->reader->error, start,
                            "a second YAML document starts here; a file may have only one");
        if (!doc->null)
            *root = doc;
    }
    return result;
}

/* libyaml takes time by the square of their number, before it yields any event. */
static bool has_many_tag_directives(const char *text, size_t length)
{
    size_t count = 0;
    for (const char *at = text, *end = text + length; (at = memchr(at, '%', (size_t)(end - at)));
         at++)
        count += (end - at >= 4 && !memcmp(at, "%TAG", 4)) ||
                 (end - at >= 7 && !memcmp(at, "%\0T\0A\0G", 7));
    return count > MAX_TAG_DIRECTIVES;
}

int yaml_read_text(struct reader *reader, const char *file, const char *text, size_t length,
                   struct doc **root)
{
    struct parse parse = {.reader = reader, .file = file, .text = text, .length = length};
    if (has_many_tag_directives(text, length))
        return error_at(reader->error, (struct origin){file, 1, 1}, "more than %d %%TAG directives",
                        MAX_TAG_DIRECTIVES);
    *root = doc_scalar(reader->arena, "", (struct origin){file, 1, 1});
    if (!*root || !yaml_parser_initialize(&parse.parser))
        return error_no_memory(reader->error);
    (*root)->null = true;
    yaml_parser_set_input_string(&parse.parser, (const unsigned char *)text, length);
    int result = read_stream(&parse, root);
    yaml_event_delete(&parse.event);
    yaml_parser_delete(&parse.parser);
    lookup_free(&parse.anchors);
    return result;
}

int yaml_read_file(struct reader *reader, const char *path, struct origin asked, struct doc **root)
{
    CLEANUP(buffer_free) struct buffer bytes = {0};
    int result = reader_bytes(reader, path, asked, &bytes);
    return result ? result : yaml_read_text(reader, path, buffer_text(&bytes), bytes.length, root);
}
