/*
 * Changes to a running tree. Each reads, checks and reserves first, so one that fails changes
 * nothing. None may be called from inside a notice.
 */
#pragma once

#include "core/plan.h"

struct daemon;

/* Is shown each step that is not PLAN_KEEP, before it is committed. */
struct change_watcher {
    void (*see)(void *context, const struct plan_step *step);
    void *context;
    bool dry_run; /* commit nothing */
};

int changes_reload(struct daemon *daemon, const struct change_watcher *watcher,
                   struct error *error);

/* The same for HUP: the outcome goes to the log. */
void changes_reload_for_signal(struct daemon *daemon);

int changes_scale(struct daemon *daemon, struct node *group, uint32_t count,
                  const struct change_watcher *watcher, struct error *error);

/* Adds a dynamic child, given as YAML. `file` names it in errors. */
int changes_add(struct daemon *daemon, struct node *supervisor, const char *file, const char *yaml,
                size_t length, struct node **added, struct error *error);

/* "restart web (command, env)", for a step that has not been committed yet. */
void changes_describe_step(struct buffer *out, const struct plan_step *step);

/* Says why the core refused a wish or an addition. Returns `result`. */
int changes_explain_refusal(struct error *error, int result, const struct node *node);
