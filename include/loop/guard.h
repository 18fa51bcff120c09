/*
 * The last resort for a call that may block: a timer interrupts it after a millisecond or so. It
 * borrows SIGALRM, which the caller must have blocked: none of its own stays pending, and one from
 * elsewhere is pending again afterwards. With no timer to be had, the call takes its chance.
 *
 * Reading or closing a Unix socket is such a call. It drops any descriptors that were sent along,
 * and a socket among those lingers for as long as its sender chose.
 */
#pragma once

#include "loop/loop.h"

#include <signal.h>
#include <sys/socket.h>
#include <time.h>

struct guard {
    bool is_up;
    timer_t timer;
    struct sigaction before;
};

void guard_begin(struct guard *guard);

/* Leaves errno as it was. */
void guard_end(struct guard *guard);

/* Writes if the descriptor polls as writable. Returns the bytes taken or a negative errno. */
ssize_t guarded_write(int fd, const char *bytes, size_t length);

/* As recvmsg. */
ssize_t guarded_receive(int fd, struct msghdr *message);

/* watch_close for a Unix socket of this type. */
void guarded_close(struct loop *loop, struct watch *watch, int type);
