#include "daemon.h"

#include "os/family.h"

#include <errno.h>
#include <unistd.h>

enum {
    SWEEP_BATCH = 128,
    /* In a large tree, to list our children once costs as much as this many waits for any. */
    WAITS_TO_A_LISTING = 16,
    LARGE_TREE = 400,
    LISTING_BATCH = 4096,
};

/* A sweep walks every child in the kernel. This much rest for each keeps that a small share. */
#define SWEEP_REST_PER_CHILD (5 * MICROSECOND)
/* It also holds a lock that a spawn needs, so it lets a restart go first. */
#define SWEEP_DELAY_PER_CHILD (1 * MICROSECOND)
#define REST_AFTER_FAILURE (20 * MILLISECOND)

static bool reap_one(struct daemon *daemon, pid_t pid)
{
    struct reaped reaped;
    if (reap_pid(pid, &reaped) <= 0)
        return false;
    processes_collect(daemon, &reaped);
    return true;
}

void sweep_hear_of_child(struct daemon *daemon, pid_t pid)
{
    if (pid > 0)
        reap_one(daemon, pid);
    /* Signals merge, so this one may stand for any number of others. */
    struct sweep *sweep = &daemon->sweep;
    if (!sweep->is_due)
        sweep->not_before =
            MAX(sweep->not_before,
                daemon->loop.now + daemon->processes.table.count * SWEEP_DELAY_PER_CHILD);
    sweep->is_due = true;
}

struct listing {
    struct daemon *daemon;
    int left;
};

static void reap_if_orphan(void *context, pid_t child)
{
    struct listing *listing = context;
    if (listing->left && !process_find(&listing->daemon->processes, child))
        listing->left -= reap_one(listing->daemon, child);
}

static void rest(struct daemon *daemon, uint64_t extra)
{
    daemon->sweep.not_before =
        daemon->loop.now + extra + daemon->processes.table.count * SWEEP_REST_PER_CHILD;
}

/* Each wait for any child walks past all the workers, where a wait for a named one does not. */
static bool sweep_by_name(struct daemon *daemon)
{
    struct listing listing = {daemon, LISTING_BATCH};
    if (daemon->processes.table.count < LARGE_TREE || !daemon->tree.leftovers.can_search ||
        family_each_child(getpid(), reap_if_orphan, &listing) < 0)
        return false;
    if (listing.left)
        rest(daemon, 0);
    return true;
}

void sweep_now(struct daemon *daemon)
{
    struct sweep *sweep = &daemon->sweep;
    sweep->is_due = true;
    for (int i = 0, orphans = 0; i < SWEEP_BATCH; i++) {
        struct reaped reaped;
        int result = reap_any(&reaped);
        if (result <= 0) {
            sweep->is_due = result < 0 && result != -ECHILD;
            sweep->childless = result == -ECHILD;
            rest(daemon, sweep->is_due ? REST_AFTER_FAILURE : 0);
            return;
        }
        bool is_orphan = !process_find(&daemon->processes, reaped.pid);
        processes_collect(daemon, &reaped);
        if (is_orphan && ++orphans == WAITS_TO_A_LISTING && sweep_by_name(daemon))
            return;
    }
}

uint64_t sweep_step(struct daemon *daemon)
{
    const struct sweep *sweep = &daemon->sweep;
    if (sweep->is_due && (sweep->not_before <= daemon->loop.now || !daemon->processes.table.count))
        sweep_now(daemon);
    return sweep->is_due ? sweep->not_before : FOREVER;
}
