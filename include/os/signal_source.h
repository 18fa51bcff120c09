/* Receives signals as data. Every signal is blocked, and is read from a descriptor. */
#pragma once

#include "base/signals.h"

/* Runs on a stack of its own when bonsai itself has crashed. It must not return. */
typedef void crash_handler(int signal_number);

/*
 * The first thing that bonsai does: PID 1 loses any signal that comes before. It also restores the
 * default dispositions, since an ignored signal would stay ignored in every child.
 */
void signal_source_claim(crash_handler *on_crash);

/* Returns a non-blocking descriptor to watch, or a negative errno. */
int signal_source_open(void);

struct received_signal {
    int number;
    int sender; /* a pid, or for CHLD the child's; 0 if it is outside our namespace */
};

enum {
    SIGNAL_BATCH = 16
};

/* Returns their number, or a negative errno. Those that our own writes raised are left out. */
int signal_source_read(int fd, struct received_signal signals[SIGNAL_BATCH]);

/* Stops our process group as ^Z would have, and returns when it is continued. */
void signal_source_suspend(void);

/* For the modes that start nothing: lets signals have their usual effect again. */
void signal_source_release(void);
