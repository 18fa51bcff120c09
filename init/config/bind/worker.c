/* One child's keys: the defaults that depend on other keys, and the checks across keys. */
#include "base/text.h"
#include "binder.h"

#include <string.h>

#define FIRST_LISTEN_FD 3

bool bind_scope(struct binder *binder, const struct given *given, enum key_scope scope, void *base)
{
    for (size_t i = 0; i < KEY_COUNT; i++)
        if (given->of[i] && KEYS[i].scope == scope && !(KEYS[i].flags & KEY_APART) &&
            !bind_key(binder, &KEYS[i], given->of[i], base))
            return false;
    return true;
}

static bool check_significant(struct binder *binder, const struct parent *parent,
                              const struct given *given, const struct policy_spec *policy)
{
    const char *problem = NULL;
    if (policy->restart == RESTART_PERMANENT)
        problem = "a permanent child never ends; use restart: transient or temporary";
    else if (given->of[KEY_SCHEDULE])
        problem = "a scheduled worker never ends";
    else if (parent->spec->auto_shutdown == AUTO_SHUTDOWN_NEVER)
        problem = "its supervisor needs auto_shutdown: any_significant or all_significant";
    return !problem ||
           binder_fail(binder, given->of[KEY_SIGNIFICANT]->origin, "significant: %s", problem);
}

bool bind_policy(struct binder *binder, const struct parent *parent, const struct given *given,
                 enum restart_type usual, struct policy_spec *policy)
{
    memcpy(policy, &binder->policy, sizeof *policy);
    if (!bind_scope(binder, given, SCOPE_CHILD, policy))
        return false;
    if (!given->of[KEY_RESTART])
        policy->restart =
            policy->significant && usual == RESTART_PERMANENT ? RESTART_TRANSIENT : usual;
    if (!given->of[KEY_RETRIES] && parent->spec->intensity != UNSET)
        policy->retries = UNLIMITED;
    return !policy->significant || binder->unsure || binder->rehearsing ||
           check_significant(binder, parent, given, policy);
}

static void resolve_defaults(const struct given *given, struct worker_spec *worker)
{
    struct confinement_spec *confinement = &worker->confinement;
    if (!given->of[KEY_START_TIMEOUT] && worker->ready.kind == PROBE_EXIT)
        worker->start_timeout = FOREVER;
    if (!given->of[KEY_STOP_GROUP] && given->of[KEY_COMMAND])
        worker->stop_group = command_keeps_shell(given->of[KEY_COMMAND]);
    if (!given->of[KEY_STDERR_LOG] || worker->merge_stderr)
        memcpy(&worker->stderr_log, &worker->log, sizeof worker->log);
    if (!given->of[KEY_NO_NEW_PRIVILEGES])
        confinement->no_new_privileges = confinement->capabilities_kind == CAPABILITIES_EXACTLY ||
                                         confinement->seccomp.kind != SECCOMP_NONE;
}

static bool is_read(const struct log_spec *log)
{
    return log->format != LOG_INHERIT && log->format != LOG_NONE;
}

static bool check_worker(struct binder *binder, const struct given *given,
                         const struct worker_spec *worker)
{
    const struct probe_spec *ready = &worker->ready;
    const char *problem = NULL, *user = worker->confinement.user;
    if (ready->kind == PROBE_FD && (uint32_t)ready->fd < FIRST_LISTEN_FD + worker->listen_count)
        return binder_fail(binder, given->of[KEY_READY]->origin,
                           "ready: that descriptor is one of listen's sockets; use fd %u or above",
                           FIRST_LISTEN_FD + worker->listen_count);
    if (ready->kind == PROBE_LOG && !is_read(&worker->log) && !is_read(&worker->stderr_log))
        problem = "bonsai does not see the output under log: inherit or none";
    else if (ready->kind == PROBE_LOG && strchr(ready->text.value, '\n'))
        problem = "the text to look for must be within one line";
    else if (ready->kind == PROBE_AFTER && given->of[KEY_START_TIMEOUT] &&
             ready->duration >= worker->start_timeout)
        problem = "start_timeout would always come before `after`";
    if (problem)
        return binder_fail(binder, given->of[KEY_READY]->origin, "ready: %s", problem);
    if (user &&
        (*user == ':' || text_ends_with(user, ":") || strchr(user, ':') != strrchr(user, ':')))
        return binder_expected(binder, &KEYS[KEY_USER], given->of[KEY_USER], "USER or USER:GROUP");
    return bind_note_probe(binder, ready, given->of[KEY_READY]) &&
           bind_note_probe(binder, &worker->health, given->of[KEY_HEALTH]);
}

bool bind_worker_keys(struct binder *binder, struct parent *parent, const struct doc *map,
                      const struct given *given, struct worker_spec *worker)
{
    memcpy(worker, &binder->worker, sizeof *worker);
    binder->personal = false;
    if (!bind_env(binder, parent, map, given) || !bind_scope(binder, given, SCOPE_WORKER, worker))
        return false;
    worker->env.items = binder->env.items;
    worker->env.count = binder->env.count;
    resolve_defaults(given, worker);
    if (!given->of[KEY_START_TIMEOUT] && worker->ready.kind == PROBE_AFTER &&
        worker->ready.duration >= worker->start_timeout)
        worker->start_timeout = time_add(worker->start_timeout, worker->ready.duration);
    if (given->of[KEY_STOP_TIMEOUT])
        binder->longest_stop = MAX(binder->longest_stop, worker->stop_timeout);
    binder->has_resources |=
        worker->resources.memory || worker->resources.cpu > 0 || worker->resources.pids;
    return binder->unsure || binder->rehearsing || check_worker(binder, given, worker);
}

/* The settings alone, without where they were written. */
static void strip(struct worker_spec *bare, const struct worker_spec *worker)
{
    struct origin *origins[] = {&bare->log.origin,
                                &bare->stderr_log.origin,
                                &bare->listen_origin,
                                &bare->confinement.user_origin,
                                &bare->confinement.capabilities.origin,
                                &bare->confinement.seccomp.calls.origin};
    memcpy(bare, worker, sizeof *bare);
    for (size_t i = 0; i < COUNT_OF(origins); i++)
        *origins[i] = (struct origin){0};
    bare->next = NULL;
}

/*
 * Equal strings and arrays are one copy already, so equal settings are equal bytes. Different
 * padding or a clash of hashes only costs a second block. A shared block keeps the first place
 * where it was written, which is where an error about it would show first.
 */
const struct worker_spec *bind_share_worker(struct binder *binder, const struct worker_spec *worker)
{
    struct worker_spec bare[2];
    strip(&bare[0], worker);
    uint32_t hash = lookup_hash(bare, sizeof *bare);
    struct lookup_entry *entry =
        lookup_enter(&binder->workers, binder->reader->arena, &hash, sizeof hash);
    if (!binder_need(binder, entry))
        return NULL;
    entry->key = arena_copy(binder->reader->arena, &hash, sizeof hash);
    if (!binder_need(binder, entry->key))
        return NULL;
    if (entry->value) {
        strip(&bare[1], entry->value);
        if (!memcmp((const char *)&bare[0], (const char *)&bare[1], sizeof *bare))
            return entry->value;
    }
    struct worker_spec *block = arena_copy(&binder->config->arena, worker, sizeof *worker);
    if (!binder_need(binder, block))
        return NULL;
    *binder->last_worker = block;
    binder->last_worker = &block->next;
    return entry->value = block;
}
