/* What a reload changes in one child, key by key. Only values count, not how they were written. */
#include "base/text.h"
#include "bind/binder.h"
#include "config/seccomp_profile.h"

#include <string.h>

#define SAME_STRINGS(type, a, b)                                                                   \
    texts_equal(((const struct type *)(a))->items, ((const struct type *)(a))->count,              \
                ((const struct type *)(b))->items, ((const struct type *)(b))->count)

static bool same_command(const struct command_spec *a, const struct command_spec *b)
{
    if (!a->argv || !b->argv)
        return a->argv == b->argv;
    size_t i = 0;
    while (a->argv[i] && text_equal(a->argv[i], b->argv[i]))
        i++;
    return !a->argv[i] && !b->argv[i];
}

static bool same_address(const struct address_spec *a, const struct address_spec *b)
{
    return a->port == b->port && text_equal(a->host, b->host) && text_equal(a->path, b->path);
}

static bool same_url(const struct probe_spec *a, const struct probe_spec *b)
{
    return same_address(&a->address, &b->address) && text_equal(a->http_target, b->http_target) &&
           text_equal(a->http_userinfo, b->http_userinfo);
}

static bool same_listen(const struct worker_spec *a, const struct worker_spec *b)
{
    for (uint32_t i = 0; a->listen_count == b->listen_count && i < a->listen_count; i++)
        if (!same_address(&a->listen[i], &b->listen[i]))
            return false;
    return a->listen_count == b->listen_count;
}

static bool same_schedule(const struct schedule_spec *a, const struct schedule_spec *b)
{
    const struct cron_spec *x = &a->cron, *y = &b->cron;
    return a->every == b->every && x->minutes == y->minutes && x->hours == y->hours &&
           x->days == y->days && x->months == y->months && x->weekdays == y->weekdays &&
           x->any_minute == y->any_minute && x->any_hour == y->any_hour &&
           x->any_day == y->any_day && x->any_weekday == y->any_weekday;
}

static bool same_capabilities(const struct confinement_spec *a, const struct confinement_spec *b)
{
    return a->capabilities_kind == b->capabilities_kind &&
           SAME_STRINGS(located_strings, &a->capabilities, &b->capabilities);
}

static bool same_limits(const struct confinement_spec *a, const struct confinement_spec *b)
{
    for (uint32_t i = 0; a->limit_count == b->limit_count && i < a->limit_count; i++)
        if (a->limits[i].resource != b->limits[i].resource ||
            a->limits[i].at_least != b->limits[i].at_least ||
            a->limits[i].soft != b->limits[i].soft || a->limits[i].hard != b->limits[i].hard)
            return false;
    return a->limit_count == b->limit_count;
}

static bool same_profile(const struct seccomp_profile *const *a,
                         const struct seccomp_profile *const *b)
{
    return seccomp_profile_equal(*a, *b);
}

static bool same_key(const struct key *key, const void *a_base, const void *b_base);

static bool same_fields(const struct key *key, const void *a, const void *b)
{
    for (const struct key *field = key->fields; field->name; field++)
        if (!same_key(field, a, b))
            return false;
    return true;
}

/* A stderr that merely follows `log` is not named beside it. */
static bool same_stderr_log(const struct key *key, const struct worker_spec *a,
                            const struct worker_spec *b)
{
    return a->merge_stderr == b->merge_stderr &&
           (same_fields(key, &a->stderr_log, &b->stderr_log) ||
            (same_fields(key, &a->stderr_log, &a->log) &&
             same_fields(key, &b->stderr_log, &b->log)));
}

#define SAME_MEMBER(type, member)                                                                  \
    (((const struct type *)a)->member == ((const struct type *)b)->member)

static bool same_value(const struct key *key, const void *a, const void *b)
{
    switch (key->type) {
    case TYPE_BOOLEAN:
        return !memcmp(a, b, sizeof(bool));
    case TYPE_KEYWORD:
    case TYPE_COUNT:
    case TYPE_INTEGER:
    case TYPE_UMASK:
    case TYPE_SIGNAL:
        return !memcmp(a, b, sizeof(int));
    case TYPE_DECIMAL:
    case TYPE_DURATION:
    case TYPE_SIZE:
    case TYPE_SIGNALS:
        return !memcmp(a, b, sizeof(uint64_t));
    case TYPE_STATUSES:
        return !memcmp(a, b, sizeof(uint64_t[4]));
    case TYPE_TEXT:
    case TYPE_EXPANDED: /* its value comes first */
        return text_equal(*(const char *const *)a, *(const char *const *)b);
    case TYPE_STRINGS:
    case TYPE_EVENTS:
    case TYPE_ENV:
        return SAME_STRINGS(strings, a, b);
    case TYPE_LOCATED:
        return SAME_STRINGS(located_strings, a, b);
    case TYPE_MAP:
    case TYPE_LOG:
        return same_fields(key, a, b);
    case TYPE_DELAY:
        return SAME_MEMBER(delay_spec, first_at_once) && same_fields(key, a, b);
    case TYPE_PROBE:
        return SAME_MEMBER(probe_spec, kind) && same_fields(key, a, b);
    case TYPE_SECCOMP:
        return SAME_MEMBER(seccomp_spec, kind) && same_fields(key, a, b);
    case TYPE_COMMAND:
        return same_command(a, b);
    case TYPE_ADDRESS:
        return same_address(a, b);
    case TYPE_URL:
        return same_url(a, b);
    case TYPE_STDERR_LOG:
        return same_stderr_log(key, a, b);
    case TYPE_LISTEN:
        return same_listen(a, b);
    case TYPE_SCHEDULE:
        return same_schedule(a, b);
    case TYPE_CAPABILITIES:
        return same_capabilities(a, b);
    case TYPE_LIMITS:
        return same_limits(a, b);
    case TYPE_PROFILE:
        return same_profile(a, b);
    case TYPE_CGROUPS: /* the rest are no part of one child's settings */
    case TYPE_MOUNTS:
    case TYPE_NETWORK:
    case TYPE_SYSCTL:
    case TYPE_NAME:
    case TYPE_REPLICAS:
    case TYPE_CHILDREN:
    case TYPE_DEFAULTS:
        break;
    }
    return true;
}

static bool same_key(const struct key *key, const void *a_base, const void *b_base)
{
    const char *a = a_base, *b = b_base;
    return (!key->given_offset || a[key->given_offset] == b[key->given_offset]) &&
           same_value(key, a + key->offset, b + key->offset);
}

static bool same_doc(const struct doc *a, const struct doc *b)
{
    if (!a || !b)
        return a == b;
    if (a->kind != b->kind || a->count != b->count || !text_equal(a->text, b->text))
        return false;
    for (a = a->first, b = b->first; a; a = a->next, b = b->next)
        if (!text_equal(a->key, b->key) || !same_doc(a, b))
            return false;
    return true;
}

static bool same_defaults(const struct recipe *a, const struct recipe *b)
{
    return a == b ||
           (a && b && same_doc(a->defaults, b->defaults) && same_defaults(a->outer, b->outer));
}

static bool same_in_supervisor(enum key_id id, const struct supervisor_spec *a,
                               const struct supervisor_spec *b)
{
    if (id == KEY_REPLICAS)
        return a->replicas == b->replicas;
    /* Elsewhere a change of defaults shows in the workers that it reaches. */
    if (id == KEY_DEFAULTS)
        return !b->dynamic || same_defaults(a->recipe, b->recipe);
    return KEYS[id].scope != SCOPE_SUPERVISOR || same_key(&KEYS[id], a, b);
}

static bool same_in_child(enum key_id id, const struct child_spec *a, const struct child_spec *b)
{
    const struct key *key = &KEYS[id];
    if (key->scope == SCOPE_CHILD)
        return key->flags & KEY_APART || same_key(key, a->policy, b->policy);
    if (!a->worker || !b->worker)
        return a->supervisor && b->supervisor &&
               same_in_supervisor(id, a->supervisor, b->supervisor);
    if (id == KEY_COMMAND)
        return same_command(&a->command, &b->command);
    return key->scope != SCOPE_WORKER || id == KEY_ENV_FILE || same_key(key, a->worker, b->worker);
}

/* A worker learns of its watchdog from its environment. */
static bool changes_watchdog(const struct probe_spec *a, const struct probe_spec *b)
{
    return (a->kind == PROBE_WATCHDOG || b->kind == PROBE_WATCHDOG) &&
           (a->kind != b->kind || a->duration != b->duration);
}

static bool is_replicated(const struct child_spec *child)
{
    return child->supervisor && child->supervisor->replicated;
}

enum change config_compare(const struct child_spec *before, const struct child_spec *after,
                           struct buffer *keys)
{
    bool regrouped = is_replicated(before) != is_replicated(after);
    if (regrouped || !before->worker != !after->worker) {
        if (keys)
            buffer_string(keys, KEYS[regrouped ? KEY_REPLICAS : KEY_COMMAND].name);
        return CHANGE_RESTART;
    }
    enum change change = CHANGE_NONE;
    for (enum key_id id = 0; id < KEY_COUNT; id++) {
        if (same_in_child(id, before, after))
            continue;
        if (keys)
            buffer_format(keys, "%s%s", change ? ", " : "", KEYS[id].name);
        bool live = KEYS[id].flags & KEY_LIVE &&
                    !(id == KEY_HEALTH && before->worker && after->worker &&
                      changes_watchdog(&before->worker->health, &after->worker->health));
        change = MAX(change, live ? CHANGE_LIVE : CHANGE_RESTART);
    }
    return change;
}
