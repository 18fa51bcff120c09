/*
 * Moves one pipe's bytes to its sink. A read is never larger than what is sure to fit in the sink's
 * queue, so the only thing ever kept for a worker is the start of an unfinished line; the rest of a
 * backlog stays in the pipe.
 */
#pragma once

#include "base/list.h"
#include "recent.h"

enum {
    MOST_ENDS = 16
};

/* What is known of a stream beyond the bytes in its pipe. */
struct backlog {
    struct link link;         /* in the sink's list, while the stream waits */
    struct stream *stream;    /* set while it waits */
    struct buffer held;       /* the start of a line; never shrunk, which would fragment the heap */
    uint32_t ends[MOST_ENDS]; /* the unread bytes of each life that is over, oldest first */
    uint8_t end_count;
    uint8_t earlier_count; /* how many of those lives came before the latest to begin */
};

/* What an output needs only once its worker has written something. */
struct traffic {
    struct backlog backlogs[2];
    struct recent recent;
    uint64_t dropped;
    bool complained;
};

void stream_init(struct stream *stream, enum stream_id id);

static inline struct output *stream_output(const struct stream *stream)
{
    return CONTAINER_OF(stream - stream->id, struct output, streams);
}

static inline struct stream *stream_waiting_at(struct link *link)
{
    return CONTAINER_OF(link, struct backlog, link)->stream;
}

static inline bool stream_is_open(const struct stream *stream)
{
    return stream->watch.fd >= 0;
}

/* Makes the pipe if there is none, and readies it for a new life. */
int stream_begin(struct stream *stream);

/* Marks the end of a life, and takes in all up to there that the sink has any room for. */
void stream_end(struct stream *stream);

/* The same for every stream that is being read. */
void stream_end_watched(struct log *log);

/* Takes the stream off its sink's waiting list, and reads from it. */
void stream_resume(struct stream *stream);

/* Around a change of route: leaves the old sink, then joins the new one. */
void stream_detach(struct stream *stream);
void stream_attach(struct stream *stream);

/* The bytes of ended lives that have not reached the sink. */
size_t stream_owed(const struct stream *stream);

/* Loses whatever is left. */
void stream_close(struct stream *stream);

/* output.c: frees the output that an abandoned stream belongs to. */
void remnant_free(struct output *output);
