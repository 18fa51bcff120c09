/* Binds any key by its type, and the maps and lists that other types are built from. */
#include "base/text.h"
#include "binder.h"
#include "config/event_types.h"

#include <string.h>

static value_binder *const BINDERS[] = {
    [TYPE_BOOLEAN] = bind_boolean,
    [TYPE_KEYWORD] = bind_keyword,
    [TYPE_COUNT] = bind_integer,
    [TYPE_INTEGER] = bind_integer,
    [TYPE_DECIMAL] = bind_decimal,
    [TYPE_DURATION] = bind_duration,
    [TYPE_SIZE] = bind_size,
    [TYPE_UMASK] = bind_umask,
    [TYPE_SIGNAL] = bind_signal,
    [TYPE_SIGNALS] = bind_signals,
    [TYPE_STATUSES] = bind_statuses,
    [TYPE_TEXT] = bind_text,
    [TYPE_EXPANDED] = bind_expanded,
    [TYPE_STRINGS] = bind_strings,
    [TYPE_EVENTS] = bind_strings,
    [TYPE_LOCATED] = bind_located,
    [TYPE_MAP] = bind_map,
    [TYPE_COMMAND] = bind_command,
    [TYPE_DELAY] = bind_delay,
    [TYPE_PROBE] = bind_probe,
    [TYPE_ADDRESS] = bind_address,
    [TYPE_URL] = bind_url,
    [TYPE_LOG] = bind_log,
    [TYPE_STDERR_LOG] = bind_stderr_log,
    [TYPE_LISTEN] = bind_listen,
    [TYPE_SCHEDULE] = bind_schedule,
    [TYPE_CAPABILITIES] = bind_capabilities,
    [TYPE_LIMITS] = bind_limits,
    [TYPE_SECCOMP] = bind_seccomp,
    [TYPE_PROFILE] = bind_profile,
    [TYPE_CGROUPS] = bind_cgroups,
    [TYPE_MOUNTS] = bind_mounts,
    [TYPE_NETWORK] = bind_network,
    [TYPE_SYSCTL] = bind_sysctl,
};

bool bind_key(struct binder *binder, const struct key *key, const struct doc *doc, void *base)
{
    char *bytes = base;
    if (key->given_offset)
        *(bool *)(bytes + key->given_offset) = true;
    if (key->origin_offset &&
        !binder_keep_origin(binder, doc->origin, (void *)(bytes + key->origin_offset)))
        return false;
    return BINDERS[key->type](binder, key, doc, bytes + key->offset) || !binder->status;
}

bool bind_fallback(struct binder *binder, const struct key *key, void *base)
{
    const struct doc doc = {.kind = DOC_SCALAR, .text = key->fallback};
    return !key->fallback || bind_key(binder, key, &doc, base);
}

const struct doc *doc_given(const struct doc *item)
{
    return item && item->null && *item->text ? NULL : item;
}

bool bind_is_map(struct binder *binder, const struct key *key, const struct doc *doc)
{
    return doc->kind == DOC_MAP || doc->null || binder_expected(binder, key, doc, "a map");
}

static void list_fields(struct buffer *out, const struct key *fields, bool choices_only)
{
    for (; fields->name; fields++)
        if (fields->choice || !choices_only)
            buffer_format(out, "%s%s", out->length ? ", " : "", fields->name);
}

bool bind_unknown_field(struct binder *binder, const struct key *key, const struct doc *map,
                        const struct doc *item)
{
    char names[256];
    struct buffer list = BUFFER_OVER(names);
    struct nearest nearest = {.word = item->key};
    for (const struct key *field = key->fields; field->name; field++)
        nearest_offer(&nearest, field->name);
    if (!nearest.best)
        list_fields(&list, key->fields, false);
    binder_fail(binder, key_origin(map, item), "unknown key \"%.60s\" in %s%s%s", item->key,
                key->name, nearest.best ? "" : "; it takes ", buffer_text(&list));
    return binder_suggest(binder, nearest.best);
}

bool bind_map(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    if (!bind_is_map(binder, key, doc))
        return false;
    for (const struct key *row = key->fields; row->name; row++)
        if (!bind_fallback(binder, row, field))
            return false;
    DOC_EACH(item, doc) {
        const struct key *row = key_find(key->fields, item->key);
        if (!row && !key_is_ignored(item->key))
            return bind_unknown_field(binder, key, doc, item);
        if (row && doc_given(item) && !bind_key(binder, row, item, field))
            return false;
    }
    return binder_spend(binder, doc->origin, 16 * (size_t)doc->count);
}

const struct key *bind_choice(struct binder *binder, const struct key *key, const struct doc *map)
{
    const struct key *chosen = NULL;
    DOC_EACH(item, map) {
        const struct key *row = key_find(key->fields, item->key);
        if (!row || !row->choice || !doc_given(item))
            continue;
        if (chosen) {
            binder_fail(binder, key_origin(map, item), "%s takes either %s or %s, not both",
                        key->name, chosen->name, row->name);
            return NULL;
        }
        chosen = row;
    }
    if (!chosen) {
        char names[256];
        struct buffer list = BUFFER_OVER(names);
        list_fields(&list, key->fields, true);
        binder_fail(binder, map->origin, "%s needs one of %s", key->name, buffer_text(&list));
    }
    return chosen;
}

bool bind_list(struct binder *binder, const struct key *key, const struct doc *doc,
               value_binder *bind_item, size_t size, const void **items, uint32_t *count)
{
    if (doc->kind == DOC_MAP)
        return binder_expected(binder, key, doc, "a list");
    const struct doc *item = doc->kind == DOC_LIST ? doc->first : doc;
    uint32_t total = doc->kind == DOC_LIST ? doc->count : !doc->null;
    *items = NULL;
    *count = 0;
    if (!total)
        return true;
    char *array = binder_temporary(binder, total, size);
    for (uint32_t i = 0; i < total; i++, item = item->next)
        if (!array || !bind_item(binder, key, item, array + i * size))
            return false;
    if ((*items = binder_keep(binder, array, total * size)))
        *count = total;
    return *items;
}

static bool bind_event(struct binder *binder, const struct key *key, const struct doc *doc,
                       void *field)
{
    return bind_text(binder, key, doc, field) &&
           (event_types_parse(*(const char **)field) ||
            binder_expected(binder, key, doc,
                            "a supervisord event type, such as PROCESS_STATE or TICK_60"));
}

bool bind_strings(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct strings *strings = field;
    const void *items = NULL;
    bool bound = bind_list(binder, key, doc, key->type == TYPE_EVENTS ? bind_event : bind_text,
                           sizeof(char *), &items, &strings->count);
    strings->items = items;
    return bound;
}

bool bind_located(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct located_strings *located = field;
    struct strings strings = {0};
    bool bound = bind_strings(binder, key, doc, &strings);
    located->items = strings.items;
    located->count = strings.count;
    return bound && binder_keep_origin(binder, doc->origin, &located->origin);
}
