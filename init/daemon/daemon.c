/* The order of start-up, and the main loop. */
#include "daemon.h"

#include "base/text.h"
#include "os/descriptors.h"
#include "os/memory.h"
#include "os/reap.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Without a tree there are a handful of descriptors, though they may come after inherited ones. */
enum {
    FEW_DESCRIPTORS = 64
};

enum {
    MOMENT_MS = 5
};

static int choose_backend(enum loop_choice *choice, struct error *error)
{
    const char *name = getenv("BONSAI_BACKEND");
    if (!name || !*name)
        *choice = LOOP_BEST;
    else if (!strcasecmp(name, "io_uring"))
        *choice = LOOP_IO_URING;
    else if (!strcasecmp(name, "epoll"))
        *choice = LOOP_EPOLL;
    else
        return error_set(error, EINVAL, "BONSAI_BACKEND must be io_uring or epoll");
    return 0;
}

static int open_log(struct daemon *daemon)
{
    const char *no_colour = getenv("NO_COLOR");
    struct log_options options = {
        .colour_allowed = !no_colour || !*no_colour, .tap = tree_hear_line, .context = daemon};
    return log_open(&daemon->log, &daemon->loop, &options);
}

static int prepare_loop(struct daemon *daemon, struct error *error)
{
    int result = signals_open(daemon);
    if (result < 0)
        return error_system(error, -result, "cannot receive signals");
    size_t capacity = (size_t)daemon->signals.fd + FEW_DESCRIPTORS;
    if (daemon->options->mode == MODE_TREE)
        capacity = descriptors_raise_limit(&daemon->processes.spawner.file_limit);
    if ((result = loop_prepare(&daemon->loop, capacity, error)) < 0)
        return result;
    if ((result = watch_start(&daemon->loop, &daemon->signals, WATCH_READ)) < 0)
        return error_system(error, -result, "cannot receive signals");
    return 0;
}

static int attach_backend(struct daemon *daemon, enum loop_choice choice, struct error *error)
{
    int result = loop_attach(&daemon->loop, choice, error);
    if (result < 0 && daemon->options->mode != MODE_WRAP)
        return result;
    /* It is too late to refuse, since COMMAND runs. */
    if (result < 0)
        log_message(daemon->log, "warning: %s; going on without it", error->text);
    else if (daemon->options->verbose)
        log_message(daemon->log, "using %s", loop_backend_name(&daemon->loop));
    return 0;
}

static void become_parent(struct daemon *daemon)
{
    const struct options *options = daemon->options;
    daemon->processes.is_pid_1 = getpid() == 1;
    if (options->parent_death_signal)
        prctl(PR_SET_PDEATHSIG, options->parent_death_signal);
    if (daemon->processes.is_pid_1 || (options->subreaper && reap_adopt_orphans() == 0))
        return;
    if (options->warn_unless_reaping)
        log_message(daemon->log, "not PID 1 and not a subreaper (-s), so orphans go elsewhere");
}

/*
 * To set a backend up and tear it down is a sixth of all that wrapping costs, so a command gets a
 * moment in which to end, and leave nothing behind, without one.
 */
static bool is_over_at_once(struct daemon *daemon)
{
    if (poll(&(struct pollfd){.fd = daemon->signals.fd, .events = POLLIN}, 1, MOMENT_MS) <= 0)
        return false;
    loop_tick(&daemon->loop);
    signals_take(daemon);
    shutdown_step(daemon);
    return daemon->shutdown.phase == PHASE_WRITING && log_finish(daemon->log);
}

/* Not inlined, so that its frames are among those that memory_trim gives back. */
__attribute__((noinline)) static int start(struct daemon *daemon, struct error *error)
{
    enum mode mode = daemon->options->mode;
    enum loop_choice choice = LOOP_BEST;
    int result = choose_backend(&choice, error);
    if (result < 0 || (result = loop_check(choice, error)) < 0)
        return result;
    if (spawner_open(&daemon->processes.spawner, mode == MODE_TREE) < 0 || open_log(daemon) < 0)
        return error_no_memory(error);
    if ((result = prepare_loop(daemon, error)) < 0)
        return result;
    become_parent(daemon);
    if (mode == MODE_WRAP) {
        command_start(daemon);
        if (!daemon->options->verbose && is_over_at_once(daemon))
            return 0;
    }
    if ((result = attach_backend(daemon, choice, error)) < 0)
        return result;
    if (daemon->in_machine)
        buttons_open(daemon);
    return mode == MODE_TREE ? tree_open(daemon, error) : 0;
}

/* Does a bounded amount of what is due. Returns when there will be more. */
static uint64_t work(struct daemon *daemon)
{
    if (daemon_has_tree(daemon))
        tree_step(daemon);
    uint64_t deadline = processes_step(daemon);
    shutdown_step(daemon);
    if (daemon_has_tree(daemon))
        deadline = MIN(deadline, tree_deadline(daemon));
    return deadline;
}

static bool has_booted(const struct daemon *daemon)
{
    return daemon_has_tree(daemon) && daemon->core.root->state == STATE_UP;
}

int daemon_run(struct daemon *daemon)
{
    struct error error;
    if (start(daemon, &error) < 0) {
        if (daemon->loop.watches && daemon->log)
            log_flush(daemon->log);
        dprintf(STDERR_FILENO, "bonsai: %s\n", error.text);
        tree_close(daemon);
        return daemon->options->usage_status;
    }
    /* A stop that came during start-up means that nothing need start at all. */
    for (bool crowded = daemon_has_tree(daemon);;) {
        /* Among many busy descriptors, a TERM must not have to wait for its turn. */
        if (crowded)
            signals_take(daemon);
        uint64_t deadline = work(daemon);
        log_flush(daemon->log);
        if (daemon->shutdown.phase == PHASE_WRITING && log_finish(daemon->log))
            break;
        if (!daemon->is_trimmed && has_booted(daemon) && deadline > daemon->loop.now) {
            daemon->is_trimmed = true;
            memory_trim();
        }
        crowded = loop_turn(&daemon->loop, deadline);
    }
    tree_close(daemon);
    return daemon->shutdown.status;
}
