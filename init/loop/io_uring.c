/*
 * Every wait is a one-shot poll in the ring, which makes watches level-triggered. Arming and
 * disarming only queue requests; they reach the kernel together, with the next wait.
 */
#include "backend.h"

#include <errno.h>
#include <liburing.h>
#include <poll.h>

_Static_assert(sizeof(struct io_uring) <= LOOP_STATE_SIZE, "the ring lives in loop.state");

enum {
    SUBMISSIONS = 64,
    MOST_COMPLETIONS = 1024
};
#define NO_TOKEN (UINT64_MAX - 1)

static int set_up(struct io_uring *ring, size_t capacity, unsigned flags)
{
    struct io_uring_params params = {
        .flags = flags | IORING_SETUP_CQSIZE,
        .cq_entries = (unsigned)MAX(MIN(capacity, MOST_COMPLETIONS), SUBMISSIONS),
    };
    int result = io_uring_queue_init_params(SUBMISSIONS, ring, &params);
    /* Linux 5.11 has both. Without them a completion could be lost, or a timeout cost a request. */
    unsigned needed = IORING_FEAT_NODROP | IORING_FEAT_EXT_ARG;
    if (result < 0)
        return result;
    /* A seccomp filter may allow a ring to be made, and not to be used. */
    result = (params.features & needed) == needed ? io_uring_submit_and_get_events(ring) : -ENOSYS;
    if (result < 0)
        io_uring_queue_exit(ring);
    return result;
}

static int open_ring(void *state, size_t capacity)
{
    int result = set_up(state, capacity, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    if (result == -EINVAL) /* before Linux 6.1 */
        result = set_up(state, capacity, 0);
    return result;
}

int io_uring_refusal(void)
{
    /* Only a call that is allowed gets as far as the missing parameters. */
    int result = io_uring_setup(1, NULL);
    return result == -EFAULT ? 0 : result;
}

static void close_ring(void *state)
{
    io_uring_queue_exit(state);
}

/* NULL if the queue is full, and the kernel is too short of memory to take it. */
static struct io_uring_sqe *next_request(struct io_uring *ring)
{
    if (!io_uring_sq_space_left(ring))
        io_uring_submit(ring);
    return io_uring_get_sqe(ring);
}

static int arm(void *state, int fd, unsigned events, uint64_t token)
{
    struct io_uring_sqe *request = next_request(state);
    if (!request)
        return -EAGAIN;
    io_uring_prep_poll_add(request, fd, events);
    io_uring_sqe_set_data64(request, token);
    return 0;
}

static int disarm(void *state, int fd, uint64_t token)
{
    (void)fd;
    struct io_uring *ring = state;
    struct io_uring_sqe *request = next_request(ring);
    if (!request)
        return -EAGAIN;
    io_uring_prep_poll_remove(request, token);
    io_uring_sqe_set_data64(request, NO_TOKEN);
    if (ring->features & IORING_FEAT_CQE_SKIP)
        request->flags |= IOSQE_CQE_SKIP_SUCCESS;
    return 0;
}

static int wait_for_events(void *state, uint64_t timeout, struct readiness found[TURN_EVENTS])
{
    struct io_uring *ring = state;
    struct io_uring_cqe *completions[TURN_EVENTS];
    struct __kernel_timespec limit = {.tv_sec = (long long)(timeout / SECOND),
                                      .tv_nsec = (long long)(timeout % SECOND)};
    int waited = timeout ? io_uring_submit_and_wait_timeout(
                               ring, completions, 1, timeout == FOREVER ? NULL : &limit, NULL)
                         : io_uring_submit_and_get_events(ring);

    unsigned count = io_uring_peek_batch_cqe(ring, completions, TURN_EVENTS);
    for (unsigned i = 0; i < count; i++) {
        /* A poll that failed says nothing about its descriptor: have the callback look. */
        int result = completions[i]->res;
        found[i] = (struct readiness){.token = completions[i]->user_data,
                                      .events = result < 0 ? POLLIN | POLLOUT : (unsigned)result};
    }
    io_uring_cq_advance(ring, count);
    return count || waited >= 0 || waited == -ETIME ? (int)count : waited;
}

const struct backend BACKEND_IO_URING = {
    .name = "io_uring",
    .one_shot = true,
    .open = open_ring,
    .close = close_ring,
    .arm = arm,
    .disarm = disarm,
    .wait = wait_for_events,
};
