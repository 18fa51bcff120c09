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

/* The variable that repeats the marker, since PAM resets every limit: su, sudo and cron use it. */
#define FAMILY_MARKER_VARIABLE "BONSAI_MARKER"

/* What else may show whose a process is. Each is 0 if there is none, or it cannot be read. */
struct family_traces {
    uint64_t marker;   /* from its environment */
    uint64_t pipes[2]; /* the inodes of its stdout and stderr */
};

struct family_traces family_find_traces(pid_t pid);

/*
 * False if our children are exactly those that we know of. `known` is the sum of
 * family_listed_length over them. It is much quicker than visiting each.
 */
bool family_may_have_orphans(size_t known);
size_t family_listed_length(pid_t pid);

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
