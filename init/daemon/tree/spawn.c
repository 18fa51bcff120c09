/* Turns a worker's spec into a spawn. */
#include "../control/control.h"
#include "../daemon.h"
#include "../listeners/listeners.h"
#include "../probes/monitor.h"
#include "../sockets/sockets.h"
#include "os/cgroup.h"
#include "os/family.h"
#include "setup.h"
#include "worker.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

uint64_t worker_marker(const struct daemon *daemon, const struct worker *worker)
{
    return family_make_marker(daemon->tree.marker_nonce, worker->marker);
}

static struct spawn *begin(struct daemon *daemon, const struct worker *worker,
                           const struct command_spec *command)
{
    struct spawn *spawn = spawn_begin(&daemon->processes.spawner);
    if (!spawn)
        return NULL;
    const struct node *node = &worker->node;
    const struct worker_spec *spec = worker_spec(worker);
    spawn->argv = command->argv;
    spawn->env = spec->setup->env;
    spawn->path = spec->setup->path;
    spawn->directory = spec->directory.value;
    spawn->confinement = spec->setup->confinement;
    spawn->umask = spec->umask;
    spawn->placement = daemon->tree.placement;
    spawn->marker = worker_marker(daemon, worker);
    spawn_setenv(spawn, FAMILY_MARKER_VARIABLE "=%llu", (unsigned long long)spawn->marker);
    spawn_setenv(spawn, "BONSAI_NAME=%s", node->life_spec->name);
    if (node->parent->spec->supervisor->replicated && node->role == ROLE_CONFIGURED)
        spawn_setenv(spawn, "BONSAI_REPLICA=%s", strrchr(node->life_spec->name, '.') + 1);
    return spawn;
}

struct spawn *worker_begin_helper(struct daemon *daemon, const struct worker *worker,
                                  const struct command_spec *command)
{
    struct spawn *spawn = begin(daemon, worker, command);
    if (spawn) {
        spawn_lend(spawn, daemon->tree.null, STDIN_FILENO);
        spawn_setenv(spawn, "BONSAI_PID=%d", worker->process.last_pid);
    }
    return spawn;
}

/* The last few descriptors are kept for stopping, probing and the control socket. */
static int check_reserve(const struct daemon *daemon)
{
    enum {
        RESERVE = 16,
        FOR_A_WORKER = 4
    };
    size_t limit = daemon->loop.capacity;
    int lowest_free = fcntl(daemon->tree.null, F_DUPFD_CLOEXEC, 0);
    if (lowest_free < 0)
        return -errno;
    close(lowest_free);
    return (size_t)lowest_free + FOR_A_WORKER + MIN(RESERVE, limit / 8) > limit ? -EMFILE : 0;
}

static int connect_output(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    const struct worker_spec *spec = worker_spec(worker);
    const struct identity *identity = confinement_identity(spawn->confinement);
    int fds[2];
    int result = output_begin(daemon->log, &worker->output, worker->node.life_spec->name,
                              &spec->setup->route, fds);
    for (int i = 0; i < 2 && result == 0; i++) {
        if (worker->extras)
            worker->extras->output_fds[i] = fds[i];
        /* So that it can open /dev/stdout. */
        if (identity && fds[i] > STDERR_FILENO)
            (void)!fchown(fds[i], identity->uid, identity->gid);
        spawn_lend(spawn, fds[i] < 0 ? daemon->tree.null : fds[i], STDOUT_FILENO + i);
    }
    return result;
}

static int connect_standard(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    const struct tree *tree = &daemon->tree;
    bool endless = worker_spec(worker)->stdin_kind == STDIN_OPEN;
    spawn_lend(spawn, endless ? tree->open_stdin : tree->null, STDIN_FILENO);
    if (worker->node.role == ROLE_TASK)
        return control_connect_task(daemon, worker, spawn);
    int result = worker->has_pipes ? 0 : check_reserve(daemon);
    if (result == 0)
        result = connect_output(daemon, worker, spawn);
    worker->has_pipes |= result == 0;
    return result;
}

static int join_cgroup(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    const struct cgroups *cgroups = daemon->tree.cgroups;
    const char *name = worker->node.life_spec->name;
    int fd = cgroups ? cgroup_prepare(cgroups, name, &worker_spec(worker)->resources) : 0;
    if (!cgroups || fd < 0)
        return fd;
    spawn_give(spawn, fd, SPAWN_JOIN_CGROUP);
    spawn->own_memory = worker_spec(worker)->resources.memory;
    worker->extras->oom_kills = cgroup_oom_kills(cgroups, name);
    return 0;
}

/* A later step's descriptor replaces an earlier one's. */
static const struct {
    int (*run)(struct daemon *daemon, struct worker *worker, struct spawn *spawn);
    const char *words;
} STEPS[] = {
    {connect_standard, "open its output"}, {listeners_connect, "open its event pipes"},
    {sockets_lend, "pass on its sockets"}, {monitor_connect, "prepare its readiness check"},
    {join_cgroup, "make its cgroup"},
};

int worker_spawn(struct daemon *daemon, struct worker *worker, const struct process_kind *kind)
{
    worker->marker = ++daemon->tree.marker_serial;
    struct spawn *spawn = begin(daemon, worker, &worker->node.life_spec->command);
    for (size_t i = 0; spawn && i < COUNT_OF(STEPS); i++) {
        int result = STEPS[i].run(daemon, worker, spawn);
        if (result < 0) {
            worker->failed_step = STEPS[i].words;
            spawn_cancel(spawn);
            return result;
        }
    }
    int result = spawn ? process_start(daemon, &worker->process, kind, spawn) : -EAGAIN;
    if (result < 0)
        worker->failed_step = "start a process";
    return result;
}
