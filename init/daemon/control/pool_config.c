/* The settings of a pool's tasks: the supervisor's `defaults`, and the client's surroundings. */
#include "pool.h"

#include "../host.h"
#include "../tree/setup.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

/* Nothing of the client's goes through YAML, where it could name one of bonsai's variables. */
static const char TASK_YAML[] = "{name: task, command: [task], enabled: true}";

static const struct policy_spec TASK_POLICY = {
    .restart = RESTART_TEMPORARY, .autostart = true, .min_uptime = FOREVER};

/* A task is a one-shot whose output goes to its client, so a service's keys do not apply. */
static void make_task_of(struct worker_spec *worker, const char *directory, uint64_t timeout)
{
    worker->directory = (struct expanded){directory, directory};
    worker->ready = (struct probe_spec){.kind = PROBE_EXIT};
    worker->health = (struct probe_spec){.kind = PROBE_NONE};
    worker->start_timeout = timeout;
    worker->leftovers = LEFTOVERS_STOP;
    worker->log = worker->stderr_log = (struct log_spec){.format = LOG_NONE};
    worker->listen_count = 0;
    worker->schedule = (struct schedule_spec){0};
    worker->events = (struct strings){0};
    worker->alias = NULL;
}

static int confine_as_caller(struct client *client, struct config *config, struct error *error)
{
    struct worker_spec *worker = config->workers;
    struct identity caller;
    int result = peer_identity(client->socket.fd, &client->peer, &config->arena, &caller);
    if (result < 0)
        return error_system(error, -result, "cannot learn the caller's groups");
    worker->user_env = false;
    struct confinement_store store = {.arena = &config->arena};
    return confinement_prepare(&worker->confinement, &caller, &store, &worker->setup->confinement,
                               error);
}

static int take_environment(struct config *config, struct words words, struct error *error)
{
    size_t count = words_count(words), size = (size_t)(words.end - words.at);
    if (count > SPAWN_MOST_VARIABLES)
        return error_set(error, E2BIG, "the environment has over %d variables",
                         SPAWN_MOST_VARIABLES);
    const char **items = arena_array(&config->arena, count + 1, sizeof *items);
    const char *copy = arena_text(&config->arena, words.at, size);
    if (!items || !copy)
        return error_no_memory(error);
    words = (struct words){copy, copy + size};
    struct strings env = {.items = items};
    WORDS_EACH(variable, &words)
        if (!setup_is_per_process(variable))
            items[env.count++] = variable;
    int result = setup_environment(config->workers->setup, config->workers, env, &config->arena);
    return result < 0 ? error_no_memory(error) : 0;
}

static int adapt(struct client *client, struct config *config, struct words words,
                 struct error *error)
{
    if (!config->root->worker)
        return error_set(error, EINVAL, "tasks cannot run under `defaults` that set `replicas`");
    const char *directory = arena_string(&config->arena, words_next(&words));
    struct child_spec *spec = arena_copy(&config->arena, config->root, sizeof *spec);
    if (!directory || !spec)
        return error_no_memory(error);
    spec->policy = &TASK_POLICY;
    config->root = spec;
    make_task_of(config->workers, directory, client->request.timeout);
    if (config->workers->umask < 0)
        config->workers->umask = (int)(client->request.flags >> REQUEST_UMASK_SHIFT & 0777);
    int result = setup_prepare(client->daemon, config, error);
    if (result == 0 && client->rank == RANK_GUEST)
        result = confine_as_caller(client, config, error);
    return result < 0 ? result : take_environment(config, words, error);
}

int pool_config_make(struct client *client, const struct node *supervisor, struct words words,
                     struct config **config, struct error *error)
{
    struct host host;
    host_init(&host, false);
    int result = config_load_child(&host.config, supervisor->spec, "map", TASK_YAML,
                                   strlen(TASK_YAML), config, error);
    if (result < 0)
        return result;
    if ((result = adapt(client, *config, words, error)) < 0)
        setup_drop(client->daemon, *config);
    return result;
}
