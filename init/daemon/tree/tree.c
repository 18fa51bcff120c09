#include "../control/control.h"
#include "../daemon.h"
#include "../host.h"
#include "../listeners/listeners.h"
#include "../probes/monitor.h"
#include "../schedule/schedule.h"
#include "../sockets/sockets.h"
#include "changes.h"
#include "machine/machine.h"
#include "os/cgroup.h"
#include "os/descriptors.h"
#include "os/files.h"
#include "os/terminal.h"
#include "report.h"
#include "setup.h"
#include "worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STEP_ACTIONS = 1024,
    DESCRIPTORS_PER_WORKER = 5,
    DESCRIPTORS_BESIDES = 128,
    ROOMY_DESCRIPTOR_LIMIT = 256
};

static struct node *create_node(struct core *core, const struct child_spec *spec)
{
    if (spec->supervisor)
        return calloc(1, sizeof(struct node));
    struct worker *worker = worker_create(daemon_of_core(core));
    return worker ? &worker->node : NULL;
}

static int reserve_node(struct core *core, struct node *node, const struct child_spec *spec)
{
    return spec->worker ? worker_reserve(daemon_of_core(core), worker_of(node), spec) : 0;
}

static void destroy_node(struct core *core, struct node *node)
{
    if (node->spec->worker)
        worker_destroy(daemon_of_core(core), worker_of(node));
    else
        free(node);
}

static void observe(struct core *core, const struct notice *notice)
{
    struct daemon *daemon = daemon_of_core(core);
    if (!notice->node->group) {
        struct worker *worker = worker_of(notice->node);
        if (notice->kind == NOTICE_RESPECIFIED)
            worker_follow_spec(daemon, worker);
        if (worker->extras) {
            monitor_observe(daemon, worker, notice);
            schedule_observe(daemon, worker, notice);
        }
    }
    report_observe(daemon, notice);
    listeners_observe(daemon, notice);
    control_observe(daemon, notice);
}

static void release_config(struct core *core, struct config *config)
{
    setup_release(daemon_of_core(core), config);
}

static const struct core_host HOST = {create_node, reserve_node, destroy_node, observe,
                                      release_config};

void tree_hear_line(void *context, struct output *output, enum stream_id stream, const char *line,
                    size_t length)
{
    struct worker *worker = CONTAINER_OF(output, struct worker, output);
    monitor_hear_line(context, worker, line, length);
    control_hear_line(context, worker, stream, line, length);
}

int tree_apply(struct daemon *daemon, const struct event *event)
{
    return core_apply(&daemon->core, daemon->loop.now, event);
}

static void carry_out(struct daemon *daemon, const struct action *action)
{
    switch (action->kind) {
    case ACTION_SPAWN:
        worker_start(daemon, worker_of(action->node));
        break;
    case ACTION_STOP:
        worker_stop(daemon, worker_of(action->node));
        break;
    case ACTION_KILL:
        worker_kill(daemon, worker_of(action->node));
        break;
    case ACTION_FINISH:
        break;
    }
}

static bool command_is_due(const struct daemon *daemon)
{
    return daemon->options->command && daemon->command.stage == COMMAND_NOT_STARTED &&
           daemon->shutdown.phase == PHASE_RUNNING && daemon->core.root->state == STATE_UP;
}

__attribute__((noinline)) void tree_step(struct daemon *daemon)
{
    if (daemon->tree.leftovers.look_due)
        leftovers_look(daemon);
    if (daemon->tree.reload_due)
        changes_reload_for_signal(daemon);
    struct action action;
    for (int i = 0; i < STEP_ACTIONS && core_next(&daemon->core, daemon->loop.now, &action); i++)
        carry_out(daemon, &action);
    workers_spawn(daemon);
    if (command_is_due(daemon)) {
        daemon->core.has_dependent = true;
        command_start(daemon);
    }
    control_step(daemon);
    setup_free_released(daemon);
}

uint64_t tree_deadline(const struct daemon *daemon)
{
    const struct tree *tree = &daemon->tree;
    if ((tree->leftovers.look_due && tree->leftovers.workers.first) ||
        (tree->unspawned.first && processes_have_room(daemon)))
        return 0;
    return core_deadline(&daemon->core);
}

void tree_adopt_config(struct daemon *daemon, struct config *config)
{
    struct tree *tree = &daemon->tree;
    setup_drop(daemon, tree->config);
    tree->config = config;
    tree->on_exit = config->top.machine.on_exit;
    daemon->core.exit_when_idle = config->top.exit_when_idle && !daemon->options->command;
    for (uint32_t i = 0; i < config->warnings.count; i++)
        log_message(daemon->log, "warning: %s", config->warnings.items[i]);
}

void tree_make_room(struct daemon *daemon, const struct config *config)
{
    log_widen(daemon->log, config->longest_name);
    size_t needed = (size_t)daemon->tree.worker_count * DESCRIPTORS_PER_WORKER;
    /* Where descriptors are short, output needs them more: SIGCHLD can stand in for a pidfd. */
    if (needed + DESCRIPTORS_BESIDES > daemon->loop.capacity)
        daemon->processes.spawner.has_pidfds = false;
    if (needed > daemon->tree.descriptor_room) {
        daemon->tree.descriptor_room = MIN(needed + DESCRIPTORS_BESIDES, daemon->loop.capacity - 1);
        descriptors_grow(daemon->tree.null, daemon->tree.descriptor_room);
    }
}

static void keep_from_workers(void *context, int fd)
{
    struct tree *tree = context;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    if (tree->inherited_count < MOST_INHERITED)
        tree->inherited[tree->inherited_count++] = fd;
}

void tree_prepare_command(struct daemon *daemon, struct spawn *spawn)
{
    for (unsigned i = 0; i < daemon->tree.inherited_count; i++)
        spawn_lend(spawn, daemon->tree.inherited[i], daemon->tree.inherited[i]);
}

void tree_close_inherited(struct daemon *daemon)
{
    while (daemon->tree.inherited_count)
        close(daemon->tree.inherited[--daemon->tree.inherited_count]);
}

static int prepare_for_spawning(struct daemon *daemon, struct error *error)
{
    struct tree *tree = &daemon->tree;
    descriptors_each_inherited(keep_from_workers, tree);
    tree->open_stdin = -1;
    tree->marker_nonce = (uint32_t)(daemon->loop.now >> 4);
    if ((tree->null = descriptors_open_null()) < 0)
        return error_system(error, -tree->null, "cannot open /dev/null");
    if (daemon->loop.capacity >= ROOMY_DESCRIPTOR_LIMIT)
        spawner_reserve_parking(&daemon->processes.spawner, tree->null);
    /* A session of their own keeps workers off our terminal. Without one it would only cost time.
     */
    int terminal = terminal_open();
    tree->placement = terminal < 0 ? SPAWN_IN_NEW_GROUP : SPAWN_IN_NEW_SESSION;
    if (terminal >= 0)
        close(terminal);
    return leftovers_open(&tree->leftovers) < 0 ? error_no_memory(error) : 0;
}

static int prepare_machine(struct daemon *daemon, const struct top_spec *top, struct error *error)
{
    if (daemon->in_machine) {
        int result = machine_configure(&top->machine, error);
        if (result < 0)
            return result;
        buttons_open(daemon);
    } else if (top->machine.given) {
        log_message(daemon->log,
                    "warning: `machine` is ignored, since this is not a kernel's init");
    }
    if (top->cgroups == CGROUPS_OFF || (top->cgroups == CGROUPS_UNSET && !daemon->in_machine))
        return 0;
    int result = cgroups_open(&daemon->tree.cgroups, error);
    return top->cgroups == CGROUPS_ON ? result : 0;
}

static void write_pid_file(struct daemon *daemon, const char *path)
{
    char text[16];
    struct buffer out = BUFFER_OVER(text);
    buffer_format(&out, "%d\n", getpid());
    int result = files_write(path, O_CREAT | O_NOFOLLOW, out.data, out.length);
    if (result < 0)
        log_message(daemon->log, "warning: cannot write %s: %s", path, strerror(-result));
    else
        daemon->tree.pid_file = arena_string(&daemon->tree.arena, path);
}

/* Not inlined, or wrapping a command would touch the stack that this needs. */
__attribute__((noinline)) int tree_open(struct daemon *daemon, struct error *error)
{
    struct tree *tree = &daemon->tree;
    struct host host;
    struct config *config;
    host_init(&host, true);
    int result = config_load(&host.config, &daemon->options->source, &config, error);
    if (result < 0)
        return result;
    tree_adopt_config(daemon, config);
    if ((result = prepare_machine(daemon, &config->top, error)) < 0 ||
        (result = prepare_for_spawning(daemon, error)) < 0)
        return result;
    if (daemon->options->command)
        log_share_console(daemon->log);
    control_open(daemon);
    if (setup_base_environment(&tree->arena, &tree->env) < 0)
        return error_no_memory(error);
    if ((result = setup_prepare(daemon, config, error)) < 0)
        return result;
    if (core_open(&daemon->core, &HOST, config->root, loop_tick(&daemon->loop)) < 0)
        return error_no_memory(error);
    tree_make_room(daemon, config);
    if (config->top.pid_file)
        write_pid_file(daemon, config->top.pid_file);
    return 0;
}

void tree_close(struct daemon *daemon)
{
    struct tree *tree = &daemon->tree;
    control_close(daemon);
    sockets_close(daemon);
    if (tree->pid_file)
        unlink(tree->pid_file);
    if (!tree->cgroups)
        return;
    NODE_EACH_BELOW(node, daemon->core.root)
        if (!node->group)
            cgroup_remove(tree->cgroups, node->spec->name);
    cgroups_close(tree->cgroups);
}
