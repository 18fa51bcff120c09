/* The log as a whole: bonsai's own messages, and the end. */
#include "state.h"
#include "stream.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATIENCE (5 * SECOND)

enum {
    MESSAGE_LIMIT = 32 * 1024 /* a longer one is cut off */
};

static void wake(struct loop *loop, struct timer *timer)
{
    (void)loop, (void)timer;
}

int log_open(struct log **log, struct loop *loop, const struct log_options *options)
{
    *log = sparse_map(sizeof **log);
    if (!*log)
        return -ENOMEM;
    (*log)->loop = loop;
    (*log)->options = *options;
    (*log)->patience.fire = wake;
    return 0;
}

/* Visits the console's sinks and then the files'. A visit may free the sink. */
static void each_sink(struct log *log, void (*visit)(struct sink *sink))
{
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++)
        if (log->consoles[id].log)
            visit(&log->consoles[id]);
    LIST_EACH_SAFE(at, &log->files)
        visit(CONTAINER_OF(at, struct sink, link));
}

static void close_sink(struct sink *sink)
{
    sink->references++;
    LIST_EACH_SAFE(at, &sink->waiting) {
        struct stream *stream = stream_waiting_at(at);
        if (stream->abandoned)
            remnant_free(stream_output(stream));
    }
    sink_stop(sink);
    if (sink->path)
        file_free(sink);
    else if (sink->watch.fd > STDERR_FILENO)
        close(sink->watch.fd);
}

void log_close(struct log *log)
{
    each_sink(log, close_sink);
    timer_stop(log->loop, &log->patience);
    munmap(log, sizeof *log);
}

void log_share_console(struct log *log)
{
    log->console_shared = true;
}

void log_reopen(struct log *log)
{
    each_sink(log, file_reopen);
}

void log_widen(struct log *log, size_t name_length)
{
    log->width = MAX(log->width, name_length);
}

void log_tap_all(struct log *log, bool tapped)
{
    log->tap_all = tapped;
}

const char *log_stamp(struct log *log)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    struct tm parts;
    if ((now.tv_sec != log->stamp_second || !log->stamp[0]) && gmtime_r(&now.tv_sec, &parts)) {
        strftime(log->stamp, sizeof log->stamp, "%Y-%m-%dT%H:%M:%S.000Z", &parts);
        log->stamp_second = now.tv_sec;
    }
    char *digit = log->stamp + sizeof log->stamp - sizeof "Z";
    for (long left = now.tv_nsec / (long)MILLISECOND, i = 0; i < 3; i++, left /= 10)
        *--digit = (char)('0' + left % 10);
    return log->stamp;
}

/* Room for a message, with a note in it of any that were lost. Its capacity is 0 if it is full. */
static struct buffer message_space(struct log *log, struct sink *sink)
{
    if (sink_queued(sink) >= QUEUE_FULL) {
        sink_write(&log->consoles[STREAM_STDOUT], NULL);
        sink_write(sink, NULL);
    }
    struct buffer space = sink_space(sink, log, 0);
    space.capacity = space.capacity < MESSAGE_LIMIT ? 0 : MESSAGE_LIMIT;
    if (space.capacity && log->messages_dropped) {
        buffer_format(&space, "bonsai: %u messages were dropped while stderr was full\n",
                      log->messages_dropped);
        log->messages_dropped = 0;
    }
    return space;
}

void log_message(struct log *log, const char *format, ...)
{
    struct sink *sink = console_sink(log, STREAM_STDERR);
    struct buffer space = message_space(log, sink);
    if (!space.capacity) {
        log->messages_dropped++;
        return;
    }
    buffer_string(&space, "bonsai: ");
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&space, format, arguments);
    va_end(arguments);
    space.data[space.length++] = '\n'; /* a buffer always leaves a byte free */
    sink_commit(sink, log, &space);
}

/* Stdout first, so that a worker's last lines come before the report of its end. */
void log_flush(struct log *log)
{
    struct sink *errors = log->console_of[STREAM_STDERR];
    if (!errors)
        return;
    sink_write(log->console_of[STREAM_STDOUT], NULL);
    if (log->messages_dropped) {
        struct buffer space = message_space(log, errors);
        if (space.capacity)
            sink_commit(errors, log, &space);
    }
    sink_write(errors, NULL);
}

static void begin_finishing(struct sink *sink)
{
    sink->progressed = sink->log->loop->now;
    LIST_EACH(at, &sink->waiting)
        stream_end(stream_waiting_at(at));
}

/* Keeps `patience` running for as long as the sink has work left. */
static void check_finished(struct sink *sink)
{
    struct log *log = sink->log;
    if (sink->given_up || (!sink_queued(sink) && !sink->waiting.first))
        return;
    uint64_t deadline = sink->progressed + PATIENCE;
    if (deadline <= log->loop->now) {
        sink_give_up(sink);
        if (sink != log->console_of[STREAM_STDERR])
            log_message(log, "%s has taken nothing for 5s; dropping the rest", sink->shown);
    }
    if (!timer_running(log->loop, &log->patience) || deadline < log->patience.item.key)
        timer_set(log->loop, &log->patience, deadline);
}

bool log_finish(struct log *log)
{
    if (!log->console_of[STREAM_STDERR])
        return true; /* nothing was ever written */
    loop_tick(log->loop);
    if (!log->finishing) {
        log->finishing = true;
        each_sink(log, begin_finishing);
        stream_end_watched(log);
    }
    log_flush(log);
    timer_stop(log->loop, &log->patience);
    each_sink(log, check_finished);
    return !timer_running(log->loop, &log->patience);
}
