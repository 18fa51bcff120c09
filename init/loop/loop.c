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

static void arm(struct loop *loop, struct watch *watch);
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

int loop_check(enum loop_choice choice, struct error *error)
{
    int result = choice == LOOP_IO_URING ? io_uring_refusal() : 0;
    return result < 0 ? error_system(error, -result, "io_uring is not available") : 0;
}

int loop_prepare(struct loop *loop, size_t capacity, struct error *error)
{
    /* Mapped at its full size, so it never has to grow; only the pages in use cost memory. */
    struct watch **watches = mmap(NULL, capacity * sizeof *watches, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (watches == MAP_FAILED)
        return error_no_memory(error);
    *loop = (struct loop){.watches = watches, .capacity = capacity, .retry.fire = on_retry};
    loop_tick(loop);
    return 0;
}

int loop_attach(struct loop *loop, enum loop_choice choice, struct error *error)
{
    const struct backend *backend = choice == LOOP_EPOLL ? &BACKEND_EPOLL : &BACKEND_IO_URING;
    int result = backend->open(loop->state, loop->capacity);
    if (result < 0 && choice == LOOP_BEST)
        return loop_attach(loop, LOOP_EPOLL, error);
    if (result < 0)
        return error_system(error, -result, "%s is not available", backend->name);
    loop->backend = backend;
    for (int fd = 0; fd <= loop->highest_fd; fd++)
        if (loop->watches[fd])
            arm(loop, loop->watches[fd]);
    return 0;
}

void loop_close(struct loop *loop)
{
    if (loop->backend)
        loop->backend->close(loop->state);
    munmap(loop->watches, loop->capacity * sizeof *loop->watches);
}

const char *loop_backend_name(const struct loop *loop)
{
    return loop->backend ? loop->backend->name : "no backend";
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

/* What the backend refuses is served by on_retry until it no longer does. */
static void arm(struct loop *loop, struct watch *watch)
{
    watch->resting = false;
    if (!loop->backend)
        return;
    watch->armed = loop->backend->arm(loop->state, watch->fd, watch->events, token_of(watch)) == 0;
    if (!watch->armed)
        retry_soon(loop);
}

static void disarm(struct loop *loop, struct watch *watch)
{
    if (watch->armed && loop->backend->disarm(loop->state, watch->fd, token_of(watch)) < 0)
        loop->tainted = true;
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
    loop->watches[watch->fd] = watch;
    loop->highest_fd = MAX(loop->highest_fd, watch->fd);
    arm(loop, watch);
    return 0;
}

static void rest(struct loop *loop, struct watch *watch)
{
    disarm(loop, watch);
    watch->resting = true;
    retry_soon(loop);
}

void watch_read_failed(struct loop *loop, struct watch *watch)
{
    if (errno != EAGAIN && watch->events)
        rest(loop, watch);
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
    /* A ring reports this unasked, and for as long as it lasts. */
    if (readiness.events == POLLRDHUP)
        rest(loop, watch);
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
        if (!watch || watch->armed)
            continue;
        arm(loop, watch);
        if (!watch->armed)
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

/* A watch that stays in the backend would keep its file open, or wake us without end. */
__attribute__((noinline)) static void replace_backend(struct loop *loop)
{
    enum loop_choice choice = loop->backend == &BACKEND_EPOLL ? LOOP_EPOLL : LOOP_BEST;
    loop->backend->close(loop->state);
    loop->backend = NULL;
    loop->tainted = false;
    for (int fd = 0; fd <= loop->highest_fd; fd++)
        if (loop->watches[fd])
            loop->watches[fd]->armed = false;
    struct error error;
    loop_attach(loop, choice, &error);
}

/* In whole milliseconds, so that timers that are close together share a wake-up. */
static uint64_t time_until(struct loop *loop, uint64_t deadline)
{
    if (deadline == FOREVER)
        return FOREVER;
    uint64_t left = deadline > loop_tick(loop) ? deadline - loop->now : 0;
    return time_add(left, MILLISECOND - 1) / MILLISECOND * MILLISECOND;
}

bool loop_turn(struct loop *loop, uint64_t deadline)
{
    if (loop->tainted)
        replace_backend(loop);
    if (loop->timers.top)
        deadline = MIN(deadline, loop->timers.top->key);
    uint64_t timeout = time_until(loop, deadline);
    struct readiness found[TURN_EVENTS];
    int count = loop->backend ? loop->backend->wait(loop->state, timeout, found) : -ENOSYS;
    loop_tick(loop);
    /* One interruption is no fault: a debugger or a pause of the container causes it. */
    if (count < 0 && (count != -EINTR || loop->wait_failed))
        wait_without_backend(loop, timeout);
    loop->wait_failed = count < 0;
    for (int i = 0; i < count; i++)
        dispatch(loop, found[i]);
    return fire_timers(loop) || count == TURN_EVENTS;
}
