/* bonsaictl's command line, and the verbs that act on it. Each returns the exit status. */
#pragma once

#include "base/macros.h"

enum flag {
    FLAG_JSON,
    FLAG_WATCH,
    FLAG_ROLLING,
    FLAG_TIMEOUT,
    FLAG_LIVE,
    FLAG_FOLLOW,
    FLAG_DRY_RUN,
    FLAG_RESTART,
    FLAG_FILE,
    FLAG_JOBS,
    FLAG_IN,
    FLAG_UNORDERED,
    FLAG_RETRIES,
    FLAG_NULL,
    FLAG_COUNT,
};

struct command_line {
    const char *const *operands;
    size_t count;
    const char *flags[FLAG_COUNT]; /* its value, or "" if it takes none; NULL if it is not given */
    uint64_t timeout;              /* or FOREVER */
};

typedef int verb_function(const struct command_line *line);

static inline const char *first_operand(const struct command_line *line)
{
    return line->count ? line->operands[0] : NULL;
}

/* False, with a complaint, unless the text is a number within the range. */
bool parse_number(const char *what, const char *text, uint32_t lowest, uint32_t highest,
                  uint32_t *number);

/* arguments.c: does whatever the words say. They may be reordered. */
int bonsaictl_run(int count, const char **words);

verb_function verb_status, verb_count, verb_metrics, verb_timeline, verb_route;
verb_function verb_start, verb_stop, verb_restart, verb_signal, verb_wait, verb_health;
verb_function verb_logs, verb_events, verb_reload, verb_add, verb_remove, verb_scale, verb_shutdown;
verb_function verb_map;

/* verbs/rolling.c: restarts a supervisor's children one at a time. */
int restart_rolling(const char *name);
