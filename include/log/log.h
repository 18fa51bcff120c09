/*
 * Carries workers' output and bonsai's own messages to the console and to files. Nothing here ever
 * blocks. When a destination is full, the pipes that feed it are not read, so their workers wait.
 *
 * A worker's pipes outlive each of its lives: its last words can wait there for a slow reader while
 * it restarts.
 */
#pragma once

#include "base/buffer.h"
#include "config/spec.h"
#include "loop/loop.h"

struct log;
struct sink;
struct output;

enum stream_id {
    STREAM_STDOUT,
    STREAM_STDERR
};

/*
 * Called for each line of an output that is tapped. The line has no newline and no NUL after it.
 * A tap may call log_message and change what is tapped, but not begin, end or close an output.
 */
typedef void log_tap(void *context, struct output *output, enum stream_id stream, const char *line,
                     size_t length);

struct log_options {
    bool colour_allowed; /* false under NO_COLOR; a destination must also be a terminal */
    log_tap *tap;
    void *context;
};

/* Takes over writing to descriptors 1 and 2, and changes no flag that their other holders see. */
int log_open(struct log **log, struct loop *loop, const struct log_options *options);
/* Writes nothing more. Outputs and routes that are still open must not be used again. */
void log_close(struct log *log);

/*
 * Says that another process, such as COMMAND, writes to descriptors 1 and 2 as well. Writes are
 * then kept small enough that a pipe never takes half a line. An `inherit` route implies this.
 */
void log_share_console(struct log *log);

/* Opens every log file again by its name, for after another program has moved it. */
void log_reopen(struct log *log);

/* The time of day in RFC 3339, valid until the next call. */
const char *log_stamp(struct log *log);

/* The width that prefixes are padded to. It only grows. */
void log_widen(struct log *log, size_t name_length);

/* Taps every output, as for `bonsaictl logs -f`. */
void log_tap_all(struct log *log, bool tapped);

/*
 * Queues "bonsai: ..." and a newline for stderr. Allocates nothing. Messages have room of their
 * own; past that they are dropped, and the count is reported when there is room again.
 */
void log_message(struct log *log, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes what is queued, as far as that is possible without waiting. Call it before each sleep. */
void log_flush(struct log *log);

/*
 * For the end: empties every pipe, unfinished lines included, and writes everything. Call it once
 * a turn until it returns true. It gives up on a destination that has taken nothing for 5s.
 */
bool log_finish(struct log *log);

/* How one stream is written. A copy of its log_spec, because last words can outlive a config. */
struct lane {
    struct sink *sink; /* NULL where the stream has no pipe */
    uint64_t max_size;
    uint32_t keep;
    enum log_format format;
    bool timestamps, lossy;
};

/* Where one worker_spec's two streams go. Specs that name the same file share its sink. */
struct route {
    struct log *log;
    const struct worker_spec *spec;
    struct lane lanes[2];
    bool merged;
};

/* A route that failed to open, or is zeroed, may be closed. */
int route_open(struct log *log, struct route *route, const struct worker_spec *spec,
               struct error *error);
void route_close(struct log *log, struct route *route);

/* One pipe. Private to this room. */
struct stream {
    struct watch watch; /* on the read end */
    int write_fd;
    uint8_t id;
    bool waiting;
    bool tapped;
    bool abandoned; /* its output was closed, and it lives only to deliver what is left */
};

/* One worker's pipes and recent lines. Embedded in its owner, and kept small. */
struct output {
    struct stream streams[2];
    const char *name;
    const struct route *route;
    struct traffic *traffic; /* NULL until the worker writes something */
};

void output_init(struct output *output);

/*
 * Readies the pipes for a new life, and allocates nothing. fds[] gets what the worker's stdout and
 * stderr should be: a pipe, 1 or 2 for `inherit`, or -1 for `none`. They stay the output's own.
 * The name and the route must last until the next output_begin, output_rebind or output_close has
 * returned. After a failure the output is on the new name and route all the same.
 */
int output_begin(struct log *log, struct output *output, const char *name,
                 const struct route *route, int fds[2]);

/* Moves to another name and route, so that the old ones can be freed. During a life, equal ones. */
void output_rebind(struct log *log, struct output *output, const char *name,
                   const struct route *route);

/*
 * The life is over: takes in what is in the pipes and ends an unfinished line. Where a destination
 * is full, that happens later, and the line is still kept apart from the next life's first.
 */
void output_end(struct log *log, struct output *output);

void output_tap(struct output *output, bool tapped);

/* Calls `each` for the worker's last few lines, oldest first. `this_life` leaves out older ones. */
void output_recent(struct output *output, bool this_life, log_tap *each, void *context);

/* Whether the pipe with this inode is one of its own. */
bool output_has_pipe(const struct output *output, uint64_t inode);

/* Bytes of this output that were dropped. */
uint64_t output_dropped(const struct output *output);

/* Closes the pipes and frees the lines. What a full destination has not taken yet still arrives. */
void output_close(struct log *log, struct output *output);
