/* One try at a time of a tcp, http, command or file probe. Nothing here waits or allocates. */
#pragma once

#include "../sockets/endpoint.h"
#include "../tree/worker.h"
#include "http.h"

enum verdict {
    CHECK_PASSED,
    CHECK_FAILED,
    CHECK_TIMED_OUT,
    CHECK_NOT_TRIED, /* bonsai lacked something, which is no fault of the worker */
};

enum connection_stage {
    CONNECTION_LOOKING_UP,
    CONNECTION_OPENING,
    CONNECTION_AWAITING_REPLY,
};

struct connection {
    enum connection_stage stage;
    struct endpoints endpoints;
    uint64_t fresh_until; /* when the endpoints must be found again */
    unsigned current;     /* which of them is being tried */
    int first_error;
    struct http_reply reply;
};

struct check_output {
    char tail[160];
    size_t length;
    struct spawn_result start;
};

/* A child that looks at the file whenever it is asked, since a file system can hang. */
struct lookout {
    struct process process;
    struct watch socket;
    struct file_version old; /* from before this life */
    uint32_t unanswered;
};

struct check {
    /* May begin the next try. */
    void (*done)(struct daemon *daemon, struct check *check, enum verdict verdict);
    struct worker *worker;
    const struct probe_spec *probe; /* NULL between tries */
    struct timer timer;
    struct watch watch;     /* the socket, or the pipe from `process` */
    struct process process; /* the command, or the name lookup */
    uint64_t began_at, deadline;
    bool was_costly; /* it took a process, or made the worker answer */
    struct lookout lookout;
    struct connection connection;
    struct check_output output;
    char trouble[400]; /* what the last try that did not pass tried, and what came back */
};

void check_init(struct check *check, struct worker *worker);

/* `done` follows, perhaps before this returns. The probe must last until then. */
void check_begin(struct daemon *daemon, struct check *check, const struct probe_spec *probe,
                 uint64_t timeout);

/* Drops the try, if there is one, and what earlier ones have learnt. No `done` follows. */
void check_cancel(struct daemon *daemon, struct check *check);

/* Makes the trouble say that the current try has had no answer so far. */
void check_note_silence(struct daemon *daemon, struct check *check);

/* What a probe tries, as it was written. */
const char *check_subject(const struct probe_spec *probe);

/* Sets the trouble. */
void check_describe(struct check *check, const struct probe_spec *probe, const char *outcome);

/* The rest is for the kinds of check. Each of the first three ends the try. */
void check_pass(struct daemon *daemon, struct check *check);
void check_fail(struct daemon *daemon, struct check *check, const char *outcome);

/* A shortage of ours means that it was not tried. `step` finishes "cannot ...", or is NULL. */
void check_fail_with_error(struct daemon *daemon, struct check *check, const char *step, int error);

/* A pipe whose reading end is non-blocking and goes to `watch`. Returns the other end. */
int check_open_pipe(struct watch *watch, const struct worker *writer);

struct check_kind {
    void (*begin)(struct daemon *daemon, struct check *check);
    /* The timer has fired. Returns false if that simply means a timeout. May be NULL. */
    bool (*expire)(struct daemon *daemon, struct check *check);
    /* Begins a sentence that " within 2s" goes on with. */
    const char *(*silence)(const struct check *check);
};

extern const struct check_kind CHECK_NETWORK, CHECK_COMMAND, CHECK_FILE;
