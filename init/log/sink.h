/*
 * A destination and the queue in front of it. Only whole lines enter the queue, in one order, so
 * however the destination cuts up the writes, lines cannot mix.
 */
#pragma once

#include "base/list.h"
#include "log/log.h"

#include <sys/stat.h>
#include <sys/types.h>

/* A queue is address space; only what has been used is memory. */
enum {
    QUEUE_SIZE = 1280 * 1024,
    QUEUE_FULL = 64 * 1024,      /* from here on workers wait, and the rest takes last words */
    QUEUE_LOAN = 256 * 1024,     /* what workers that never wait may add to a full queue */
    QUEUE_MESSAGES = 128 * 1024, /* at the end, for bonsai's messages alone */
};

/* How to write without blocking. */
enum method {
    METHOD_UNCHOSEN,
    METHOD_WRITE,   /* a file, or a description that is ours alone and non-blocking */
    METHOD_SEND,    /* a socket */
    METHOD_NOWAIT,  /* a shared pipe, where the kernel has RWF_NOWAIT for pipes */
    METHOD_GUARDED, /* a blocking write that a timer interrupts */
};

struct sink {
    struct log *log;
    struct watch watch; /* its descriptor; started while the destination is full */
    struct timer retry; /* stands in where the watch cannot work */
    enum method method;
    const char *shown;
    uint32_t references;
    dev_t device;
    ino_t inode;
    mode_t mode;
    bool terminal;
    bool small_writes; /* at most PIPE_BUF at a time, ending on a line's end */
    bool blocked;      /* the destination is full, and the watch or the timer will say when not */
    bool working;      /* the last write succeeded */
    bool torn;         /* and it ended inside a line */
    bool given_up;
    bool complained;

    char *queue;
    size_t start, end;
    size_t lent;
    const void *open_line; /* who left the last line unfinished, if anyone */
    struct list waiting;   /* of backlogs, longest first */
    uint64_t progressed;   /* when the destination last took something, or was first offered it */

    /* Files only. */
    struct link link;
    bool rotatable, complained_of_rotation;
    uint64_t size;
    const char *path;
};

/* Zeroed address space that takes memory a page at a time. NULL on failure. */
void *sparse_map(size_t size);

/* Takes the descriptor and notes which file it is. */
void sink_adopt(struct sink *sink, int fd, const struct stat *status);
bool sink_is(const struct sink *sink, const struct stat *status);

static inline size_t sink_queued(const struct sink *sink)
{
    return sink->end - sink->start;
}

/* The free part of the queue, less `reserved`. Append whole lines to it, then commit it. */
struct buffer sink_space(struct sink *sink, const void *writer, size_t reserved);
void sink_commit(struct sink *sink, const void *writer, const struct buffer *space);

/*
 * Writes as much as the destination takes, and has the rest written when it takes more. Returns
 * false if it failed, so that the queue was dropped. `lane` gives the limits of rotation, if any.
 */
bool sink_write(struct sink *sink, const struct lane *lane);

/* Has the loop come back to the sink when the destination can take more. */
void sink_await(struct sink *sink);
void sink_stop(struct sink *sink);

/* Drops what is queued, and all that follows. */
void sink_give_up(struct sink *sink);

/* Frees a file's sink once nothing refers to it and nothing is left to write. */
void sink_release(struct sink *sink);

/* console.c: descriptor 1 or 2. Where they are the same destination, they are one sink. */
struct sink *console_sink(struct log *log, enum stream_id stream);

/* One write by the sink's method. Returns the bytes taken, or a negative errno. */
ssize_t sink_put(struct sink *sink, const char *bytes, size_t length);

/* file.c: the sink for a spec's `file`, which may turn out to be the console's. */
int file_open(struct log *log, const struct log_spec *spec, struct sink **sink,
              struct error *error);
void file_free(struct sink *sink);
void file_reopen(struct sink *sink);

/* Rotates if that is due, and returns how many of the queued bytes belong in the present file. */
size_t file_make_room(struct sink *sink, const struct lane *lane);
