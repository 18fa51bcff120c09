#include "worker.h"

#include "../daemon.h"
#include "../listeners/listeners.h"
#include "../probes/monitor.h"
#include "../schedule/schedule.h"
#include "base/text.h"
#include "os/cgroup.h"
#include "report.h"
#include "setup.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct extras *worker_reserve_extras(struct worker *worker)
{
    if (!worker->extras && (worker->extras = calloc(1, sizeof *worker->extras)))
        worker->extras->owner = worker;
    return worker->extras;
}

struct worker *worker_create(struct daemon *daemon)
{
    daemon->tree.workers.size = sizeof(struct worker);
    struct worker *worker = slab_take(&daemon->tree.workers);
    if (!worker)
        return NULL;
    output_init(&worker->output);
    processes_reserve(&daemon->processes, ++daemon->tree.worker_count);
    return worker;
}

int worker_reserve(struct daemon *daemon, struct worker *worker, const struct child_spec *spec)
{
    if ((spec->worker->stop_command.argv || daemon->tree.cgroups) && !worker_reserve_extras(worker))
        return -ENOMEM;
    int result = monitor_reserve(daemon, worker, spec->worker);
    if (result == 0)
        result = schedule_reserve(daemon, worker, spec->worker);
    if (result == 0)
        result = listeners_reserve(daemon, worker, spec->worker);
    return result;
}

void worker_destroy(struct daemon *daemon, struct worker *worker)
{
    /* Only a worker that KILL did not end can still have a process. */
    process_abandon(daemon, &worker->process);
    leftovers_forget(daemon, worker);
    if (worker->extras) {
        process_abandon(daemon, &worker->extras->stop_command);
        monitor_free(daemon, worker);
        schedule_free(daemon, worker);
        listeners_free(daemon, worker);
    }
    if (daemon->tree.cgroups && worker->node.life)
        cgroup_remove(daemon->tree.cgroups, worker->node.spec->name);
    output_close(daemon->log, &worker->output);
    daemon->tree.worker_count--;
    free(worker->extras);
    slab_give(&daemon->tree.workers, worker);
}

void worker_report(struct daemon *daemon, struct worker *worker, enum event_kind kind)
{
    tree_apply(daemon, &(struct event){
                           .kind = kind,
                           .node = &worker->node,
                           .life = worker->node.life,
                           .end = worker->end,
                           .status = worker->status,
                           .lingering = worker->stage == LIFE_LINGERING,
                       });
}

static void set_end(struct worker *worker, enum end end, int status)
{
    worker->end = end;
    worker->status = (uint8_t)status;
}

static void set_failed_start(struct worker *worker, enum spawn_fault fault, int error)
{
    worker->error = (uint8_t)error;
    if (error_is_shortage(error))
        set_end(worker, END_SETUP_FAILED, 1);
    else if (fault == SPAWN_SETUP_FAILED)
        set_end(worker, END_SETUP_FAILED, 126);
    else
        set_end(worker, END_CANNOT_RUN, fault == SPAWN_EXEC_FAILED && error == ENOENT ? 127 : 126);
}

static void on_settled(struct daemon *daemon, struct process *process,
                       const struct spawn_result *result)
{
    struct worker *worker = CONTAINER_OF(process, struct worker, process);
    if (result->fault == SPAWN_OK) {
        report_started(daemon, worker);
        if (worker_spec(worker)->ready.kind == PROBE_EXEC)
            worker_report(daemon, worker, EVENT_READY);
        else
            monitor_await_ready(daemon, worker, result);
    } else if (result->fault != SPAWN_INTERRUPTED) {
        worker->failed_step = result->step;
        set_failed_start(worker, result->fault, result->error);
    }
}

static void on_ended(struct daemon *daemon, struct process *process, const struct reaped *reaped)
{
    struct worker *worker = CONTAINER_OF(process, struct worker, process);
    bool killed = reaped->change == CHILD_KILLED;
    if (!worker->failed_step)
        set_end(worker, killed ? END_SIGNAL : END_EXIT, reaped->value + (killed ? 128 : 0));
    if (daemon->tree.cgroups && worker->status)
        worker->out_of_memory = cgroup_oom_kills(daemon->tree.cgroups, worker->node.spec->name) >
                                worker->extras->oom_kills;
    /* What it said before it died counts: its last words, and that it was ready. */
    output_end(daemon->log, &worker->output);
    if (monitor_drain(daemon, worker))
        leftovers_examine(daemon, worker);
}

static const struct process_kind WORKER = {on_settled, on_ended};

void worker_start(struct daemon *daemon, struct worker *worker)
{
    worker->failed_step = NULL;
    worker->group_was_signalled = worker->group_is_empty = worker->must_be_killed = false;
    worker->was_signalled = worker->all_were_asked = worker->out_of_memory = false;
    worker->process.last_pid = 0;
    worker->stage = LIFE_UNSPAWNED;
    /* The last life's spec may be freed before the spawn. */
    worker_follow_spec(daemon, worker);
    list_append(&daemon->tree.unspawned, &worker->waiting);
}

void worker_follow_spec(struct daemon *daemon, struct worker *worker)
{
    /* A confinement's own words go with its config. */
    if (worker->failed_step && worker->end == END_CANNOT_RUN &&
        !text_starts_with(worker->failed_step, SPAWN_STEP_RUN))
        worker->failed_step = "confine it";
    if (worker->has_pipes)
        output_rebind(daemon->log, &worker->output, worker->node.life_spec->name,
                      &worker_spec(worker)->setup->route);
}

static void leave_queue(struct daemon *daemon, struct worker *worker)
{
    list_remove(&daemon->tree.unspawned, &worker->waiting);
    worker->stage = LIFE_NONE;
}

static bool is_lone_restart(const struct daemon *daemon, const struct node *node)
{
    return node->last.failed && !node->pending && !daemon->tree.unspawned.first;
}

void workers_spawn(struct daemon *daemon)
{
    /* Spawns that fail take no room, so they are counted too. */
    for (int tries = SPAWN_LANES;
         tries && daemon->tree.unspawned.first && processes_have_room(daemon); tries--) {
        struct worker *worker = CONTAINER_OF(daemon->tree.unspawned.first, struct worker, waiting);
        leave_queue(daemon, worker);
        int result = worker_spawn(daemon, worker, &WORKER);
        worker->stage = result < 0 ? LIFE_NONE : LIFE_RUNNING;
        worker->fork_mark = daemon->processes.fork_mark;
        if (result < 0) {
            set_failed_start(worker, SPAWN_SETUP_FAILED, -result);
            worker_report(daemon, worker, EVENT_EXITED);
        } else if (is_lone_restart(daemon, &worker->node)) {
            processes_give_head_start(daemon);
        }
    }
}

bool worker_signal(const struct worker *worker, int signal_number)
{
    process_signal(&worker->process, signal_number, false);
    return worker->process.pid;
}

static void send_stop_signal(struct worker *worker)
{
    const struct worker_spec *spec = worker_spec(worker);
    worker->was_signalled = true;
    worker->group_was_signalled = spec->stop_group && worker->process.pid;
    process_ask_to_stop(&worker->process, spec->stop_signal, spec->stop_group);
}

static void on_stop_command_ended(struct daemon *daemon, struct process *process,
                                  const struct reaped *reaped)
{
    struct worker *worker = CONTAINER_OF(process, struct extras, stop_command)->owner;
    daemon->tree.leftovers.look_due = true;
    bool failed = reaped->change == CHILD_KILLED || reaped->value != 0;
    if (failed && worker->process.pid && !worker->must_be_killed && !worker->was_signalled) {
        log_message(daemon->log, "%s: its stop_command failed, so it gets its stop signal",
                    worker->node.spec->name);
        send_stop_signal(worker);
    }
}

static const struct process_kind STOP_COMMAND = {.ended = on_stop_command_ended};

static bool run_stop_command(struct daemon *daemon, struct worker *worker)
{
    const struct command_spec *command = &worker_spec(worker)->stop_command;
    if (!command->argv || worker->extras->stop_command.pid)
        return false;
    struct spawn *spawn = worker_begin_helper(daemon, worker, command);
    if (!spawn)
        return false;
    for (int i = 0; i < 2; i++) {
        int fd = worker->extras->output_fds[i];
        spawn_lend(spawn, fd > 0 ? fd : daemon->tree.null, STDOUT_FILENO + i);
    }
    /* A suspended worker could not answer it. */
    process_signal(&worker->process, SIGCONT, true);
    return process_start(daemon, &worker->extras->stop_command, &STOP_COMMAND, spawn) == 0;
}

static bool cancel_spawn(struct daemon *daemon, struct worker *worker, int signal_number)
{
    if (worker->stage != LIFE_UNSPAWNED)
        return false;
    leave_queue(daemon, worker);
    set_end(worker, END_SIGNAL, 128 + signal_number);
    worker_report(daemon, worker, EVENT_EXITED);
    return true;
}

void worker_stop(struct daemon *daemon, struct worker *worker)
{
    if (!cancel_spawn(daemon, worker, worker_spec(worker)->stop_signal) && worker->process.pid &&
        !run_stop_command(daemon, worker))
        send_stop_signal(worker);
}

void workers_hurry(struct daemon *daemon)
{
    NODE_EACH_BELOW(node, daemon->core.root) {
        struct worker *worker = node->group ? NULL : worker_of(node);
        if (worker && node->state == STATE_STOPPING && !worker->was_signalled)
            send_stop_signal(worker);
    }
    tree_apply(daemon, &(struct event){.kind = EVENT_HURRY});
}

void worker_kill(struct daemon *daemon, struct worker *worker)
{
    if (cancel_spawn(daemon, worker, SIGKILL))
        return;
    worker->must_be_killed = true;
    process_signal(&worker->process, SIGKILL, true);
    if (worker->extras)
        process_signal(&worker->extras->stop_command, SIGKILL, true);
    daemon->tree.leftovers.look_due = true;
}
