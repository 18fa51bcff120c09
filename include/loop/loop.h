/*
 * The event loop: descriptors to watch and timers, on io_uring or on epoll. Both backends behave
 * the same. Watches are level-triggered. After loop_attach nothing here allocates, and a watch or a
 * timer may be started, stopped or freed from any callback. A callback may be spurious, so a
 * watched descriptor must be non-blocking. While a backend fails, the loop goes on without it, by
 * looking at each descriptor every few milliseconds.
 */
#pragma once

#include "base/error.h"
#include "base/heap.h"
#include "base/units.h"

struct loop;

/* The values are poll(2)'s. HANGUP, which covers errors too, is reported unasked. */
enum {
    WATCH_READ = 0x1,
    WATCH_WRITE = 0x4,
    WATCH_HANGUP = 0x10
};

/* Zeroed but for `ready` and `fd`, a watch is stopped. A descriptor has at most one watch. */
struct watch {
    void (*ready)(struct loop *loop, struct watch *watch, unsigned events);
    int fd;
    unsigned generation : 24;
    unsigned events : 6; /* 0 while stopped */
    unsigned armed : 1, resting : 1;
};

/* Zeroed but for `fire`, a timer is stopped. It fires once. */
struct timer {
    void (*fire)(struct loop *loop, struct timer *timer);
    struct heap_item item;
};

enum loop_choice {
    LOOP_BEST,
    LOOP_IO_URING,
    LOOP_EPOLL
};

enum {
    LOOP_STATE_SIZE = 256
};

struct loop {
    const struct backend *backend; /* or NULL */
    struct watch **watches;        /* by descriptor */
    size_t capacity;
    struct heap timers;
    struct timer retry; /* runs while a watch is not armed */
    uint64_t now;       /* CLOCK_MONOTONIC as of this turn */
    uint32_t generation;
    int highest_fd;
    bool wait_failed; /* the last time */
    bool tainted;     /* the backend holds a watch that it would not let go of */
    _Alignas(uint64_t) char state[LOOP_STATE_SIZE]; /* the backend's */
};

/* Whether loop_attach could use this backend, at the cost of one system call. */
int loop_check(enum loop_choice choice, struct error *error);

/*
 * After the first the loop works, whether or not the second does. Descriptors from `capacity` up
 * cannot be watched.
 */
int loop_prepare(struct loop *loop, size_t capacity, struct error *error);
int loop_attach(struct loop *loop, enum loop_choice choice, struct error *error);
void loop_close(struct loop *loop);

/* "io_uring" or "epoll". */
const char *loop_backend_name(const struct loop *loop);

/*
 * Waits for an event, a timer or the deadline, and runs a bounded number of callbacks. Returns
 * true if it reached that bound, so that more may be waiting.
 */
bool loop_turn(struct loop *loop, uint64_t deadline);

/* Reads the clock into loop->now. */
uint64_t loop_tick(struct loop *loop);

/* Starts the watch, or changes what it waits for. It fails only beyond the loop's capacity. */
int watch_start(struct loop *loop, struct watch *watch, unsigned events);

/*
 * For a read that has just failed, with errno set. Unless there was simply nothing to read, the
 * descriptor is still ready: so that the loop does not spin, the watch is left out for a moment.
 */
void watch_read_failed(struct loop *loop, struct watch *watch);

/* Must come before the descriptor is closed. Harmless on a stopped watch. */
void watch_stop(struct loop *loop, struct watch *watch);

/* Stops the watch, closes its descriptor and sets that to -1. Harmless if it is -1 already. */
void watch_close(struct loop *loop, struct watch *watch);

/* `when` is a time on loop->now's clock. FOREVER stops the timer. */
void timer_set(struct loop *loop, struct timer *timer, uint64_t when);
void timer_stop(struct loop *loop, struct timer *timer);
bool timer_running(const struct loop *loop, const struct timer *timer);
