/*
 * The heads and words of each type of frame. bonsai greets, the client sends one request, and
 * bonsai answers until FRAME_END. bonsai sends facts, and the client does the drawing.
 */
#pragma once

#include "proto/frame.h"

/* Changes with anything in this file. */
#define PROTOCOL_VERSION UINT64_C(0x626f6e7361690002)

enum exit_status {
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_USAGE,
    STATUS_UNREACHABLE,
};

struct greeting {
    uint64_t version;
    uint64_t nonce; /* the request repeats it, which shows that it was sent afterwards */
};

/* An empty NAME is the root. */
enum operation {
    OP_SNAPSHOT, /* NAME; `number` levels below it */
    OP_HEALTH,   /* NAME... */
    OP_START,    /* NAME... */
    OP_STOP,     /* NAME... */
    OP_RESTART,  /* NAME... */
    OP_REMOVE,   /* NAME... */
    OP_SIGNAL,   /* NAME...; `number` is the signal */
    OP_WAIT,     /* NAME...; `timeout` */
    OP_LOGS,     /* NAME */
    OP_EVENTS,   /* NAME */
    OP_RELOAD,
    OP_ADD,      /* SUPERVISOR FILE YAML */
    OP_SCALE,    /* NAME; `number` */
    OP_SHUTDOWN, /* `number` is the status, or NO_NUMBER */
    OP_MAP,      /* SUPERVISOR FOLDER VARIABLE...; `number` at once, `timeout`, `retries` */
    OP_COUNT,
};

enum request_flag {
    REQUEST_FOLLOW = 1 << 0,     /* logs: go on; snapshot: end only at the next change */
    REQUEST_LIVE = 1 << 1,       /* health */
    REQUEST_DRY_RUN = 1 << 2,    /* reload */
    REQUEST_BY_WORKER = 1 << 3,  /* reload: list workers by alias, and wait for no start */
    REQUEST_AFRESH = 1 << 4,     /* reload: every worker starts anew; wait for nothing */
    REQUEST_NO_WAIT = 1 << 5,    /* shutdown */
    REQUEST_NO_STDOUT = 1 << 6,  /* logs */
    REQUEST_NO_STDERR = 1 << 7,  /* logs */
    REQUEST_ONE_STREAM = 1 << 8, /* map: a task's stderr is its stdout */
};

/* map: the bits of `flags` from here up hold the client's umask. */
#define REQUEST_UMASK_SHIFT 16

#define NO_NUMBER UINT32_MAX

struct request_head {
    struct greeting echo;
    uint64_t timeout;
    uint32_t operation, flags;
    uint32_t number, retries;
};

struct request {
    struct request_head head;
    struct words words;
};

/* Checks the operation, and that it has the words and numbers that it needs. */
bool request_open(const struct frame *frame, struct request *request);

enum node_flag {
    NODE_SUPERVISOR = 1 << 0,
    NODE_LAST = 1 << 1, /* among its siblings */
    NODE_LIVE = 1 << 2,
    NODE_AILING = 1 << 3,
    NODE_SCHEDULED = 1 << 4,
    NODE_DYNAMIC = 1 << 5, /* takes children at run time */
    NODE_REPLICATED = 1 << 6,
    NODE_TASK = 1 << 7,
    NODE_HAS_ENDED = 1 << 8,
    NODE_LAST_FAILED = 1 << 9,
    NODE_NEVER_RAN = 1 << 10,  /* its last life did not reach exec */
    NODE_CANNOT_RUN = 1 << 11, /* and that was for a missing or unusable program */
    NODE_RETIRED = 1 << 12,    /* on its way out, and another may have its name already */
};

/* Times count from the start of the tree, and are FOREVER where there is none. */
struct node_head {
    uint64_t started_at, ready_at, ended_at, next_start_at;
    uint64_t dropped; /* bytes of output */
    int32_t pid;
    uint32_t life, restarts;
    uint32_t retries_left, retries;
    uint32_t intensity_left, intensity;
    uint32_t children;
    uint16_t flags;
    uint8_t depth;         /* below the first node sent */
    uint8_t label;         /* enum label */
    uint8_t program_state; /* supervisord's, as an enum event_type */
    uint8_t strategy;
    uint8_t last_status;
    uint8_t spare;
};

/* A string that does not apply is empty, or may be NULL for writing. */
struct node_record {
    struct node_head head;
    const char *name, *alias;
    const char *last_end; /* "exited with status 1" */
    const char *note;     /* a failing check's result, or the STATUS= that the worker sent */
};

void node_record_write(struct buffer *out, const struct node_record *record);
bool node_record_open(const struct frame *frame, struct node_record *record);

/* Words: the first node's parent, the backend, the version. */
struct summary_head {
    uint64_t now;
    int32_t pid;
    uint32_t is_stopping;
};

/* Words: what changes, and the change for people. */
struct step_head {
    uint32_t verb; /* enum plan_verb */
};

/*
 * A pool runs each task on a channel: pipes that bonsai makes once and hands to the client, which
 * reads them. When it has a task's result and has emptied the pipes, the channel is free again.
 */
enum {
    POOL_MOST_JOBS = 1024,
    POOL_AHEAD = 14,         /* channels beyond the tasks that may run, for those that queue */
    POOL_CHANNEL_BATCH = 32, /* the channels whose descriptors come with one frame */
    TASK_MOST_BYTES = 256 << 10,
    POOL_MOST_BYTES = 4 << 20, /* of the tasks on all its channels */
};

struct channels_head {
    uint32_t total;
};

/* Words: the command. */
struct task_head {
    uint32_t channel;
};

/* Words: how it ended, if that was a failure. */
struct result_head {
    uint32_t channel;
    uint32_t tries;
};
