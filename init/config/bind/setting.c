/* The settings that are a word or a map: delays, probes, logs and confinement. */
#include "../read/yaml_reader.h"
#include "binder.h"
#include "config/seccomp_profile.h"

#include <string.h>
#include <strings.h>

static bool gives(const struct doc *map, const char *key)
{
    return doc_given(doc_find(map, key));
}

static bool is_word(struct binder *binder, const struct key *key, const struct doc *doc,
                    const char *word)
{
    const char *text = doc->kind == DOC_SCALAR ? binder_expand(binder, key, doc, false) : NULL;
    return text && !strcasecmp(text, word);
}

bool bind_delay(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct delay_spec *delay = field;
    if (doc->kind != DOC_MAP) {
        delay->first_at_once = false;
        delay->factor = 1;
        bool bound = bind_duration(binder, key, doc, &delay->min);
        delay->max = delay->min;
        return bound;
    }
    if (!bind_map(binder, key, doc, field))
        return false;
    delay->first_at_once = !gives(doc, "min");
    if (delay->first_at_once)
        delay->min = MIN(delay->min, delay->max);
    else if (!gives(doc, "max"))
        delay->max = MAX(delay->min, delay->max);
    return delay->min <= delay->max || binder->unsure ||
           binder_fail(binder, doc->origin, "%s: min is longer than max", key->name);
}

bool bind_probe(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct probe_spec *probe = field;
    if (doc->kind != DOC_MAP && key->words) {
        int word = 0;
        bool bound = bind_keyword(binder, key, doc, &word);
        probe->kind = PROBE_EXEC + word;
        return bound;
    }
    const struct key *chosen =
        bind_map(binder, key, doc, field) ? bind_choice(binder, key, doc) : NULL;
    if (chosen)
        probe->kind = chosen->choice;
    return chosen;
}

bool bind_log(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct log_spec *log = field;
    if (!binder_keep_origin(binder, doc->origin, &log->origin))
        return false;
    if (doc->kind != DOC_MAP) {
        const struct key word = {key->name, .words = key->fields->words, .fields = key->fields};
        return bind_keyword(binder, &word, doc, &log->format);
    }
    if (!bind_map(binder, key, doc, field))
        return false;
    if (!log->file.value)
        log->max_size = 0;
    else if (log->format == LOG_INHERIT || log->format == LOG_NONE)
        return binder_fail(binder, doc->origin, "%s: a file needs the format prefix, json or raw",
                           key->name);
    return true;
}

bool bind_stderr_log(struct binder *binder, const struct key *key, const struct doc *doc,
                     void *field)
{
    struct worker_spec *worker = field;
    worker->merge_stderr = is_word(binder, key, doc, "merge");
    return worker->merge_stderr ||
           (!binder->status && bind_log(binder, key, doc, &worker->stderr_log));
}

bool bind_capabilities(struct binder *binder, const struct key *key, const struct doc *doc,
                       void *field)
{
    struct confinement_spec *confinement = field;
    bool inherit = is_word(binder, key, doc, "inherit");
    confinement->capabilities_kind = inherit ? CAPABILITIES_INHERIT : CAPABILITIES_EXACTLY;
    return inherit || is_word(binder, key, doc, "none") ||
           (!binder->status && bind_located(binder, key, doc, &confinement->capabilities));
}

static bool parse_limit(const char *text, size_t length, uint64_t *value)
{
    char word[32];
    if (length >= sizeof word)
        return false;
    *(char *)mempcpy(word, text, length) = '\0';
    *value = UINT64_MAX;
    return !strcasecmp(word, "unlimited") || !strcmp(word, "-1") || size_parse(word, value);
}

static bool bind_limit(struct binder *binder, const struct key *key, const struct doc *doc,
                       struct limit_spec *limit)
{
    const char *text = binder_text(binder, key, doc);
    if (!text)
        return false;
    size_t length = strcspn(text, ":");
    const char *hard = text[length] ? text + length + 1 : text;
    limit->resource = key->choice;
    limit->name = key->name;
    limit->at_least = hard == text && text[length - 1] == '+';
    if (!parse_limit(text, length - limit->at_least, &limit->soft) ||
        !parse_limit(hard, strlen(hard) - limit->at_least, &limit->hard))
        return binder_expected(binder, key, doc, "a number, a size, unlimited, SOFT:HARD or N+");
    return limit->soft <= limit->hard ||
           binder_expected(binder, key, doc, "a soft limit no higher than the hard one");
}

bool bind_limits(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct confinement_spec *confinement = field;
    if (!bind_is_map(binder, key, doc) ||
        !binder_spend(binder, doc->origin, 64 * (size_t)doc->count))
        return false;
    DOC_EACH(item, doc)
        if (!key_is_ignored(item->key) && !key_find(key->fields, item->key))
            return bind_unknown_field(binder, key, doc, item);
    struct limit_spec *limits = binder_temporary(binder, doc->count, sizeof *limits);
    uint32_t count = 0;
    /* In the table's order, so that the file's order makes no difference to a reload. */
    for (const struct key *row = key->fields; limits && row->name; row++) {
        const struct doc *item = doc_given(doc_find(doc, row->name));
        if (item && !bind_limit(binder, row, item, &limits[count++]))
            return false;
    }
    if (count && (confinement->limits = binder_keep(binder, limits, count * sizeof *limits)))
        confinement->limit_count = count;
    return !binder->status;
}

bool bind_seccomp(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct seccomp_spec *seccomp = field;
    if (doc->kind != DOC_MAP)
        return bind_keyword(binder, key, doc, &seccomp->kind);
    const struct key *chosen =
        bind_map(binder, key, doc, field) ? bind_choice(binder, key, doc) : NULL;
    if (chosen)
        seccomp->kind = chosen->choice;
    return chosen && binder_keep_origin(binder, doc->origin, &seccomp->calls.origin);
}

static const void *load_profile(struct binder *binder, const char *path, struct origin asked)
{
    struct reader *reader = binder->reader;
    const struct seccomp_profile *profile = NULL;
    struct doc *root = NULL;
    CLEANUP(buffer_free) struct buffer bytes = {0};
    if (binder_check(binder, reader_bytes(reader, path, asked, &bytes)) &&
        binder_check(binder, yaml_read_text(reader, reader->shown_path ?: path, buffer_text(&bytes),
                                            bytes.length, &root)) &&
        binder_check(binder,
                     seccomp_profile_bind(root, &binder->config->arena, &profile, reader->error)))
        return profile;
    return NULL;
}

bool bind_profile(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    return (*(const struct seccomp_profile **)field = binder_file(binder, key, doc, load_profile));
}
