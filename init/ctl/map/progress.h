/* The progress bar of `map`: one line at the bottom of a terminal on stderr. */
#pragma once

#include "base/macros.h"

struct progress {
    bool is_enabled;
    bool is_shown;
    bool is_mid_line; /* a task's output is, so the bar must keep out of the way */
    uint64_t began_at, due_at;
    uint64_t done, failed;
};

void progress_begin(struct progress *progress);

/* `total` is 0 while it is not known. */
void progress_draw(struct progress *progress, uint64_t total);

/* Before anything else is written to the terminal. */
void progress_erase(struct progress *progress);

/* Keeps it away for a frame, in which another process may write to the terminal. */
void progress_postpone(struct progress *progress);

/* Draws it for the last time, and leaves it there. */
void progress_end(struct progress *progress, uint64_t total);
