/*
 * Who descends from whom, as /proc tells it. Nothing here allocates.
 *
 * A worker's processes carry a marker: the soft RLIMIT_LOCKS, which Linux has not enforced since
 * 2.4. Unlike a variable or a descriptor it survives setsid, `env -i`, a new process title and the
 * closing of every file, and reading it takes no privilege.
 */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

typedef void family_visit(void *context, pid_t pid);

/* Whether /proc is mounted, shows our own PID namespace and lists children. */
bool family_is_visible(void);

int family_each_child(pid_t parent, family_visit *visit, void *context);

/* 0 if the process has none, or is gone. */
uint64_t family_marker(pid_t pid);

/* A marker that no ordinary limit looks like. `nonce` tells one bonsai's from another's. */
uint64_t family_make_marker(uint32_t nonce, uint32_t serial);

/* Sends the signal and CONT. A negative pid is a process group. */
int family_signal(pid_t pid, int signal_number);

/*
 * Whether the group of a leader that we have reaped still has members. The kernel gives its number
 * out again only once it is empty, so if a process has that number now, the group is a stranger's.
 */
bool family_group_survives(pid_t leader);

/* Whether a process is to be signalled. Its descendants are looked at either way. */
typedef bool family_filter(void *context, pid_t pid);

/*
 * Signals one of our own children and its descendants, youngest first. A pid that has passed to a
 * stranger meanwhile is never signalled. `filter` may be NULL.
 */
void family_signal_tree(pid_t child, int signal_number, family_filter *filter, void *context);

/* A descriptor for family_last_pid, or -1. */
int family_open_counter(void);

/* The pid that the kernel gave out last in our namespace, or -1. */
pid_t family_last_pid(int counter);
