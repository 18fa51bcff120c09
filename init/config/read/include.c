/* Native files: the top one, and the children that `include` brings into it. */
#include "../expand.h"
#include "../keys.h"
#include "../lookup.h"
#include "base/text.h"
#include "yaml_reader.h"

#include <errno.h>
#include <string.h>

#define MAX_INCLUDE_DEPTH 8
#define WILDCARDS "*?["

struct includer {
    struct reader *reader;
    struct lookup seen;
    struct doc *children;
};

static int include_all(struct includer *includer, const struct doc *patterns, unsigned depth);

/* The list may be an alias, whose items others share, so each is copied. */
static int append_children(struct includer *includer, const struct doc *list)
{
    struct reader *reader = includer->reader;
    if (list->kind != DOC_LIST && !list->null)
        return error_at(reader->error, list->origin, "children: expected a list");
    DOC_EACH(child, list) {
        struct doc *copy = arena_copy(reader->arena, child, sizeof *child);
        if (!doc_add(includer->children, NULL, copy))
            return error_no_memory(reader->error);
        copy->next = NULL;
    }
    return 0;
}

static int include_document(struct includer *includer, const struct doc *root, unsigned depth)
{
    struct error *error = includer->reader->error;
    if (root->kind != DOC_MAP && !root->null)
        return error_at(error, root->origin, "an included file is a map with `children`");
    DOC_EACH(item, root)
        if (!key_is_ignored(item->key) && strcmp(item->key, "children") != 0 &&
            strcmp(item->key, "include") != 0)
            return error_at(error, key_origin(root, item),
                            "an included file takes only `children` and `include`, not \"%.60s\"",
                            item->key);
    const struct doc *children = doc_find(root, "children"), *more = doc_find(root, "include");
    int result = children ? append_children(includer, children) : 0;
    return !result && more ? include_all(includer, more, depth + 1) : result;
}

/* A file counts once, so `*.yaml` may match the file that says it. */
static int mark_seen(struct includer *includer, const char *path, bool *seen)
{
    while (text_starts_with(path, "./"))
        path += 2;
    struct lookup_entry *entry =
        lookup_enter(&includer->seen, includer->reader->arena, path, strlen(path));
    if (!entry)
        return error_no_memory(includer->reader->error);
    *seen = entry->value;
    entry->value = path;
    return 0;
}

static int include_file(struct includer *includer, const struct doc *pattern, const char *path,
                        unsigned depth)
{
    struct reader *reader = includer->reader;
    struct doc *root = NULL;
    bool seen = false;
    int result = mark_seen(includer, path, &seen);
    if (result || seen)
        return result;
    reader->shown_path = expand_has_variable(pattern->text) ? pattern->text : NULL;
    result = yaml_read_file(reader, path, pattern->origin, &root);
    reader->shown_path = NULL;
    return result ? result : include_document(includer, root, depth);
}

/* A wildcard in the name of the including file's folder is no wildcard. */
static int find_matches(struct reader *reader, const struct doc *pattern, const char *text,
                        struct strings *paths)
{
    CLEANUP(buffer_free) struct buffer full = {0};
    const char *file = pattern->origin.file;
    for (const char *at = file, *end = text_base_name(file); *text != '/' && at < end; at++) {
        if (strchr(WILDCARDS "\\", *at))
            buffer_char(&full, '\\');
        buffer_char(&full, *at);
    }
    buffer_string(&full, text);
    int result =
        full.failed ? -ENOMEM : reader->host->glob(buffer_text(&full), reader->arena, paths);
    if (result < 0)
        error_at(reader->error, pattern->origin, "include: cannot search for %s: %s", pattern->text,
                 strerror(-result));
    return MIN(result, 0);
}

static int include_pattern(struct includer *includer, const struct doc *pattern, unsigned depth)
{
    struct reader *reader = includer->reader;
    CLEANUP(buffer_free) struct buffer text = {0};
    if (pattern->kind != DOC_SCALAR)
        return error_at(reader->error, pattern->origin, "include: expected a path or a glob");
    if (++reader->files_read > READER_MAX_FILES)
        return error_at(reader->error, pattern->origin, "include: more than %d globs and files",
                        READER_MAX_FILES);
    int result = expand_from_host(reader, pattern, &text);
    if (result || !text.length)
        return result;
    if (!strpbrk(buffer_text(&text), WILDCARDS)) {
        const char *path = reader_path(reader, pattern->origin.file, buffer_text(&text));
        reader->files_read--; /* reading it counts it */
        return path ? include_file(includer, pattern, path, depth) : error_no_memory(reader->error);
    }
    struct strings paths = {0};
    result = find_matches(reader, pattern, buffer_text(&text), &paths);
    for (uint32_t i = 0; !result && i < paths.count; i++)
        result = include_file(includer, pattern, paths.items[i], depth);
    return result;
}

static int include_all(struct includer *includer, const struct doc *patterns, unsigned depth)
{
    if (depth > MAX_INCLUDE_DEPTH)
        return error_at(includer->reader->error, patterns->origin,
                        "includes are nested more than %d deep", MAX_INCLUDE_DEPTH);
    if (patterns->kind != DOC_LIST)
        return patterns->null ? 0 : include_pattern(includer, patterns, depth);
    int result = 0;
    for (const struct doc *item = patterns->first; item && !result; item = item->next)
        result = include_pattern(includer, item, depth);
    return result;
}

static bool names_variable(const struct doc *doc)
{
    bool found = doc->kind == DOC_SCALAR && expand_has_variable(doc->text);
    DOC_EACH(item, doc)
        found |= names_variable(item);
    return found;
}

/* Makes the paths in an included child right for the top file, where --print shows it. */
static bool rebase_paths(struct reader *reader, struct doc *doc, bool is_path)
{
    const char *top = reader->source->path;
    size_t folder = (size_t)(text_base_name(top) - top);
    if (is_path && doc->kind == DOC_SCALAR && !doc->null && !text_starts_with(doc->text, "${")) {
        const char *file = doc->origin.file;
        doc->text =
            reader_path(reader, strncmp(file, top, folder) ? file : file + folder, doc->text);
        doc->origin.file = top; /* an alias may lead here again */
        return doc->text;
    }
    for (struct doc *item = doc->first; item; item = item->next) {
        bool path =
            item->key ? !strcmp(item->key, "env_file") || !strcmp(item->key, "profile") : is_path;
        if (!text_equal(item->key, "env") && !rebase_paths(reader, item, path))
            return false;
    }
    return true;
}

/* Puts the whole list in place of `children` and `include`. */
static void replace_children(struct doc *root, struct doc *children)
{
    struct doc *item = root->first;
    *root = (struct doc){.kind = DOC_MAP, .origin = root->origin};
    for (struct doc *next; item; item = next) {
        next = item->next;
        item->next = NULL;
        if (strcmp(item->key, "children") != 0 && strcmp(item->key, "include") != 0)
            doc_add(root, item->key, item);
    }
    doc_add(root, "children", children);
}

int native_read(struct reader *reader, struct doc **root)
{
    int result = yaml_read_file(reader, reader->source->path, (struct origin){0}, root);
    const struct doc *patterns = result ? NULL : doc_find(*root, "include");
    /* What a variable would include is not known to --print, so the key stays. */
    if (!patterns || (reader->printing && names_variable(patterns)))
        return result;
    struct includer includer = {reader,
                                .children = doc_new(reader->arena, DOC_LIST, patterns->origin)};
    if (!includer.children)
        return error_no_memory(reader->error);
    const struct doc *own = doc_find(*root, "children");
    bool seen;
    result = mark_seen(&includer, reader->source->path, &seen);
    if (!result && own)
        result = append_children(&includer, own);
    if (!result)
        result = include_all(&includer, patterns, 1);
    lookup_free(&includer.seen);
    if (!result && reader->printing && !rebase_paths(reader, includer.children, false))
        result = error_no_memory(reader->error);
    replace_children(*root, includer.children);
    return result;
}
