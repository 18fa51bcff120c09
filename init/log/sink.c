#include "state.h"
#include "stream.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define RETRY_INTERVAL (50 * MILLISECOND)

enum {
    TURN_WAITERS = 16
};

void *sparse_map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_NOHUGEPAGE); /* or the first byte could cost 2 MiB */
    return memory;
}

bool sink_is(const struct sink *sink, const struct stat *status)
{
    return sink->mode && sink->device == status->st_dev && sink->inode == status->st_ino;
}

struct buffer sink_space(struct sink *sink, const void *writer, size_t reserved)
{
    /* Moving no more than was written keeps this linear. */
    if (sink->start && sink->start >= sink_queued(sink)) {
        memmove(sink->queue, sink->queue + sink->start, sink_queued(sink));
        sink->end -= sink->start;
        sink->start = 0;
    }
    size_t room = QUEUE_SIZE - sink->end;
    struct buffer space = {.data = sink->queue + sink->end,
                           .capacity = room > reserved ? room - reserved : 0,
                           .fixed = true};
    if (sink->open_line && sink->open_line != writer)
        buffer_char(&space, '\n');
    return space;
}

void sink_commit(struct sink *sink, const void *writer, const struct buffer *space)
{
    if (!space->length)
        return;
    if (!sink_queued(sink))
        sink->progressed = sink->log->loop->now;
    sink->end += space->length;
    sink->open_line = sink->queue[sink->end - 1] == '\n' ? NULL : writer;
}

void sink_stop(struct sink *sink)
{
    watch_stop(sink->log->loop, &sink->watch);
    timer_stop(sink->log->loop, &sink->retry);
}

static void await_timer(struct sink *sink)
{
    struct loop *loop = sink->log->loop;
    watch_stop(loop, &sink->watch);
    timer_set(loop, &sink->retry, sink->given_up ? 0 : loop->now + RETRY_INTERVAL);
}

void sink_await(struct sink *sink)
{
    if (sink->given_up || watch_start(sink->log->loop, &sink->watch, WATCH_WRITE) < 0)
        await_timer(sink);
}

static void drop_queue(struct sink *sink)
{
    /* Whoever writes next must first end a line that the destination has only a part of. */
    sink->open_line = sink->torn ? sink : NULL;
    sink->start = sink->end = sink->lent = 0;
    sink->working = sink->blocked = false;
}

void sink_give_up(struct sink *sink)
{
    sink->given_up = true;
    drop_queue(sink);
    sink_await(sink);
}

/* A pipe takes up to PIPE_BUF bytes whole or not at all. A longer line has to take its chance. */
static size_t small_write_length(const char *bytes, size_t length)
{
    if (length <= PIPE_BUF)
        return length;
    const char *newline = memrchr(bytes, '\n', PIPE_BUF);
    return newline ? (size_t)(newline - bytes) + 1 : MIN(line_length(bytes, length) + 1, length);
}

static int write_queue(struct sink *sink, const struct lane *lane)
{
    while (sink_queued(sink)) {
        const char *bytes = sink->queue + sink->start;
        size_t length = sink->rotatable && lane ? file_make_room(sink, lane) : sink_queued(sink);
        if (sink->small_writes || (!sink->path && sink->log->console_shared))
            length = small_write_length(bytes, length);
        ssize_t taken = sink_put(sink, bytes, length);
        if (taken <= 0)
            return taken == 0 || taken == -EINTR ? -EAGAIN : (int)taken;
        sink->start += (size_t)taken;
        sink->size += (size_t)taken;
        sink->torn = bytes[taken - 1] != '\n';
        sink->working = true;
        sink->progressed = sink->log->loop->now;
        if ((size_t)taken < length && !S_ISREG(sink->mode))
            return -EAGAIN;
    }
    sink->start = sink->end = 0;
    return 0;
}

bool sink_write(struct sink *sink, const struct lane *lane)
{
    if (sink->blocked || !sink_queued(sink))
        return true;
    int result = sink->given_up ? -EPIPE : write_queue(sink, lane);
    if (sink_queued(sink) < QUEUE_FULL)
        sink->lent = 0;
    /* Regular files share a queue, so one of them can never be waited for. */
    if (result == -EAGAIN && !S_ISREG(sink->mode)) {
        sink->blocked = true;
        sink_await(sink);
    } else if (result < 0) {
        drop_queue(sink);
        bool news = !sink->complained && !sink->given_up;
        sink->complained = true;
        if (news && sink != sink->log->console_of[STREAM_STDERR])
            log_message(sink->log,
                        "cannot write to %s: %s; dropping output for as long as it fails",
                        sink->shown, strerror(-result));
        return false;
    }
    return true;
}

static void resume(struct sink *sink, bool hung_up)
{
    size_t before = sink_queued(sink);
    sink->blocked = false;
    sink_write(sink, NULL);
    if (hung_up && sink->blocked && sink_queued(sink) == before) {
        await_timer(sink); /* a terminal with nobody behind it: the watch would spin */
        return;
    }
    sink->references++; /* a stream that is served may hold the last one */
    for (int i = 0; i < TURN_WAITERS && sink->waiting.first && sink_queued(sink) < QUEUE_FULL; i++)
        stream_resume(stream_waiting_at(sink->waiting.first));
    if (sink->blocked || sink->waiting.first)
        sink_await(sink);
    else
        sink_stop(sink);
    sink_release(sink);
}

static void on_writable(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)loop;
    resume(CONTAINER_OF(watch, struct sink, watch), events & WATCH_HANGUP);
}

static void on_retry(struct loop *loop, struct timer *timer)
{
    (void)loop;
    resume(CONTAINER_OF(timer, struct sink, retry), false);
}

void sink_adopt(struct sink *sink, int fd, const struct stat *status)
{
    sink->watch = (struct watch){.ready = on_writable, .fd = fd};
    sink->retry.fire = on_retry;
    sink->device = status->st_dev;
    sink->inode = status->st_ino;
    sink->mode = status->st_mode;
    sink->size = (uint64_t)status->st_size;
    sink->terminal = S_ISCHR(sink->mode) && isatty(fd);
}

void sink_release(struct sink *sink)
{
    if (--sink->references == 0 && sink->path && !sink_queued(sink))
        file_free(sink);
}
