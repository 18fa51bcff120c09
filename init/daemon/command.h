/* COMMAND: the one process that gets stdin and the terminal, and is never restarted. */
#pragma once

#include "processes.h"

enum command_stage {
    COMMAND_NOT_STARTED,
    COMMAND_RUNNING,
    COMMAND_ENDED
};

struct command {
    enum command_stage stage;
    struct process process;
    struct timer kill_timer;
    struct spawn_result spawn;
    int terminal; /* or -1 */
    bool was_told_to_suspend;
};

void command_start(struct daemon *daemon);

/* These do nothing unless it is running. */
void command_forward(struct daemon *daemon, int signal_number);
void command_kill(struct daemon *daemon);

/* TERM, and KILL after the timeout. */
void command_stop(struct daemon *daemon, uint64_t timeout);

/* After a SIGCHLD: if COMMAND has been suspended, acts as the job that it is part of would. */
void command_check_stopped(struct daemon *daemon);
