/* What bonsai does as a kernel's own init: prepares the machine, and halts it. */
#pragma once

#include "config/spec.h"

/* True only for PID 1 of the kernel's first PID namespace. Changes nothing, and is cheap. */
bool machine_is_ours(void);

/*
 * Before any file is read: mounts the kernel's file systems, makes /dev usable, takes the console,
 * brings up lo and turns Ctrl-Alt-Del into SIGINT. What fails is reported on stderr and skipped.
 */
void machine_boot(void);

/* Applies `machine`: modules, mounts, hostname, sysctl and network. */
int machine_configure(const struct machine_spec *spec, struct error *error);

/* Opens up to `capacity` power buttons, non-blocking, and returns how many. */
int machine_open_buttons(int *fds, int capacity);

/* Reads a button that is readable: 1 if it was pressed, 0 if not, a negative errno if it is gone.
 */
int machine_read_button(int fd);

/* Prints the status, syncs, unmounts and stops the machine. Safe in a signal handler. */
_Noreturn void machine_halt(enum machine_exit how, int status);
