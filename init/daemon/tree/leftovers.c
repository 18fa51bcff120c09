#include "../daemon.h"
#include "os/cgroup.h"
#include "os/family.h"
#include "worker.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_ASKED = 8192
};

struct asked {
    pid_t pid;
    uint32_t marker; /* its worker's */
};

int leftovers_open(struct leftovers *leftovers)
{
    /* Mapped, so that it costs nothing until something is left behind. */
    void *asked = mmap(NULL, MOST_ASKED * sizeof *leftovers->asked, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *leftovers = (struct leftovers){
        .asked = asked, .pid_counter = family_open_counter(), .can_search = family_is_visible()};
    return asked == MAP_FAILED ? -ENOMEM : 0;
}

static bool has_stop_command_running(const struct worker *worker)
{
    return worker->extras && worker->extras->stop_command.pid;
}

void leftovers_examine(struct daemon *daemon, struct worker *worker)
{
    struct leftovers *leftovers = &daemon->tree.leftovers;
    worker->stage = LIFE_UNEXAMINED;
    list_append(&leftovers->workers, &worker->waiting);
    leftovers->look_due = true;
}

void leftovers_forget(struct daemon *daemon, struct worker *worker)
{
    struct leftovers *leftovers = &daemon->tree.leftovers;
    if (worker->stage != LIFE_UNEXAMINED && worker->stage != LIFE_LINGERING)
        return;
    list_remove(&leftovers->workers, &worker->waiting);
    worker->stage = LIFE_NONE;
    for (unsigned i = leftovers->asked_count; i--;)
        if (leftovers->asked[i].marker == worker->marker)
            leftovers->asked[i] = leftovers->asked[--leftovers->asked_count];
}

struct visit {
    struct leftovers *leftovers;
    struct worker *worker;
};

static bool is_remembered(const struct leftovers *leftovers, pid_t pid)
{
    for (unsigned i = 0; i < leftovers->asked_count; i++)
        if (leftovers->asked[i].pid == pid)
            return true;
    return false;
}

/* True at most once for a process, and never for one that had the signal with its group. */
static bool needs_asking(void *context, pid_t pid)
{
    struct leftovers *leftovers = ((struct visit *)context)->leftovers;
    struct worker *worker = ((struct visit *)context)->worker;
    if (is_remembered(leftovers, pid))
        return false;
    if (leftovers->asked_count < MOST_ASKED)
        leftovers->asked[leftovers->asked_count++] = (struct asked){pid, worker->marker};
    else
        worker->all_were_asked = true;
    return !worker->group_was_signalled || getpgid(pid) != worker->process.last_pid;
}

/* What an orphan starts after its stop signal is part of its cleaning up, and is left in peace. */
static void stop_orphan(struct visit *visit, pid_t orphan)
{
    struct worker *worker = visit->worker;
    bool may_ask = worker->stage == LIFE_UNEXAMINED || !worker->all_were_asked;
    worker->has_leftovers = true;
    if (worker->must_be_killed)
        family_signal_tree(orphan, SIGKILL, NULL, NULL);
    else if (may_ask && !is_remembered(visit->leftovers, orphan))
        family_signal_tree(orphan, worker_spec(worker)->stop_signal, needs_asking, visit);
}

static bool owns(const struct daemon *daemon, const struct worker *worker, pid_t group,
                 const struct family_traces *traces)
{
    if (group == worker->process.last_pid && !worker->group_is_empty)
        return true;
    if (traces->marker)
        return traces->marker == worker_marker(daemon, worker);
    return output_has_pipe(&worker->output, traces->pipes[0]) ||
           output_has_pipe(&worker->output, traces->pipes[1]);
}

static void examine_child(void *context, pid_t child)
{
    struct daemon *daemon = context;
    if (process_find(&daemon->processes, child))
        return;
    /* In a flood of orphans most are dead already, and their own children are further down. */
    if (reap_is_due(child)) {
        daemon->tree.leftovers.saw_dead = true;
        return;
    }
    struct family_traces traces = {.marker = family_marker(child)};
    if (!traces.marker)
        traces = family_find_traces(child);
    pid_t group = getpgid(child);
    LIST_EACH(at, &daemon->tree.leftovers.workers) {
        struct worker *worker = CONTAINER_OF(at, struct worker, waiting);
        if (worker_spec(worker)->leftovers == LEFTOVERS_STOP &&
            owns(daemon, worker, group, &traces)) {
            stop_orphan(&(struct visit){&daemon->tree.leftovers, worker}, child);
            return;
        }
    }
}

static void ask_member(void *context, int pid)
{
    struct visit *visit = context;
    if (visit->worker->stage == LIFE_UNEXAMINED && needs_asking(visit, pid))
        family_signal(pid, worker_spec(visit->worker)->stop_signal);
}

static bool search_cgroup(struct daemon *daemon, struct worker *worker)
{
    const char *name = worker->node.spec->name;
    if (worker->must_be_killed)
        cgroup_kill(daemon->tree.cgroups, name);
    struct visit visit = {&daemon->tree.leftovers, worker};
    int count = cgroup_each(daemon->tree.cgroups, name, ask_member, &visit);
    worker->has_leftovers |= count > 0;
    return count >= 0;
}

/* Without /proc, the process group is all that can be known. */
static void search_group(struct worker *worker)
{
    if (worker->group_is_empty)
        return;
    worker->has_leftovers = true;
    if (worker->must_be_killed)
        family_signal(-worker->process.last_pid, SIGKILL);
    else if (!worker->group_was_signalled && worker->stage == LIFE_UNEXAMINED)
        family_signal(-worker->process.last_pid, worker_spec(worker)->stop_signal);
}

static void conclude(struct daemon *daemon, struct worker *worker)
{
    bool is_news = worker->stage == LIFE_UNEXAMINED;
    if (worker->has_leftovers)
        worker->stage = LIFE_LINGERING;
    else
        leftovers_forget(daemon, worker);
    if (is_news || !worker->has_leftovers)
        worker_report(daemon, worker, is_news ? EVENT_EXITED : EVENT_GONE);
}

static void notice_forks(struct daemon *daemon)
{
    struct processes *processes = &daemon->processes;
    pid_t last = family_last_pid(daemon->tree.leftovers.pid_counter);
    processes->fork_mark += last != processes->last_pid;
    processes->last_pid = last;
}

/* If nothing but bonsai has forked since a worker was spawned, it has no other process. */
static void pass_those_alone(struct daemon *daemon)
{
    bool is_current = false;
    LIST_EACH_SAFE(at, &daemon->tree.leftovers.workers) {
        struct worker *worker = CONTAINER_OF(at, struct worker, waiting);
        bool matters = worker_spec(worker)->leftovers == LEFTOVERS_STOP;
        if (matters && !is_current && worker->fork_mark == daemon->processes.fork_mark) {
            notice_forks(daemon);
            is_current = true;
        }
        worker->has_leftovers = has_stop_command_running(worker);
        if (!worker->has_leftovers &&
            (!matters || worker->fork_mark == daemon->processes.fork_mark))
            conclude(daemon, worker);
        else
            worker->group_is_empty |= !family_group_survives(worker->process.last_pid);
    }
}

void leftovers_look(struct daemon *daemon)
{
    struct leftovers *leftovers = &daemon->tree.leftovers;
    leftovers->look_due = false;
    pass_those_alone(daemon);
    if (!leftovers->workers.first)
        return;
    bool searched = !daemon->tree.cgroups && leftovers->can_search &&
                    (!family_may_have_orphans(daemon->processes.listed_length) ||
                     family_each_child(getpid(), examine_child, daemon) == 0);
    LIST_EACH_SAFE(at, &leftovers->workers) {
        struct worker *worker = CONTAINER_OF(at, struct worker, waiting);
        if (!searched && worker_spec(worker)->leftovers == LEFTOVERS_STOP &&
            !(daemon->tree.cgroups && search_cgroup(daemon, worker)))
            search_group(worker);
        conclude(daemon, worker);
    }
    /* So that a new life does not find the last one's remains. */
    if (leftovers->saw_dead)
        sweep_now(daemon);
    leftovers->saw_dead = false;
}
