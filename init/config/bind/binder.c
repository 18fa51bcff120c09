#include "binder.h"

#include "../expand.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

/* Of work, and of memory. Far above what MAX_CHILDREN ordinary workers take. */
#define MAX_WORK ((size_t)128 << 20)
#define WORK_OF_A_VALUE 48

bool binder_check(struct binder *binder, int result)
{
    if (result < 0)
        binder->status = result;
    return result >= 0;
}

bool binder_fail(struct binder *binder, struct origin origin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    binder->status = error_vat(binder->reader->error, origin, format, arguments);
    va_end(arguments);
    return false;
}

bool binder_expected(struct binder *binder, const struct key *key, const struct doc *doc,
                     const char *format, ...)
{
    struct error cause;
    struct buffer out = BUFFER_OVER(cause.text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&out, format, arguments);
    va_end(arguments);
    if (doc->kind != DOC_SCALAR)
        buffer_string(&out, doc->kind == DOC_MAP ? ", not a map" : ", not a list");
    else
        buffer_format(&out, ", not %s\"%.*s\"",
                      doc->written || expand_has_variable(doc->text) ? "the value of " : "",
                      (int)MIN(strcspn(doc_written(doc), "\n"), 80), doc_written(doc));
    return binder_fail(binder, doc->origin, "%s: expected %s", key->name, buffer_text(&out));
}

bool binder_suggest(struct binder *binder, const char *best)
{
    struct error *error = binder->reader->error;
    if (best)
        error_set(error, EINVAL, "%s; did you mean \"%s\"?", error->text, best);
    return false;
}

void *binder_need(struct binder *binder, const void *allocated)
{
    if (!allocated)
        binder_check(binder, error_no_memory(binder->reader->error));
    return (void *)allocated;
}

bool binder_spend(struct binder *binder, struct origin origin, size_t work)
{
    binder->work += work + WORK_OF_A_VALUE;
    if (binder->work <= MAX_WORK &&
        binder->config->arena.total + binder->reader->arena->total <= MAX_WORK)
        return true;
    return binder_fail(binder, origin,
                       "the configuration is too large: with defaults, replicas and variables "
                       "written out, it passes %zu MiB",
                       MAX_WORK >> 20);
}

void *binder_temporary(struct binder *binder, size_t count, size_t size)
{
    return binder_need(binder, arena_array(binder->reader->arena, count, size));
}

static const void *keep(struct binder *binder, const void *bytes, size_t size, bool text)
{
    struct arena *arena = &binder->config->arena;
    struct lookup_entry *entry =
        lookup_enter(text ? &binder->texts : &binder->blocks, binder->reader->arena, bytes, size);
    if (!binder_need(binder, entry))
        return NULL;
    if (!entry->value) {
        entry->value = text ? arena_text(arena, bytes, size) : arena_copy(arena, bytes, size);
        entry->key = entry->value ? entry->value : "";
        entry->size = entry->value ? entry->size : 0;
    }
    return binder_need(binder, entry->value);
}

const char *binder_keep_text(struct binder *binder, const char *text, size_t length)
{
    return keep(binder, text, length, true);
}

const char *binder_keep_string(struct binder *binder, const char *string)
{
    return string ? keep(binder, string, strlen(string), true) : NULL;
}

const char *binder_keep_scratch(struct binder *binder)
{
    struct buffer *scratch = &binder->scratch;
    if (scratch->failed)
        return binder_need(binder, NULL);
    return binder_keep_text(binder, buffer_text(scratch), scratch->length);
}

const void *binder_keep(struct binder *binder, const void *bytes, size_t size)
{
    return keep(binder, bytes, size, false);
}

bool binder_keep_origin(struct binder *binder, struct origin origin, struct origin *kept)
{
    if (origin.file != binder->last_file) {
        binder->last_file = origin.file;
        binder->last_file_kept = binder_keep_string(binder, origin.file);
    }
    *kept = (struct origin){binder->last_file_kept, origin.line, origin.column};
    return kept->file || !origin.file;
}

_Static_assert(READER_MAX_BYTES <= 1 << 24 && READER_MAX_FILES < 1 << 16,
               "a packed origin holds any");

/* Children come file by file, so only the last one can be the same. */
bool binder_pack_origin(struct binder *binder, struct origin origin, struct packed_origin *packed)
{
    struct buffer *sources = &binder->sources;
    if (!binder_keep_origin(binder, origin, &origin))
        return false;
    size_t count = sources->length / sizeof origin.file;
    if (!count || binder->config->sources[count - 1] != origin.file) {
        buffer_append(sources, &origin.file, sizeof origin.file);
        binder->config->sources = (const void *)sources->data;
        count++;
    }
    *packed = (struct packed_origin){count - 1, origin.line, origin.column};
    return !sources->failed || binder_need(binder, NULL);
}

struct doc *binder_keep_doc(struct binder *binder, const struct doc *doc)
{
    struct origin origin;
    if (!binder_spend(binder, doc->origin, doc->text ? strlen(doc->text) : 0) ||
        !binder_keep_origin(binder, doc->origin, &origin))
        return NULL;
    struct doc *copy = binder_need(binder, doc_new(&binder->config->arena, doc->kind, origin));
    if (!copy || (doc->text && !(copy->text = binder_keep_string(binder, doc->text))))
        return NULL;
    if (doc->written && !(copy->written = binder_keep_string(binder, doc->written)))
        return NULL;
    copy->null = doc->null;
    copy->key_line = doc->key_line;
    copy->key_column = doc->key_column;
    DOC_EACH(item, doc) {
        if (item->key && key_is_ignored(item->key))
            continue;
        const char *key = binder_keep_string(binder, item->key);
        if ((item->key && !key) || !doc_add(copy, key, binder_keep_doc(binder, item)))
            return NULL;
    }
    return copy;
}

static bool is_named(const char *name, size_t length, const char *wanted)
{
    return strlen(wanted) == length && !memcmp(name, wanted, length);
}

static const char *find_variable(void *context, const char *name, size_t length)
{
    struct binder *binder = context;
    const char *own = is_named(name, length, "BONSAI_NAME")      ? binder->name
                      : is_named(name, length, "BONSAI_REPLICA") ? binder->replica
                                                                 : NULL;
    binder->personal |= own != NULL;
    binder->work += (size_t)8 * WORK_OF_A_VALUE;
    if (binder->work > MAX_WORK)
        return ""; /* the next charge refuses the file */
    return own ? own : reader_variable(binder->reader->host, name, length);
}

/* The worker's variables are sorted by name. */
static const char *find_variable_of_worker(void *context, const char *name, size_t length)
{
    const struct strings *env = &((struct binder *)context)->env;
    for (uint32_t low = 0, high = env->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        const char *entry = env->items[middle];
        int order = strncmp(entry, name, length);
        if (!order && entry[length] == '=')
            return entry + length + 1;
        if (order ? order < 0 : (unsigned char)entry[length] < '=')
            low = middle + 1;
        else
            high = middle;
    }
    return find_variable(context, name, length);
}

const char *binder_expand(struct binder *binder, const struct key *key, const struct doc *doc,
                          bool sees_env)
{
    if (doc->kind != DOC_SCALAR) {
        binder_expected(binder, key, doc, "a single value");
        return NULL;
    }
    if (!binder_spend(binder, doc->origin, strlen(doc->text)))
        return NULL;
    if (!strchr(doc->text, '$'))
        return doc->text;
    struct expansion expansion = {sees_env ? find_variable_of_worker : find_variable, binder,
                                  doc->origin, binder->reader->error};
    buffer_clear(&binder->scratch);
    int result = expand(&expansion, doc->text, &binder->scratch);
    if (binder->reader->printing ? (!result || result == -ENOENT) && expand_has_variable(doc->text)
                                 : result == -ENOENT && binder->rehearsing && sees_env) {
        binder->unsure = true;
        return NULL;
    }
    if (!binder_check(binder, result == -ENOENT ? -EINVAL : result) ||
        !binder_spend(binder, doc->origin, binder->scratch.length))
        return NULL;
    return binder_need(binder, arena_string(binder->reader->arena, buffer_text(&binder->scratch)));
}

const char *binder_text(struct binder *binder, const struct key *key, const struct doc *doc)
{
    const char *text = binder_expand(binder, key, doc, false);
    if (!text || *text)
        return text;
    if (*doc->text)
        binder_fail(binder, doc->origin, "%s: \"%.80s\" is empty", key->name, doc->text);
    else
        binder_fail(binder, doc->origin, "%s has no value", key->name);
    return NULL;
}

static const void *find_loaded(const struct config *config, enum value_type type, const char *path)
{
    for (; config; config = config->base)
        for (const struct loaded_file *file = config->files; file; file = file->next)
            if (file->type == type && !strcmp(file->path, path))
                return file->content;
    return NULL;
}

static const void *load_file(struct binder *binder, const struct key *key, const struct doc *doc,
                             const char *path, file_loader *load)
{
    struct reader *reader = binder->reader;
    struct config *config = binder->config;
    /* A file that the added child itself names is read afresh. */
    bool inherited = doc->origin.file != reader->source->path;
    struct loaded_file file = {config->files, .type = key->type};
    if (inherited && (file.content = find_loaded(config->base, key->type, path)))
        return file.content;
    reader->shown_path = expand_has_variable(doc->text) ? doc->text : NULL;
    file.content = load(binder, path, doc->origin);
    reader->shown_path = NULL;
    if (!file.content || !(file.path = binder_keep_string(binder, path)))
        return NULL;
    config->files = binder_need(binder, arena_copy(&config->arena, &file, sizeof file));
    return config->files ? file.content : NULL;
}

const void *binder_file(struct binder *binder, const struct key *key, const struct doc *doc,
                        file_loader *load)
{
    struct reader *reader = binder->reader;
    const char *text = binder_text(binder, key, doc);
    if (!text || reader->printing || (binder->rehearsing && strstr(doc->text, "${BONSAI_"))) {
        binder->unsure = true;
        return NULL;
    }
    const char *path = binder_need(binder, reader_path(reader, doc->origin.file, text));
    const char *id = path ? arena_format(reader->arena, "%s:%s", key->name, path) : NULL;
    struct lookup_entry *entry =
        id ? lookup_enter(&binder->files, reader->arena, id, strlen(id)) : NULL;
    if (!binder_need(binder, entry))
        return NULL;
    if (!entry->value)
        entry->value = load_file(binder, key, doc, path, load);
    return entry->value;
}
