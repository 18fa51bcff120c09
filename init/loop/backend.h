/* What a backend does. Everything else about the loop is shared. */
#pragma once

#include "loop/loop.h"

/* The most events that one turn takes. */
enum {
    TURN_EVENTS = 64
};

/* A token is a watch's descriptor and generation, so a late event for an old watch is harmless. */
struct readiness {
    uint64_t token;
    unsigned events;
};

struct backend {
    const char *name;
    bool one_shot; /* an event disarms its watch */
    int (*open)(void *state, size_t capacity);
    void (*close)(void *state);
    int (*arm)(void *state, int fd, unsigned events, uint64_t token);
    int (*disarm)(void *state, int fd, uint64_t token);
    /* Waits up to `timeout`: whole milliseconds, or FOREVER. Returns a count or a negative errno.
     */
    int (*wait)(void *state, uint64_t timeout, struct readiness found[TURN_EVENTS]);
};

/* 0, or why the kernel or a seccomp filter refuses io_uring. */
int io_uring_refusal(void);

extern const struct backend BACKEND_IO_URING, BACKEND_EPOLL;
