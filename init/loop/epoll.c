#include "backend.h"

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <unistd.h>

static int open_epoll(void *state, size_t capacity)
{
    (void)capacity;
    int *epoll = state;
    *epoll = epoll_create1(EPOLL_CLOEXEC);
    return *epoll < 0 ? -errno : 0;
}

static void close_epoll(void *state)
{
    close(*(int *)state);
}

static int arm(void *state, int fd, unsigned events, uint64_t token)
{
    struct epoll_event event = {.events = events, .data.u64 = token};
    return epoll_ctl(*(int *)state, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

/* Closing is not enough: while a child holds a copy of the descriptor, its events keep coming. */
static int disarm(void *state, int fd, uint64_t token)
{
    (void)token;
    return epoll_ctl(*(int *)state, EPOLL_CTL_DEL, fd, NULL) < 0 ? -errno : 0;
}

static int wait_for_events(void *state, uint64_t timeout, struct readiness found[TURN_EVENTS])
{
    int milliseconds = timeout == FOREVER ? -1 : (int)MIN(timeout / MILLISECOND, INT_MAX);
    struct epoll_event events[TURN_EVENTS];
    int count = epoll_wait(*(int *)state, events, TURN_EVENTS, milliseconds);
    for (int i = 0; i < count; i++)
        found[i] = (struct readiness){.token = events[i].data.u64, .events = events[i].events};
    return count < 0 ? -errno : count;
}

const struct backend BACKEND_EPOLL = {
    .name = "epoll",
    .open = open_epoll,
    .close = close_epoll,
    .arm = arm,
    .disarm = disarm,
    .wait = wait_for_events,
};
