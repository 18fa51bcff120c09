#include "backend.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

_Static_assert(WATCH_READ == POLLIN && WATCH_WRITE == POLLOUT && WATCH_HANGUP == POLLHUP,
               "backends pass events on as they are");

enum {
    TURN_TIMERS = 256
};

#define RETRY_INTERVAL (10 * MILLISECOND)

static void on_retry(struct loop *loop, struct timer *timer);

static uint64_t token_of(const struct watch *watch)
{
    return (uint64_t)watch->generation << 32 | (uint32_t)watch->fd;
}

static struct watch *watch_of(const struct loop *loop, uint64_t token)
{
    struct watch *watch = (uint32_t)token < loop->capacity ? loop->watches[(uint32_t)token] : NULL;
    return watch && token_of(watch) == token ? watch : NULL;
}

static int open_backend(struct loop *loop, const struct backend *backend)
{
    loop->backend = backend;
    return backend->open(loop->state, loop->capacity);
}

int loop_check(enum loop_choice choice, struct error *error)
{
    int result = choice == LOOP_IO_URING ? io_uring_refusal() : 0;
    return result < 0 ? error_system(error, -result, "io_uring is not available") : 0;
}

int loop_open(struct loop *loop, enum loop_choice choice, size_t capacity, struct error *error)
{
    *loop = (struct loop){.capacity = capacity, .retry.fire = on_retry};
    /* Mapped at its full size, so it never has to grow; only the pages in use cost memory. */
    loop->watches = mmap(NULL, capacity * sizeof *loop->watches, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (loop->watches == MAP_FAILED)
        return error_no_memory(error);
    int result = open_backend(loop, choice == LOOP_EPOLL ? &BACKEND_EPOLL : &BACKEND_IO_URING);
    if (result < 0 && choice == LOOP_BEST)
        result = open_backend(loop, &BACKEND_EPOLL);
    if (result < 0) {
        munmap(loop->watches, capacity * sizeof *loop->watches);
        result = error_system(error, -result, "%s is not available", loop->backend->name);
        *loop = (struct loop){0};
        return result;
    }
    loop_tick(loop);
    return 0;
}

void loop_close(struct loop *loop)
{
    loop->backend->close(loop->state);
    munmap(loop->watches, loop->capacity * sizeof *loop->watches);
}

const char *loop_backend_name(const struct loop *loop)
{
    return loop->backend->name;
}

uint64_t loop_tick(struct loop *loop)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    loop->now = (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
    return loop->now;
}

static void retry_soon(struct loop *loop)
{
    if (!timer_running(loop, &loop->retry))
        timer_set(loop, &loop->retry, loop->now + RETRY_INTERVAL);
}

/* A shortage in the kernel is no failure: the watch is served by on_retry until that has passed. */
static int arm(struct loop *loop, struct watch *watch)
{
    int result = loop->backend->arm(loop->state, watch->fd, watch->events, token_of(watch));
    watch->armed = result == 0;
    watch->resting = false;
    if (result != -EAGAIN && result != -ENOMEM && result != -ENOSPC)
        return result;
    retry_soon(loop);
    return 0;
}

static void disarm(struct loop *loop, struct watch *watch)
{
    if (watch->armed)
        loop->backend->disarm(loop->state, watch->fd, token_of(watch));
    watch->armed = false;
}

int watch_start(struct loop *loop, struct watch *watch, unsigned events)
{
    if (watch->events == events)
        return 0;
    watch_stop(loop, watch);
    if (watch->fd < 0 || (size_t)watch->fd >= loop->capacity)
        return -EMFILE;
    watch->generation = ++loop->generation;
    watch->events = events;
    int result = arm(loop, watch);
    if (result < 0)
        watch->events = 0;
    else
        loop->watches[watch->fd] = watch;
    loop->highest_fd = MAX(loop->highest_fd, watch->fd);
    return result;
}

void watch_read_failed(struct loop *loop, struct watch *watch)
{
    if (errno == EAGAIN || !watch->events)
        return;
    disarm(loop, watch);
    watch->resting = true;
    retry_soon(loop);
}

void watch_stop(struct loop *loop, struct watch *watch)
{
    if (!watch->events)
        return;
    disarm(loop, watch);
    loop->watches[watch->fd] = NULL;
    watch->events = 0;
}

void watch_close(struct loop *loop, struct watch *watch)
{
    watch_stop(loop, watch);
    if (watch->fd >= 0)
        close(watch->fd);
    watch->fd = -1;
}

void timer_set(struct loop *loop, struct timer *timer, uint64_t when)
{
    if (when == FOREVER)
        timer_stop(loop, timer);
    else
        heap_set(&loop->timers, &timer->item, when);
}

void timer_stop(struct loop *loop, struct timer *timer)
{
    heap_remove(&loop->timers, &timer->item);
}

bool timer_running(const struct loop *loop, const struct timer *timer)
{
    return heap_holds(&loop->timers, &timer->item);
}

static void call_back(struct loop *loop, struct watch *watch, unsigned polled)
{
    unsigned hangup = polled & (POLLHUP | POLLERR | POLLNVAL) ? WATCH_HANGUP : 0;
    watch->ready(loop, watch, (polled & (WATCH_READ | WATCH_WRITE)) | hangup);
}

static void dispatch(struct loop *loop, struct readiness readiness)
{
    struct watch *watch = watch_of(loop, readiness.token);
    if (!watch || !watch->armed)
        return;
    watch->armed = !loop->backend->one_shot;
    call_back(loop, watch, readiness.events);
    /* The callback may have stopped, restarted or freed it. */
    watch = watch_of(loop, readiness.token);
    if (watch && !watch->armed && !watch->resting)
        arm(loop, watch);
}

/* Does without the backend. Returns whether the watch was ready. */
static bool look_at(struct loop *loop, struct watch *watch)
{
    struct pollfd polled = {.fd = watch->fd, .events = (short)watch->events};
    if (watch->resting || poll(&polled, 1, 0) <= 0)
        return false;
    call_back(loop, watch, (unsigned)polled.revents);
    return true;
}

static void on_retry(struct loop *loop, struct timer *timer)
{
    (void)timer;
    for (int fd = 0; fd <= loop->highest_fd; fd++) {
        struct watch *watch = loop->watches[fd];
        if (!watch || watch->armed || (arm(loop, watch) == 0 && watch->armed))
            continue;
        retry_soon(loop);
        look_at(loop, watch);
    }
}

static void wait_without_backend(struct loop *loop, uint64_t timeout)
{
    bool found = false;
    for (int fd = 0; fd <= loop->highest_fd; fd++)
        found |= loop->watches[fd] && look_at(loop, loop->watches[fd]);
    if (found || !timeout)
        return;
    nanosleep(&(struct timespec){.tv_nsec = (long)MIN(timeout, RETRY_INTERVAL)}, NULL);
    loop_tick(loop);
}

static bool fire_timers(struct loop *loop)
{
    for (int fired = 0; fired < TURN_TIMERS; fired++) {
        struct heap_item *top = loop->timers.top;
        if (!top || top->key > loop->now)
            return false;
        heap_remove(&loop->timers, top);
        struct timer *timer = CONTAINER_OF(top, struct timer, item);
        timer->fire(loop, timer);
    }
    return true;
}

bool loop_turn(struct loop *loop, uint64_t deadline)
{
    if (loop->timers.top)
        deadline = MIN(deadline, loop->timers.top->key);
    uint64_t timeout = FOREVER;
    if (deadline != FOREVER)
        timeout = deadline > loop_tick(loop) ? deadline - loop->now : 0;

    struct readiness found[TURN_EVENTS];
    int count = loop->backend->wait(loop->state, timeout, found);
    loop_tick(loop);
    if (count < 0)
        wait_without_backend(loop, timeout);
    for (int i = 0; i < count; i++)
        dispatch(loop, found[i]);
    return fire_timers(loop) || count == TURN_EVENTS;
}
