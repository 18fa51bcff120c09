/* What the files of this room share. */
#pragma once

#include "lines.h"
#include "sink.h"

#include <time.h>

enum {
    READ_LIMIT = 64 * 1024
};

/* One sparse mapping: the arrays at the end cost nothing until they are used. */
struct log {
    struct loop *loop;
    struct log_options options;
    size_t width;
    bool tap_all;
    bool console_shared;
    bool finishing;
    struct timer patience; /* wakes log_finish's caller */
    uint32_t messages_dropped;
    uint32_t remnant_count;
    int highest_pipe;  /* no stream's read end is above it */
    struct list files; /* of sinks */
    struct sink consoles[2];
    struct sink *console_of[2]; /* NULL until one is needed */
    time_t stamp_second;
    char stamp[sizeof "2000-01-01T00:00:00.000Z"];

    char console_queues[2][QUEUE_SIZE];
    char file_queue[QUEUE_SIZE]; /* for every regular file, since a write to one leaves nothing */
    char intake[LINE_LIMIT + READ_LIMIT]; /* a held start of a line, then what was just read */
};
