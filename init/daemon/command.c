#include "daemon.h"

#include "base/text.h"
#include "os/descriptors.h"
#include "os/family.h"
#include "os/signal_source.h"
#include "os/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int status_of_failed_start(const struct wrap_options *wrap, const struct spawn_result *spawn)
{
    if (spawn->fault != SPAWN_EXEC_FAILED)
        return wrap->status_cannot_start;
    if (spawn->error == ENOENT)
        return wrap->status_not_found;
    return spawn->error == EACCES ? wrap->status_not_executable : wrap->status_exec_failed;
}

static void finish(struct daemon *daemon, int status)
{
    struct command *command = &daemon->command;
    const struct wrap_options *wrap = &daemon->options->wrap;
    if (command->spawn.error) {
        log_message(daemon->log, "cannot %s %s: %s",
                    command->spawn.fault == SPAWN_EXEC_FAILED ? command->spawn.step
                                                              : SPAWN_STEP_RUN,
                    daemon->options->command[0], strerror(command->spawn.error));
        status = status_of_failed_start(wrap, &command->spawn);
    }
    if (wrap->expected[status / 64] >> status % 64 & 1)
        status = 0;
    command->stage = COMMAND_ENDED;
    timer_stop(&daemon->loop, &command->kill_timer);
    shutdown_begin(daemon, status);
}

static void on_settled(struct daemon *daemon, struct process *process,
                       const struct spawn_result *result)
{
    (void)process;
    daemon->command.spawn = *result;
}

static void on_ended(struct daemon *daemon, struct process *process, const struct reaped *reaped)
{
    (void)process;
    const struct wrap_options *wrap = &daemon->options->wrap;
    int farewell = wrap->term_at_end && wrap->signal_group ? wrap->rewrite[SIGTERM] : 0;
    /* PID 1 is about to send TERM to everything, and once is enough. */
    if (farewell && !(farewell == SIGTERM && daemon->processes.is_pid_1) &&
        family_group_survives(reaped->pid))
        kill(-reaped->pid, farewell);
    /* Whoever started us in the foreground expects the terminal back. */
    if (terminal_belongs_to(daemon->command.terminal, reaped->pid))
        terminal_give(daemon->command.terminal, getpgrp());
    finish(daemon, reaped->value + (reaped->change == CHILD_KILLED ? 128 : 0));
}

static const struct process_kind COMMAND = {on_settled, on_ended};

static struct strings own_environment(void)
{
    struct strings env = {.items = (const char *const *)environ};
    while (env.items[env.count])
        env.count++;
    return env;
}

/* Sockets that a service manager passed to bonsai are meant for COMMAND. */
static void pass_listen_pid(struct spawn *spawn)
{
    const char *text = getenv("LISTEN_PID");
    int64_t pid;
    if (!text || !text_to_integer(text, 1, INT32_MAX, &pid) || pid != getpid())
        return;
    unsetenv("LISTEN_PID");
    unsetenv("LISTEN_PIDFDID");
    spawn_setenv_own_pid(spawn, "LISTEN_PID");
}

/* A new session can take the terminal only once ours has let go of it. */
static void release_terminal(int terminal)
{
    if (getsid(0) != getpid() || ioctl(terminal, TIOCNOTTY) < 0)
        return;
    /* For that the kernel has just sent us these two, which are not meant for COMMAND. */
    sigset_t hangup;
    sigemptyset(&hangup);
    sigaddset(&hangup, SIGHUP);
    sigaddset(&hangup, SIGCONT);
    for (int i = 0; i < 2; i++)
        sigtimedwait(&hangup, NULL, &(struct timespec){0});
}

static int spawn_command(struct daemon *daemon, struct spawn *spawn)
{
    static const enum spawn_placement PLACEMENTS[] = {
        [PLACE_IN_NEW_GROUP] = SPAWN_IN_NEW_GROUP,
        [PLACE_IN_NEW_SESSION] = SPAWN_IN_NEW_SESSION,
        [PLACE_UNCHANGED] = SPAWN_IN_OUR_GROUP,
    };
    struct command *command = &daemon->command;
    if (daemon->options->wrap.pass_listen_pid)
        pass_listen_pid(spawn);
    spawn->argv = daemon->options->command;
    spawn->env = own_environment();
    spawn->path = getenv("PATH");
    spawn->placement = PLACEMENTS[daemon->options->wrap.placement];
    spawn->inherits_descriptors = true;
    if (terminal_belongs_to(command->terminal, getpgrp()))
        spawn->terminal = command->terminal;
    if (spawn->terminal >= 0 && spawn->placement == SPAWN_IN_NEW_SESSION)
        release_terminal(spawn->terminal);
    if (daemon_has_tree(daemon))
        tree_prepare_command(daemon, spawn);
    return process_start(daemon, &command->process, &COMMAND, spawn);
}

/* When wrapping, these are all that we have opened so far. It is quicker than a look at /proc. */
static void close_all_but_our_own(const struct daemon *daemon)
{
    const int own[] = {daemon->signals.fd, daemon->command.terminal,
                       daemon->command.process.pidfd.fd};
    descriptors_keep_only(STDERR_FILENO + 1, own, COUNT_OF(own));
}

void command_start(struct daemon *daemon)
{
    struct command *command = &daemon->command;
    command->stage = COMMAND_RUNNING;
    command->terminal = terminal_open();
    struct spawn *spawn = spawn_begin(&daemon->processes.spawner);
    int result = spawn ? spawn_command(daemon, spawn) : -EAGAIN;
    if (result < 0) {
        command->spawn = (struct spawn_result){.fault = SPAWN_SETUP_FAILED, .error = -result};
        finish(daemon, 0);
        return;
    }
    /* The child has had its own copy of them since the clone. */
    if (daemon->options->wrap.close_descriptors && daemon_has_tree(daemon))
        tree_close_inherited(daemon);
    else if (daemon->options->wrap.close_descriptors)
        close_all_but_our_own(daemon);
    /* A tree still needs its folder, for relative paths. */
    if (daemon->options->wrap.leave_directory && !daemon_has_tree(daemon))
        (void)!chdir("/");
}

void command_forward(struct daemon *daemon, int signal_number)
{
    struct command *command = &daemon->command;
    const struct wrap_options *wrap = &daemon->options->wrap;
    if (command->stage != COMMAND_RUNNING)
        return;
    /* After `fg` the shell has given the terminal to our group, which stands for COMMAND's. */
    if (signal_number == SIGCONT && wrap->placement == PLACE_IN_NEW_GROUP &&
        terminal_belongs_to(command->terminal, getpgrp()))
        terminal_give(command->terminal, command->process.pid);
    int rewritten = wrap->rewrite[signal_number];
    command->was_told_to_suspend = rewritten == SIGTSTP;
    if (rewritten)
        process_signal(&command->process, rewritten, wrap->signal_group || rewritten == SIGCONT);
    if (wrap->stop_along &&
        (signal_number == SIGTSTP || signal_number == SIGTTIN || signal_number == SIGTTOU))
        kill(getpid(), SIGSTOP);
}

void command_check_stopped(struct daemon *daemon)
{
    struct command *command = &daemon->command;
    struct reaped stop;
    if (command->stage != COMMAND_RUNNING || command->terminal < 0 ||
        daemon->options->wrap.stop_along || reap_stop(command->process.pid, &stop) <= 0 ||
        stop.value == SIGSTOP)
        return;
    /* Nobody could bring PID 1 back with `fg`, so there ^Z does nothing. */
    if (daemon->processes.is_pid_1 && (stop.value != SIGTSTP || command->was_told_to_suspend))
        return;
    /* It wants the terminal, and we have been given that in the meantime. */
    bool can_go_on = stop.value != SIGTSTP && terminal_belongs_to(command->terminal, getpgrp());
    if (!daemon->processes.is_pid_1 && !can_go_on) {
        if (terminal_belongs_to(command->terminal, stop.pid))
            terminal_give(command->terminal, getpgrp());
        signal_source_suspend();
    }
    if (stop.value == SIGTSTP || can_go_on)
        command_forward(daemon, SIGCONT);
}

void command_kill(struct daemon *daemon)
{
    process_signal(&daemon->command.process, SIGKILL, true);
}

static void on_kill_timer(struct loop *loop, struct timer *timer)
{
    (void)timer;
    command_kill(daemon_of_loop(loop));
}

void command_stop(struct daemon *daemon, uint64_t timeout)
{
    struct command *command = &daemon->command;
    if (command->stage != COMMAND_RUNNING)
        return;
    /* A request to stop has reached it already. */
    if (!daemon->shutdown.command_was_signalled)
        process_ask_to_stop(&command->process, SIGTERM, daemon->options->wrap.signal_group);
    command->kill_timer.fire = on_kill_timer;
    timer_set(&daemon->loop, &command->kill_timer, time_add(daemon->loop.now, timeout));
}
