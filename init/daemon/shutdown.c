#include "daemon.h"

#include "os/family.h"
#include "tree/report.h"
#include "tree/worker.h"

#include <signal.h>
#include <unistd.h>

/* With this much of the grace period left, order no longer matters. */
#define LAST_CHANCE (3 * SECOND)
#define SWEEP_PATIENCE (5 * SECOND)
#define KILL_PATIENCE (1 * SECOND)
/* Processes that entered from outside are not our children, so nothing tells us of their end. */
#define STRANGER_POLL (5 * MILLISECOND)

static void set_status(struct daemon *daemon, int status)
{
    if (!daemon->shutdown.has_status)
        daemon->shutdown.status = status;
    daemon->shutdown.has_status = true;
}

static void tell_tree(struct daemon *daemon, enum event_kind kind)
{
    if (daemon_has_tree(daemon))
        tree_apply(daemon, &(struct event){.kind = kind});
}

/* The root is ending by itself, before anything else gave us a status. */
static void notice_tree_end(struct daemon *daemon)
{
    struct shutdown *shutdown = &daemon->shutdown;
    if (shutdown->has_status || !daemon_has_tree(daemon) || !core_is_ending(&daemon->core))
        return;
    enum end end = daemon->core.root->last.end;
    if (end == END_STOPPED || end == END_NONE)
        return;
    shutdown->tree_status = true;
    set_status(daemon, core_status(&daemon->core));
    shutdown->phase = PHASE_STOPPING;
    command_stop(daemon, daemon->tree.config->top.grace_period);
}

void shutdown_begin(struct daemon *daemon, int status)
{
    notice_tree_end(daemon);
    set_status(daemon, status);
    daemon->shutdown.phase = PHASE_STOPPING;
    tell_tree(daemon, EVENT_SHUTDOWN);
}

static void stop_now(struct daemon *daemon)
{
    struct shutdown *shutdown = &daemon->shutdown;
    int number = shutdown->asked_by;
    shutdown->phase = PHASE_STOPPING;
    if (daemon->command.stage == COMMAND_RUNNING) {
        /* Few programs know the others as a request to stop. */
        command_forward(daemon, number == SIGINT || number == SIGQUIT ? number : SIGTERM);
        process_signal(&daemon->command.process, SIGCONT, true);
        shutdown->command_was_signalled = true;
    } else {
        tell_tree(daemon, EVENT_SHUTDOWN);
    }
}

static void on_phase_timer(struct loop *loop, struct timer *timer)
{
    (void)timer;
    struct daemon *daemon = daemon_of_loop(loop);
    if (daemon->shutdown.phase == PHASE_DRAINING)
        stop_now(daemon);
}

static void wake_at(struct daemon *daemon, uint64_t when)
{
    daemon->shutdown.phase_timer.fire = on_phase_timer;
    timer_set(&daemon->loop, &daemon->shutdown.phase_timer, when);
}

static void on_grace_timer(struct loop *loop, struct timer *timer)
{
    (void)timer;
    struct daemon *daemon = daemon_of_loop(loop);
    if (daemon->shutdown.phase == PHASE_DRAINING)
        stop_now(daemon);
    if (daemon->core.finished)
        return;
    log_message(daemon->log, "the grace period is nearly over: signalling every worker now");
    workers_hurry(daemon);
}

static void start_stopping(struct daemon *daemon, int signal_number, uint64_t delay)
{
    struct shutdown *shutdown = &daemon->shutdown;
    notice_tree_end(daemon);
    shutdown->asked_by = signal_number;
    if (shutdown->phase != PHASE_RUNNING)
        return;
    if (daemon->options->command && daemon->command.stage == COMMAND_NOT_STARTED)
        set_status(daemon, 128 + signal_number);
    if (!delay) {
        stop_now(daemon);
        return;
    }
    shutdown->phase = PHASE_DRAINING;
    wake_at(daemon, time_add(daemon->loop.now, delay));
}

static void kill_everything(struct daemon *daemon)
{
    log_message(daemon->log, "interrupted again: killing what is left");
    if (daemon->shutdown.phase == PHASE_DRAINING)
        daemon->shutdown.phase = PHASE_STOPPING;
    daemon->shutdown.phase_ends = daemon->loop.now;
    command_kill(daemon);
    tell_tree(daemon, EVENT_KILL);
}

void shutdown_request(struct daemon *daemon, int signal_number)
{
    struct shutdown *shutdown = &daemon->shutdown;
    /* A failure that came first is not to be forgiven. */
    if (daemon_has_tree(daemon))
        leftovers_look(daemon);
    if (signal_number == SIGINT && shutdown->interrupts < 2 && ++shutdown->interrupts == 2)
        kill_everything(daemon);
    if (shutdown->asked_by)
        return;
    uint64_t delay = 0;
    if (daemon_has_tree(daemon)) {
        const struct top_spec *top = &daemon->tree.config->top;
        if (signal_number == SIGTERM && node_is_supervising(daemon->core.root))
            delay = top->shutdown_delay;
        report_stop_request(daemon, signal_number, delay);
        shutdown->grace_timer.fire = on_grace_timer;
        if (top->grace_period != FOREVER)
            timer_set(&daemon->loop, &shutdown->grace_timer,
                      daemon->loop.now + top->grace_period - MIN(top->grace_period, LAST_CHANCE));
    }
    start_stopping(daemon, signal_number, delay);
}

void shutdown_order(struct daemon *daemon, int status)
{
    notice_tree_end(daemon);
    if (status >= 0)
        set_status(daemon, status);
    daemon->shutdown.was_ordered = true;
    shutdown_request(daemon, SIGTERM);
}

static void signal_descendants(void *context, pid_t child)
{
    family_signal_tree(child, *(int *)context, NULL, NULL);
}

static void signal_the_rest(struct daemon *daemon, int signal_number)
{
    pid_t command_group = daemon->command.process.last_pid;
    if (daemon->processes.is_pid_1)
        family_signal(-1, signal_number);
    else if (daemon->sweep.childless)
        return;
    else if (family_is_visible())
        family_each_child(getpid(), signal_descendants, &signal_number);
    else if (command_group)
        family_signal(-command_group, signal_number);
}

static void enter(struct daemon *daemon, enum phase phase, uint64_t patience)
{
    daemon->shutdown.phase = phase;
    daemon->shutdown.phase_ends = daemon->loop.now + patience;
}

static void start_sweeping(struct daemon *daemon)
{
    struct shutdown *shutdown = &daemon->shutdown;
    timer_stop(&daemon->loop, &shutdown->grace_timer);
    if (daemon_has_tree(daemon)) {
        if (!shutdown->has_status && !daemon->options->stop_is_success) {
            shutdown->tree_status = true;
            set_status(daemon, core_status(&daemon->core));
        }
        if (shutdown->tree_status && shutdown->status)
            report_causes(daemon);
    }
    sweep_now(daemon);
    bool urgent = shutdown->interrupts >= 2;
    if (!urgent)
        signal_the_rest(daemon, SIGTERM);
    enter(daemon, PHASE_SWEEPING, urgent ? 0 : SWEEP_PATIENCE);
}

/* On a machine of our own, kill(-1) would count the kernel's threads. */
static bool has_strangers(const struct daemon *daemon)
{
    return daemon->processes.is_pid_1 && !daemon->in_machine && kill(-1, 0) == 0;
}

static void wait_for_the_rest(struct daemon *daemon)
{
    struct shutdown *shutdown = &daemon->shutdown;
    bool childless = daemon->sweep.childless;
    bool overdue = daemon->loop.now >= shutdown->phase_ends;
    if ((childless && !has_strangers(daemon)) || (overdue && shutdown->phase == PHASE_KILLING)) {
        shutdown->phase = PHASE_WRITING;
        return;
    }
    if (overdue)
        enter(daemon, PHASE_KILLING, KILL_PATIENCE);
    /* Again on each turn, for those that were forked or orphaned in between. */
    if (shutdown->phase == PHASE_KILLING)
        signal_the_rest(daemon, SIGKILL);
    wake_at(daemon, childless ? daemon->loop.now + STRANGER_POLL : shutdown->phase_ends);
}

void shutdown_step(struct daemon *daemon)
{
    struct shutdown *shutdown = &daemon->shutdown;
    notice_tree_end(daemon);
    bool tree_is_over = !daemon_has_tree(daemon) || daemon->core.finished;
    if (shutdown->phase == PHASE_STOPPING && tree_is_over &&
        daemon->command.stage != COMMAND_RUNNING)
        start_sweeping(daemon);
    if (shutdown->phase == PHASE_SWEEPING || shutdown->phase == PHASE_KILLING)
        wait_for_the_rest(daemon);
}
