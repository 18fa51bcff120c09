#include "setup.h"

#include "../daemon.h"
#include "../sockets/sockets.h"
#include "base/text.h"
#include "os/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Meant for bonsai alone if they are in its environment, and set afresh for each worker. */
static const char *const PER_PROCESS[] = {
    "BONSAI_NAME=",    "BONSAI_REPLICA=", "BONSAI_PID=",     "BONSAI_MARKER=",
    "NOTIFY_SOCKET=",  "WATCHDOG_USEC=",  "WATCHDOG_PID=",   "LISTEN_FDS=",
    "LISTEN_FDNAMES=", "LISTEN_PID=",     "LISTEN_PIDFDID=",
};

static const char *find_variable(const char *const *variables, size_t count, const char *like)
{
    size_t length = strcspn(like, "=") + 1;
    for (size_t i = 0; i < count; i++)
        if (*variables[i] == *like && !strncmp(variables[i], like, length))
            return variables[i];
    return NULL;
}

bool setup_is_per_process(const char *variable)
{
    return find_variable(PER_PROCESS, COUNT_OF(PER_PROCESS), variable);
}

int setup_base_environment(struct arena *arena, struct strings *env)
{
    size_t count = 0;
    while (environ[count])
        count++;
    const char **items = arena_array(arena, count, sizeof *items);
    if (!items)
        return -ENOMEM;
    *env = (struct strings){.items = items};
    for (size_t i = 0; i < count; i++)
        if (!setup_is_per_process(environ[i]))
            items[env->count++] = environ[i];
    return 0;
}

/* `over` wins. */
static int overlay(struct strings *env, struct strings over, struct arena *arena)
{
    if (!over.count)
        return 0;
    const char **items = arena_array(arena, env->count + over.count, sizeof *items);
    if (!items)
        return -ENOMEM;
    uint32_t count = 0;
    for (uint32_t i = 0; i < env->count; i++)
        if (!find_variable(over.items, over.count, env->items[i]))
            items[count++] = env->items[i];
    for (uint32_t i = 0; i < over.count; i++)
        if (!text_starts_with(over.items[i], "BONSAI_NAME="))
            items[count++] = over.items[i];
    *env = (struct strings){items, count};
    return 0;
}

static int overlay_identity(struct strings *env, const struct identity *identity,
                            struct arena *arena)
{
    const char *name = identity->name ? identity->name : arena_format(arena, "%u", identity->uid);
    if (!name)
        return -ENOMEM;
    const char *own[] = {
        arena_format(arena, "HOME=%s", identity->home ? identity->home : "/"),
        arena_format(arena, "USER=%s", name),
        arena_format(arena, "LOGNAME=%s", name),
    };
    return own[0] && own[1] && own[2] ? overlay(env, (struct strings){own, 3}, arena) : -ENOMEM;
}

/* An inherited $PWD would name the wrong folder. */
static int overlay_directory(struct strings *env, const char *directory, struct arena *arena)
{
    const char *inherited = find_variable(env->items, env->count, "PWD=");
    if (!inherited)
        return 0;
    const char *own = *directory == '/' ? arena_format(arena, "PWD=%s", directory)
                                        : arena_format(arena, "%s/%s", inherited, directory);
    return own ? overlay(env, (struct strings){&own, 1}, arena) : -ENOMEM;
}

int setup_environment(struct setup *setup, const struct worker_spec *spec, struct strings base,
                      struct arena *arena)
{
    const struct identity *identity = confinement_identity(setup->confinement);
    setup->env = base;
    if (identity && spec->user_env && overlay_identity(&setup->env, identity, arena) < 0)
        return -ENOMEM;
    if (spec->directory.value && overlay_directory(&setup->env, spec->directory.value, arena) < 0)
        return -ENOMEM;
    if (overlay(&setup->env, spec->env, arena) < 0)
        return -ENOMEM;
    const char *path = find_variable(setup->env.items, setup->env.count, "PATH=");
    setup->path = path ? path + strlen("PATH=") : NULL;
    return 0;
}

int setup_look_up(struct config *config, struct strings base, struct error *error)
{
    struct confinement_store store = {.arena = &config->arena};
    for (struct worker_spec *spec = config->workers; spec; spec = spec->next) {
        struct setup *setup = spec->setup = arena_allocate(&config->arena, sizeof *setup);
        if (!setup)
            return error_no_memory(error);
        int result =
            confinement_prepare(&spec->confinement, NULL, &store, &setup->confinement, error);
        if (result < 0)
            return result;
        if (setup_environment(setup, spec, base, &config->arena) < 0)
            return error_no_memory(error);
    }
    return 0;
}

static int check_programs_of(const struct child_spec *spec, bool critical_only, struct error *error)
{
    const struct worker_spec *worker = spec->worker;
    const struct command_spec *commands[] = {&spec->command, &worker->ready.command,
                                             &worker->health.command, &worker->stop_command};
    for (size_t i = 0; i < (critical_only ? spec->policy->critical : COUNT_OF(commands)); i++) {
        const char *const *argv = commands[i]->argv;
        int result =
            argv ? spawn_check_program(argv, worker->setup->path, worker->directory.value) : 0;
        if (result < 0)
            return error_at(error, config_origin(spec), "%s: the program of `%s` %s", spec->name,
                            commands[i]->written,
                            result == -EACCES ? "is not executable" : "was not found");
    }
    return 0;
}

int setup_check_programs(const struct child_spec *spec, bool critical_only, struct error *error)
{
    if (spec->worker)
        return check_programs_of(spec, critical_only, error);
    int result = 0;
    for (uint32_t i = 0; i < spec->supervisor->child_count && result == 0; i++)
        result = setup_check_programs(&spec->supervisor->children[i], critical_only, error);
    return result;
}

static int open_endless_stdin(struct tree *tree, struct error *error)
{
    int ends[2];
    if (tree->open_stdin >= 0)
        return 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, errno, "cannot make a pipe for `stdin: open`");
    tree->open_stdin = ends[0]; /* the other end stays open, and silent, for good */
    return 0;
}

static int check_resources(struct tree *tree, const struct resources_spec *resources,
                           struct error *error)
{
    if (!resources->memory && !resources->pids && resources->cpu <= 0)
        return 0;
    if (!tree->cgroups)
        return error_set(error, ENOTSUP, "`resources` needs bonsai to start with `cgroups: true`");
    return cgroups_check(tree->cgroups, resources, error);
}

static int open_resources(struct daemon *daemon, struct config *config,
                          const struct worker_spec *spec, struct error *error)
{
    int result = check_resources(&daemon->tree, &spec->resources, error);
    if (result == 0 && spec->stdin_kind == STDIN_OPEN)
        result = open_endless_stdin(&daemon->tree, error);
    if (result == 0)
        result = route_open(daemon->log, &spec->setup->route, spec, error);
    if (result == 0)
        result = sockets_hold(daemon, spec, &config->arena, error);
    daemon->tree.forwarded |= spec->forward_signals;
    return result;
}

int setup_prepare(struct daemon *daemon, struct config *config, struct error *error)
{
    int result = setup_look_up(config, daemon->tree.env, error);
    for (struct worker_spec *spec = config->workers; spec && result == 0; spec = spec->next)
        result = open_resources(daemon, config, spec, error);
    return result;
}

void setup_release(struct daemon *daemon, struct config *config)
{
    config->next_released = daemon->tree.released;
    daemon->tree.released = config;
}

void setup_drop(struct daemon *daemon, struct config *config)
{
    if (config && --config->references == 0)
        setup_release(daemon, config);
}

void setup_free_released(struct daemon *daemon)
{
    for (struct config *config; (config = daemon->tree.released);) {
        daemon->tree.released = config->next_released;
        for (struct worker_spec *spec = config->workers; spec && spec->setup; spec = spec->next) {
            if (spec->setup->route.spec)
                route_close(daemon->log, &spec->setup->route);
            sockets_let_go(daemon, spec);
        }
        setup_drop(daemon, config->base);
        config_free(config);
    }
}
