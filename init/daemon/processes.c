#include "daemon.h"

#include "os/descriptors.h"
#include "os/family.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Enough to keep the processors busy, and few enough for each to start soon. */
    SPAWNS_AT_ONCE = 8,
    /* The other lanes are left for probes and stop commands. */
    WORKER_LANES = SPAWN_LANES - 16,
};

/* We block for a spawn this young, but only briefly. An older one is looked at now and then. */
#define SPAWN_YOUTH (20 * MILLISECOND)
#define SPAWN_WAIT (1 * MILLISECOND)
#define SLOWEST_LOOK (250 * MILLISECOND)
/* Long enough for an exec. The rest keeps a crash loop from taking up bonsai's time. */
#define HEAD_START (500 * MICROSECOND)
#define HEAD_START_REST (2 * MILLISECOND)

static uint32_t hash_of(const struct table_item *item)
{
    return (uint32_t)CONTAINER_OF(item, struct process, by_pid)->pid;
}

void processes_reserve(struct processes *processes, size_t count)
{
    table_reserve(&processes->table, count, hash_of);
}

struct process *process_find(const struct processes *processes, pid_t pid)
{
    for (struct table_item *at = table_chain(&processes->table, (uint32_t)pid); at; at = at->next)
        if (hash_of(at) == (uint32_t)pid)
            return CONTAINER_OF(at, struct process, by_pid);
    return NULL;
}

static void settle(struct daemon *daemon, struct process *process)
{
    struct spawn_result result;
    if (spawner_settle(&daemon->processes.spawner, process, &result) && process->kind->settled)
        process->kind->settled(daemon, process, &result);
}

static void close_spent_pidfd(struct processes *processes)
{
    if (processes->spent_pidfd > 0)
        close(processes->spent_pidfd);
    processes->spent_pidfd = 0;
}

static void forget(struct daemon *daemon, struct process *process)
{
    close_spent_pidfd(&daemon->processes);
    watch_stop(&daemon->loop, &process->pidfd);
    daemon->processes.spent_pidfd = process->pidfd.fd;
    process->pidfd.fd = -1;
    table_remove(&daemon->processes.table, &process->by_pid, (uint32_t)process->pid);
    daemon->processes.listed_length -= family_listed_length(process->pid);
    process->pid = 0;
}

void processes_collect(struct daemon *daemon, const struct reaped *reaped)
{
    struct process *process = process_find(&daemon->processes, reaped->pid);
    if (process) {
        settle(daemon, process);
        forget(daemon, process);
        process->kind->ended(daemon, process, reaped);
        return;
    }
    daemon->tree.leftovers.look_due = true;
    if (daemon->options->warn_of_orphans)
        log_message(daemon->log, "reaped the orphan %d", reaped->pid);
}

static void on_pidfd(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    struct daemon *daemon = daemon_of_loop(loop);
    struct reaped reaped;
    if (reap_pidfd(watch->fd, &reaped) > 0) {
        processes_collect(daemon, &reaped);
        return;
    }
    /* The kernel is too old for that, or a tracer has yet to let go: leave it to the sweep. */
    watch_close(loop, watch);
    daemon->sweep.is_due = true;
}

static void admit(struct daemon *daemon, struct process *process, const struct process_kind *kind,
                  pid_t pid, int pidfd)
{
    struct processes *processes = &daemon->processes;
    *process = (struct process){
        .pidfd = {.ready = on_pidfd, .fd = pidfd}, .kind = kind, .pid = pid, .last_pid = pid};
    table_add(&processes->table, &process->by_pid, (uint32_t)pid);
    if (watch_start(&daemon->loop, &process->pidfd, WATCH_READ) < 0)
        watch_close(&daemon->loop, &process->pidfd);
    processes->fork_mark += pid != processes->last_pid + 1;
    processes->last_pid = pid;
    processes->listed_length += family_listed_length(pid);
    daemon->sweep.childless = false;
}

int process_start(struct daemon *daemon, struct process *process, const struct process_kind *kind,
                  struct spawn *spawn)
{
    struct processes *processes = &daemon->processes;
    int pidfd;
    pid_t pid = spawn_start(&processes->spawner, spawn, process, daemon->loop.now, &pidfd);
    if (pid < 0)
        return pid;
    admit(daemon, process, kind, pid, pidfd);
    processes->last_spawn_at = daemon->loop.now;
    return 0;
}

pid_t process_fork(struct daemon *daemon, struct process *process, const struct process_kind *kind,
                   int kept_fd)
{
    pid_t pid = fork();
    if (pid < 0)
        return -errno;
    /* Its copies would keep our pipes and connections open for as long as it is blocked. */
    if (pid == 0)
        descriptors_keep_only(0, &kept_fd, 1);
    else
        admit(daemon, process, kind, pid, -1);
    return pid;
}

/* A child that is still in flight may not have made its group yet. */
static void deliver(const struct process *process, int (*send)(pid_t, int), int signal_number,
                    bool whole_group)
{
    if (process->pid && (!whole_group || send(-process->pid, signal_number) < 0))
        send(process->pid, signal_number);
}

void process_signal(const struct process *process, int signal_number, bool whole_group)
{
    /* The leader may have moved to another group, and must not escape KILL by that. */
    if (whole_group && signal_number == SIGKILL)
        deliver(process, kill, SIGKILL, false);
    deliver(process, kill, signal_number, whole_group);
}

void process_ask_to_stop(const struct process *process, int signal_number, bool whole_group)
{
    deliver(process, family_signal, signal_number, whole_group);
}

void process_abandon(struct daemon *daemon, struct process *process)
{
    if (!process->pid)
        return;
    process_signal(process, SIGKILL, true);
    spawner_disown(&daemon->processes.spawner, process);
    forget(daemon, process);
}

static uint64_t young_since(const struct daemon *daemon)
{
    return daemon->loop.now - MIN(daemon->loop.now, SPAWN_YOUTH);
}

bool processes_have_room(const struct daemon *daemon)
{
    const struct spawner *spawner = &daemon->processes.spawner;
    return spawner_count(spawner, young_since(daemon)) < SPAWNS_AT_ONCE &&
           spawner_count(spawner, 0) < WORKER_LANES;
}

void processes_give_head_start(struct daemon *daemon)
{
    /* A service manager can have every sleep of ours stretched. */
    if (daemon->loop.now < daemon->processes.last_head_start + HEAD_START_REST ||
        prctl(PR_GET_TIMERSLACK) > (int)HEAD_START)
        return;
    daemon->processes.last_head_start = daemon->loop.now;
    nanosleep(&(struct timespec){.tv_nsec = HEAD_START}, NULL);
}

static uint64_t settle_spawns(struct daemon *daemon)
{
    struct processes *processes = &daemon->processes;
    /* Nothing waits for a wrapped command's exec: if that fails, its exit says so. */
    if (!daemon_has_tree(daemon))
        return FOREVER;
    if (!processes->spawner.busy) {
        spawner_trim(&processes->spawner);
        return FOREVER;
    }
    /* Blocking is for when there is nothing better to do. */
    bool can_block = tree_deadline(daemon) <= daemon->loop.now ||
                     spawner_wait(&processes->spawner, young_since(daemon), SPAWN_WAIT);
    uint64_t age = loop_tick(&daemon->loop) - processes->last_spawn_at;
    for (struct process *process; (process = spawner_finished(&processes->spawner));)
        settle(daemon, process);
    if (age < SPAWN_YOUTH)
        return can_block ? 0 : daemon->loop.now + SPAWN_WAIT;
    return daemon->loop.now + MIN(age / 8, SLOWEST_LOOK);
}

uint64_t processes_step(struct daemon *daemon)
{
    uint64_t spawns_due = settle_spawns(daemon);
    uint64_t sweep_due = sweep_step(daemon);
    close_spent_pidfd(&daemon->processes);
    return MIN(spawns_due, sweep_due);
}
