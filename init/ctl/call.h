/* One request to bonsai, and its answer. */
#pragma once

#include "base/units.h"
#include "proto/messages.h"

struct call {
    /* The caller's to set, before call_begin. */
    struct request_head head;
    bool is_quiet;        /* errors are only kept in `error` */
    bool keeps_frames;    /* each stays in `in`, from `first` on */
    uint64_t retry_until; /* for a bonsai that is not there yet */

    int fd;
    uint64_t greeting_due;
    struct buffer words, in;
    size_t first, offset;
    struct buffer descriptors; /* of int: those that came, which call_end closes */
    struct buffer error;
    bool has_ended;
    enum exit_status status;
};

/* Sends the request. A failure shows as an answer that has ended. */
void call_begin(struct call *call, const char *const *words, size_t count);

/* The same for a request that takes names: none means the root. */
void call_begin_named(struct call *call, const char *const *names, size_t count);

/* Leaves TERM blocked, since bonsai sends that to whatever is left, and so perhaps to us. */
void call_begin_shutdown(struct call *call, uint32_t status, uint32_t flags);

/*
 * The next frame, which lasts until the next call. False at the end, or once `deadline` has passed.
 * Errors are dealt with here.
 */
bool call_next(struct call *call, struct frame *frame, uint64_t deadline);

/* For a caller that polls `fd` itself: reads once, then takes the frames that are there. */
void call_receive(struct call *call);
bool call_take(struct call *call, struct frame *frame);

/* Sends as much as fits right now, and removes that from the buffer. */
void call_send(struct call *call, struct buffer *out);

/* Waits for the end of an answer that is only a status. */
void call_await(struct call *call);

/* Copies the answer to stdout until it ends, then does call_end. */
enum exit_status call_finish(struct call *call);

enum exit_status call_end(struct call *call);

/* Ends the answer because of something that we cannot make sense of. */
void call_reject(struct call *call);
