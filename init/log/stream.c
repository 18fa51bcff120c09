#include "stream.h"

#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* One read on its way to the sink. */
struct delivery {
    struct stream *stream;
    struct output *output;
    struct log *log;
    const struct lane *lane;
    struct backlog *backlog; /* NULL if memory is out */
    bool dropping;
    struct style style;
};

static struct log *log_of(const struct stream *stream)
{
    return stream_output(stream)->route->log;
}

static const struct lane *lane_of(const struct stream *stream)
{
    return &stream_output(stream)->route->lanes[stream->id];
}

static struct backlog *backlog_of(const struct stream *stream)
{
    struct traffic *traffic = stream_output(stream)->traffic;
    return traffic ? &traffic->backlogs[stream->id] : NULL;
}

static struct backlog *backlog_make(const struct stream *stream)
{
    struct output *output = stream_output(stream);
    if (!output->traffic)
        output->traffic = calloc(1, sizeof *output->traffic);
    return backlog_of(stream);
}

static bool is_ending(const struct stream *stream)
{
    return backlog_of(stream) && backlog_of(stream)->end_count;
}

static size_t unread_of_ended_lives(const struct backlog *backlog)
{
    size_t total = 0;
    for (int i = 0; i < backlog->end_count; i++)
        total += backlog->ends[i];
    return total;
}

size_t stream_owed(const struct stream *stream)
{
    const struct backlog *backlog = backlog_of(stream);
    return is_ending(stream) ? backlog->held.length + unread_of_ended_lives(backlog) : 0;
}

/* Delivering */

static void delivery_init(struct delivery *delivery, struct stream *stream)
{
    struct log *log = delivery->log = log_of(stream);
    const struct lane *lane = delivery->lane = lane_of(stream);
    delivery->stream = stream;
    delivery->output = stream_output(stream);
    delivery->backlog = backlog_make(stream);
    delivery->dropping = false;
    struct label label = {
        .format = lane->format,
        .name = delivery->output->name,
        .width = log->width,
        .stream = stream->id,
        .time = lane->timestamps || lane->format == LOG_JSON ? log_stamp(log) : NULL,
        .colour = lane->sink->terminal && log->options.colour_allowed,
    };
    style_init(&delivery->style, &label);
}

static void count_dropped(struct output *output, size_t bytes)
{
    if (output->traffic)
        output->traffic->dropped += bytes;
}

static size_t drop_lines(struct delivery *delivery, const char *text, size_t length, bool last)
{
    struct output *output = delivery->output;
    struct sink *sink = delivery->lane->sink;
    size_t used = 0;
    struct line line;
    for (size_t step; (step = line_next(text + used, length - used, last, &line));)
        used += step;
    count_dropped(output, used);
    if (used && sink->open_line == delivery->stream)
        sink->open_line = sink; /* what comes next does not continue that line */
    if (used && output->traffic && !output->traffic->complained) {
        output->traffic->complained = true;
        log_message(delivery->log, "%s: %s is full; dropping lines for as long as it is",
                    output->name, sink->shown);
    }
    return used;
}

static size_t queue_lines(struct delivery *delivery, const char *text, size_t length, bool last)
{
    struct sink *sink = delivery->lane->sink;
    struct buffer space = sink_space(sink, delivery->stream, 0);
    size_t used = lines_format(&space, &delivery->style, text, length, last);
    if (!used)
        return 0;
    if (delivery->lane->lossy && sink_queued(sink) >= QUEUE_FULL)
        sink->lent += space.length;
    sink_commit(sink, delivery->stream, &space);
    /* The console's lines gather for one write a turn, unless a loss must be put to an account. */
    bool gathers = !sink->path && sink->working && sink_queued(sink) < QUEUE_FULL;
    if (!gathers && !sink_write(sink, delivery->lane))
        count_dropped(delivery->output, used);
    return used;
}

static void tap_lines(struct delivery *delivery, const char *text, size_t length, bool earlier)
{
    struct log *log = delivery->log;
    struct stream *stream = delivery->stream;
    /* A tap that waits for a word from this life must not hear it from the last. */
    for (size_t at = 0; at < length && (stream->tapped ? !earlier : log->tap_all);) {
        struct line line;
        at += line_next(text + at, length - at, true, &line);
        log->options.tap(log->options.context, delivery->output, stream->id, line.text,
                         line.length);
    }
}

/* Returns the bytes that were whole lines. */
static size_t deliver_lines(struct delivery *delivery, const char *text, size_t length, bool last)
{
    size_t used = (delivery->dropping ? drop_lines : queue_lines)(delivery, text, length, last);
    if (!used || delivery->stream->abandoned)
        return used;
    bool earlier = delivery->backlog && delivery->backlog->earlier_count;
    if (delivery->backlog)
        recent_add(&delivery->output->traffic->recent, delivery->stream->id, earlier, text, used);
    if (delivery->log->options.tap)
        tap_lines(delivery, text, used, earlier);
    return used;
}

static bool hold(struct backlog *backlog, const char *text, size_t length)
{
    if (!backlog || !buffer_reserve(&backlog->held, length))
        return false;
    buffer_append(&backlog->held, text, length);
    return true;
}

/* How much more the sink is sure to have room for, after `held` bytes. */
static size_t room_after(const struct delivery *delivery, size_t held)
{
    struct buffer space = sink_space(delivery->lane->sink, delivery->stream, QUEUE_MESSAGES);
    return style_intake(&delivery->style, space.capacity - space.length, held);
}

/* There is room for the held bytes in front of `text`. */
static void deliver(struct delivery *delivery, char *text, size_t length, bool last)
{
    struct backlog *backlog = delivery->backlog;
    if (backlog && backlog->held.length) {
        struct buffer *held = &backlog->held;
        /* Without this, a long line that comes a byte at a time would be copied for each. */
        if (!last && held->length + length <= LINE_LIMIT && line_length(text, length) == length &&
            hold(backlog, text, length))
            return;
        text = memcpy(text - held->length, held->data, held->length);
        length += held->length;
        buffer_clear(held);
    }
    size_t used = deliver_lines(delivery, text, length, last);
    /* With no memory to hold the start of a line, it goes out as a piece. */
    if (used < length && !hold(backlog, text + used, length - used)) {
        delivery->dropping |= !room_after(delivery, length - used);
        deliver_lines(delivery, text + used, length - used, true);
    }
}

/* How much to read: 0 if the sink has no room at all. */
static size_t delivery_limit(struct delivery *delivery)
{
    const struct lane *lane = delivery->lane;
    size_t limit = room_after(delivery, delivery->backlog ? delivery->backlog->held.length : 0);
    bool can_wait = !lane->lossy && delivery->backlog;
    delivery->dropping = (!can_wait && !limit) || (lane->lossy && lane->sink->lent >= QUEUE_LOAN);
    return delivery->dropping ? READ_LIMIT : MIN(limit, (size_t)READ_LIMIT);
}

static void pass_end(struct backlog *backlog)
{
    backlog->end_count--;
    backlog->earlier_count -= backlog->earlier_count > 0;
    memmove(backlog->ends, backlog->ends + 1, backlog->end_count * sizeof *backlog->ends);
}

/* One read, which stops at the end of a life. Returns false if the sink had no room for it. */
static bool take(struct stream *stream)
{
    struct delivery delivery;
    delivery_init(&delivery, stream);
    size_t limit = delivery_limit(&delivery);
    if (!limit)
        return false;
    uint32_t *to_end =
        delivery.backlog && delivery.backlog->end_count ? delivery.backlog->ends : NULL;
    char *text = delivery.log->intake + LINE_LIMIT;
    ssize_t count = read(stream->watch.fd, text, to_end ? MIN(limit, *to_end) : limit);
    if (count < 0)
        watch_read_failed(delivery.log->loop, &stream->watch);
    size_t length = count < 0 ? 0 : (size_t)count;
    if (!length && !to_end)
        return true;
    /* Nothing, where bytes were counted, means that someone else has read them. */
    if (to_end)
        *to_end = length ? *to_end - length : 0;
    bool last = to_end && !*to_end;
    deliver(&delivery, text, length, last);
    if (last)
        pass_end(delivery.backlog);
    return true;
}

/* Waiting */

void stream_detach(struct stream *stream)
{
    if (stream->waiting)
        list_remove(&lane_of(stream)->sink->waiting, &backlog_of(stream)->link);
    stream->waiting = false;
}

/* Fails only for lack of memory. */
static bool start_waiting(struct stream *stream)
{
    struct backlog *backlog = backlog_make(stream);
    if (!backlog || stream->waiting)
        return stream->waiting;
    struct sink *sink = lane_of(stream)->sink;
    watch_stop(sink->log->loop, &stream->watch);
    stream->waiting = true;
    backlog->stream = stream;
    list_append(&sink->waiting, &backlog->link);
    if (!sink->blocked)
        sink_await(sink);
    return true;
}

/* A stream that cannot be watched waits instead, so that its sink comes back to it. */
void stream_attach(struct stream *stream)
{
    if (stream_is_open(stream) &&
        (is_ending(stream) || watch_start(log_of(stream)->loop, &stream->watch, WATCH_READ) < 0))
        start_waiting(stream);
}

void stream_resume(struct stream *stream)
{
    struct log *log = log_of(stream);
    if (is_ending(stream) || !(log->finishing || stream->abandoned))
        take(stream);
    if (stream->abandoned && !is_ending(stream)) {
        remnant_free(stream_output(stream));
        return;
    }
    stream_detach(stream);
    stream_attach(stream);
}

static void on_readable(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    struct stream *stream = CONTAINER_OF(watch, struct stream, watch);
    const struct lane *lane = lane_of(stream);
    /* Those who wait go first, or a busy worker could keep them waiting for ever. */
    bool full = sink_queued(lane->sink) >= QUEUE_FULL || lane->sink->waiting.first;
    if (log_of(stream)->finishing) {
        watch_stop(loop, watch); /* a writer that could not be stopped must not hold up the exit */
        return;
    }
    /* A line that readiness waits for may use the queue's spare room, as last words do. */
    if (full && !lane->lossy && !stream->tapped && start_waiting(stream))
        return;
    if (!take(stream))
        start_waiting(stream);
}

/* Lives */

void stream_init(struct stream *stream, enum stream_id id)
{
    *stream = (struct stream){.watch = {.ready = on_readable, .fd = -1}, .write_fd = -1, .id = id};
}

static int make_pipe(struct stream *stream)
{
    struct log *log = log_of(stream);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    stream->watch.fd = ends[0];
    stream->write_fd = ends[1];
    log->highest_pipe = MAX(log->highest_pipe, ends[0]);
    int result = fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0
                     ? -errno
                     : watch_start(log->loop, &stream->watch, WATCH_READ);
    if (result < 0)
        stream_close(stream);
    return result;
}

int stream_begin(struct stream *stream)
{
    if (!stream_is_open(stream))
        return make_pipe(stream);
    struct backlog *backlog = backlog_of(stream);
    if (backlog)
        backlog->earlier_count = backlog->end_count;
    /* The last life may have set O_NONBLOCK, and the next would not expect it. */
    return fcntl(stream->write_fd, F_SETFL, 0) < 0 ? -errno : 0;
}

static void mark_end(struct backlog *backlog, size_t unread)
{
    size_t counted = unread_of_ended_lives(backlog);
    uint32_t more = unread > counted ? unread - counted : 0;
    if (backlog->end_count == MOST_ENDS)
        backlog->ends[MOST_ENDS - 1] += more;
    else if (more || (!backlog->end_count && backlog->held.length))
        backlog->ends[backlog->end_count++] = more;
}

void stream_end(struct stream *stream)
{
    int unread = 0;
    if (!stream_is_open(stream) || ioctl(stream->watch.fd, FIONREAD, &unread) < 0)
        return;
    struct backlog *backlog = unread ? backlog_make(stream) : backlog_of(stream);
    if (backlog)
        mark_end(backlog, (size_t)unread);
    else if (unread)
        take(stream);
    while (is_ending(stream) && take(stream))
        continue;
    if (is_ending(stream))
        start_waiting(stream);
}

/* The loop knows them all, which saves each worker the links of a list. */
void stream_end_watched(struct log *log)
{
    for (size_t fd = 0; fd <= (size_t)log->highest_pipe && fd < log->loop->capacity; fd++) {
        struct watch *watch = log->loop->watches[fd];
        if (watch && watch->ready == on_readable)
            stream_end(CONTAINER_OF(watch, struct stream, watch));
    }
}

void stream_close(struct stream *stream)
{
    if (!stream_is_open(stream))
        return;
    struct sink *sink = lane_of(stream)->sink;
    if (sink->open_line == stream)
        sink->open_line = sink;
    stream_detach(stream);
    watch_close(sink->log->loop, &stream->watch);
    if (stream->write_fd >= 0)
        close(stream->write_fd);
    stream->write_fd = -1;
    struct backlog *backlog = backlog_of(stream);
    if (backlog) {
        buffer_free(&backlog->held);
        *backlog = (struct backlog){0};
    }
}
