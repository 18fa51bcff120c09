/* Runs a command as the worker is run, and keeps the end of what it prints. */
#include "../daemon.h"
#include "base/signals.h"
#include "check.h"
#include "os/family.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    PIPE_CAPACITY = 64 * 1024,
    PIECE_SIZE = 4096,
    /* The other lanes are left for stop commands. */
    PROBE_LANES = SPAWN_LANES - 8,
};

static void keep_tail(struct check_output *output, const char *bytes, size_t length)
{
    size_t added = MIN(length, sizeof output->tail);
    size_t kept = MIN(output->length, sizeof output->tail - added);
    memmove(output->tail, output->tail + output->length - kept, kept);
    memcpy(output->tail + kept, bytes + length - added, added);
    output->length = kept + added;
}

static void read_output(struct loop *loop, struct check *check)
{
    char piece[PIECE_SIZE];
    for (int i = 0; i < PIPE_CAPACITY / PIECE_SIZE && check->watch.fd >= 0; i++) {
        ssize_t length = read(check->watch.fd, piece, sizeof piece);
        if (length < 0) {
            watch_read_failed(loop, &check->watch);
            return;
        }
        if (length == 0)
            watch_close(loop, &check->watch);
        keep_tail(&check->output, piece, (size_t)length);
    }
}

static void on_output(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    read_output(loop, CONTAINER_OF(watch, struct check, watch));
}

static void on_settled(struct daemon *daemon, struct process *process,
                       const struct spawn_result *result)
{
    (void)daemon;
    CONTAINER_OF(process, struct check, process)->output.start = *result;
}

static void fail_with_status(struct daemon *daemon, struct check *check,
                             const struct reaped *reaped)
{
    char text[48];
    struct buffer outcome = BUFFER_OVER(text);
    if (reaped->change == CHILD_KILLED) {
        buffer_string(&outcome, "was killed by SIG");
        signal_format(&outcome, reaped->value);
    } else {
        buffer_format(&outcome, "exited with status %d", reaped->value);
    }
    read_output(&daemon->loop, check);
    check_fail(daemon, check, buffer_text(&outcome));
}

static void on_ended(struct daemon *daemon, struct process *process, const struct reaped *reaped)
{
    struct check *check = CONTAINER_OF(process, struct check, process);
    const struct spawn_result *start = &check->output.start;
    /* What it left running would otherwise pile up, probe after probe. */
    if (family_group_survives(reaped->pid))
        kill(-reaped->pid, SIGKILL);
    if (start->fault != SPAWN_OK && start->fault != SPAWN_INTERRUPTED)
        check_fail_with_error(daemon, check, start->step, start->error);
    else if (reaped->change == CHILD_EXITED && reaped->value == 0)
        check_pass(daemon, check);
    else
        fail_with_status(daemon, check, reaped);
}

static const struct process_kind PROBE = {on_settled, on_ended};

static int start(struct daemon *daemon, struct check *check)
{
    struct spawn *spawn = spawner_count(&daemon->processes.spawner, 0) < PROBE_LANES
                              ? worker_begin_helper(daemon, check->worker, &check->probe->command)
                              : NULL;
    if (!spawn)
        return -EAGAIN;
    int result = check_open_pipe(&check->watch, check->worker);
    if (result >= 0) {
        spawn_lend(spawn, result, STDOUT_FILENO);
        spawn_give(spawn, result, STDERR_FILENO);
        check->watch.ready = on_output;
        result = watch_start(&daemon->loop, &check->watch, WATCH_READ);
    }
    if (result < 0) {
        spawn_cancel(spawn);
        return result;
    }
    return process_start(daemon, &check->process, &PROBE, spawn);
}

static void begin(struct daemon *daemon, struct check *check)
{
    check->was_costly = true;
    int result = start(daemon, check);
    if (result < 0)
        check_fail_with_error(daemon, check, "start a process", -result);
}

static const char *silence(const struct check *check)
{
    (void)check;
    return "did not end";
}

const struct check_kind CHECK_COMMAND = {.begin = begin, .silence = silence};
