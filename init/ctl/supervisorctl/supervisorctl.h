/* bonsaictl under the name supervisorctl. As there, even errors go to stdout. */
#pragma once

#include "../snapshot.h"
#include "config/event_types.h"

int supervisorctl_run(int count, const char **words);

/* Those of the Linux Standard Base's init scripts. */
enum lsb_status {
    LSB_FAILED = 1,
    LSB_BAD_ARGUMENT = 2,
    LSB_STATUS_NOT_RUNNING = 3,
    LSB_STATUS_UNKNOWN = 4,
    LSB_NOT_RUNNING = 7,
};

/* A worker, as supervisord names it. */
struct program {
    struct node_record node;
    const char *alias; /* GROUP:NAME, or a name that is both */
    const char *shown; /* without a group that only repeats the name */
};

struct programs {
    struct snapshot snapshot;
    struct program *items; /* in start order */
    size_t count;
};

#define PROGRAMS_EACH(each, programs)                                                              \
    for (const struct program *(each) = (programs)->items;                                         \
         (each) != (programs)->items + (programs)->count; (each)++)

/* Returns the exit status, having said what went wrong. Follow with programs_free either way. */
int programs_load(struct programs *programs);
void programs_free(struct programs *programs);

/* By group, then by name. */
void programs_sort(struct programs *programs);

/* A target is `all`, NAME, GROUP:NAME, or GROUP:* for several. */
bool target_is_several(const char *target);
bool target_covers(const char *target, const struct program *program);
const struct program *programs_find(const struct programs *programs, const char *target);

/* The length of the group in a target or an alias. */
int group_length(const char *alias);
int compare_groups(const char *a, const char *b);

/* Says why a quiet call failed, ends it, and returns the exit status. */
int call_end_aloud(struct call *call);

struct action_line {
    const char *const *words;
    size_t count;
    struct programs *programs;
};

typedef int action_function(const struct action_line *line);

/* views.c */
action_function action_status, action_pid, action_tail;
/* actions.c */
action_function action_start, action_stop, action_restart, action_signal, action_shutdown;
/* update.c */
action_function action_reread, action_update, action_reload;

/* Whether `all` is among the words. */
bool names_all(const struct action_line *line);
