/* What bonsai does as a kernel's own init: prepares the machine, and halts it. */
#pragma once

#include "config/spec.h"

/*
 * True only for PID 1 of the kernel's first PID namespace. It is cheap and needs no /proc. Where it
 * is true, Ctrl-Alt-Del has become SIGINT; elsewhere it changes nothing.
 */
bool machine_is_ours(void);

/*
 * Before any file is read: mounts the kernel's file systems, makes /dev usable, takes the console,
 * brings up lo and turns Ctrl-Alt-Del into SIGINT. What fails is reported on stderr and skipped.
 */
void machine_boot(void);

/* Applies `machine`: modules, mounts, hostname, sysctl and network. */
int machine_configure(const struct machine_spec *spec, struct error *error);

/* Loads their drivers, opens up to `capacity` power buttons, non-blocking, and returns how many. */
int machine_open_buttons(int *fds, int capacity);

/* Drains a button: 1 if it was pressed, 0 if not, -ENODEV if it is gone, or another errno. */
int machine_read_button(int fd);

/* Prints the status, syncs, unmounts and stops the machine. Safe in a signal handler. */
_Noreturn void machine_halt(enum machine_exit how, int status);
