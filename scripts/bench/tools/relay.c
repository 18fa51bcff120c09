/* The least that a program can do to gather COUNT workers' output: it copies bytes, and knows
 * nothing of lines. With `io_uring` the reads are in the ring (Linux 6.7), else they follow epoll.
 * Usage: relay io_uring|epoll COUNT PATH */
#include <fcntl.h>
#include <liburing.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    BUFFERS = 16,
    BUFFER_SIZE = 64 * 1024,
    READ_MULTISHOT = 49 /* newer than Debian's liburing */
};

static char buffers[BUFFERS][BUFFER_SIZE];

static long must(long result)
{
    if (result < 0)
        _exit(2);
    return result;
}

static int spawn(char **command)
{
    int ends[2];
    must(pipe2(ends, O_CLOEXEC));
    if (must(fork()) == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execv(command[0], command);
        _exit(127);
    }
    must(fcntl(ends[0], F_SETFL, O_NONBLOCK));
    return ends[0];
}

static _Noreturn void relay_by_epoll(long count, char **command)
{
    int epoll = (int)must(epoll_create1(EPOLL_CLOEXEC));
    while (count-- > 0) {
        struct epoll_event event = {.events = EPOLLIN, .data.fd = spawn(command)};
        must(epoll_ctl(epoll, EPOLL_CTL_ADD, event.data.fd, &event));
    }
    for (;;) {
        struct epoll_event events[BUFFERS];
        struct iovec pieces[BUFFERS];
        int found = epoll_wait(epoll, events, BUFFERS, -1);
        for (int i = 0; i < found; i++)
            pieces[i] =
                (struct iovec){buffers[i], must(read(events[i].data.fd, buffers[i], BUFFER_SIZE))};
        if (found > 0)
            must(writev(STDOUT_FILENO, pieces, found));
    }
}

static void keep_reading(struct io_uring *ring, int fd)
{
    if (!io_uring_sq_space_left(ring))
        io_uring_submit(ring);
    struct io_uring_sqe *request = io_uring_get_sqe(ring);
    io_uring_prep_rw(READ_MULTISHOT, request, fd, NULL, 0, 0);
    request->flags = IOSQE_BUFFER_SELECT;
    request->buf_group = 0;
    request->user_data = fd;
}

static void provide(struct io_uring_buf_ring *pool, char *buffer)
{
    int id = (int)((buffer - buffers[0]) / BUFFER_SIZE);
    io_uring_buf_ring_add(pool, buffer, BUFFER_SIZE, id, BUFFERS - 1, 0);
    io_uring_buf_ring_advance(pool, 1);
}

/* Returns how many pieces the completions hold. */
static int take_completions(struct io_uring *ring, struct iovec pieces[BUFFERS])
{
    int found = 0;
    for (struct io_uring_cqe *done; found < BUFFERS && io_uring_peek_cqe(ring, &done) == 0;) {
        struct io_uring_cqe seen = {done->user_data, done->res, done->flags};
        io_uring_cqe_seen(ring, done);
        if (seen.res != -ENOBUFS)
            pieces[found++] =
                (struct iovec){buffers[seen.flags >> IORING_CQE_BUFFER_SHIFT], must(seen.res)};
        if (!(seen.flags & IORING_CQE_F_MORE))
            keep_reading(ring, (int)seen.user_data);
    }
    return found;
}

static _Noreturn void relay_by_ring(long count, char **command)
{
    static _Alignas(4096) struct io_uring_buf slots[BUFFERS];
    struct io_uring_buf_ring *pool = (struct io_uring_buf_ring *)slots;
    struct io_uring ring;
    must(io_uring_queue_init(4096, &ring, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN));
    must(io_uring_register_buf_ring(
        &ring, &(struct io_uring_buf_reg){.ring_addr = (uintptr_t)pool, .ring_entries = BUFFERS},
        0));
    for (int i = 0; i < BUFFERS; i++)
        provide(pool, buffers[i]);
    while (count-- > 0)
        keep_reading(&ring, spawn(command));
    for (;;) {
        struct iovec pieces[BUFFERS];
        io_uring_submit_and_wait(&ring, 1);
        int found = take_completions(&ring, pieces);
        must(writev(STDOUT_FILENO, pieces, found));
        for (int i = 0; i < found; i++)
            provide(pool, pieces[i].iov_base);
    }
}

int main(int argc, char **argv)
{
    struct rlimit files;
    if (argc != 4 || getrlimit(RLIMIT_NOFILE, &files) < 0)
        return 2;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    long count = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "io_uring") == 0)
        relay_by_ring(count, argv + 3);
    relay_by_epoll(count, argv + 3);
}
