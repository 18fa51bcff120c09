/* What the core's files share. */
#pragma once

#include "core/core.h"

static inline bool node_is_live(const struct node *node)
{
    return node->state != STATE_DOWN;
}

static inline bool node_is_wanted(const struct node *node)
{
    return node->want == WANT_UP || node->want == WANT_RESTING;
}

static inline const struct supervisor_spec *rules_of(const struct node *supervisor)
{
    return supervisor->spec->supervisor;
}

/* state.c: the only place that sets a state or a want */

void node_set_state(struct core *core, struct node *node, enum state state);
void node_set_want(struct core *core, struct node *node, enum want want);
void node_set_deadline(struct core *core, struct node *node, uint64_t when);

/* Call after any change to a node: corrects its parent's counts and queues it for reconciling. */
void node_changed(struct core *core, struct node *node);

void node_queue(struct core *core, struct node *node);
void node_queue_all(struct core *core);
void node_notify(struct core *core, struct node *node, enum notice_kind kind);
bool node_is_busy(const struct node *node);

/* tree.c: membership */

/* Allocates a subtree outside the tree: its top knows its parent, but not the reverse. */
struct node *node_build(struct core *core, struct node *parent, const struct child_spec *spec);
int node_reserve(struct core *core, struct node *node, const struct child_spec *spec);
void node_discard(struct core *core, struct node *node);
void node_attach(struct core *core, struct node *node);
void node_retire(struct core *core, struct node *node);
void node_remove(struct core *core, struct node *node);
void node_move_last(struct node *node);
void node_set_spec(struct core *core, const struct child_spec **slot,
                   const struct child_spec *spec);
enum want node_first_want(const struct node *node);

/* Makes room for this many more names. */
void core_reserve_names(struct core *core, size_t extra);

/* Among the retired nodes, or among the others. */
struct node *node_named(const struct core *core, const char *name, bool retired);

/* budget.c */

int window_reserve(struct window *window, uint32_t intensity);

/* Its failures in a row, unless it has since been up for long enough. */
uint32_t node_streak(const struct node *node, uint64_t now);

/* Charges one restart to a supervisor's intensity. False if that is one too many. */
bool budget_charge(struct node *supervisor, uint64_t now);

/* The wait before the restart that follows the node's current streak. */
uint64_t budget_delay(struct core *core, const struct node *node);

/* bounce.c */

void node_mark_pending(struct core *core, struct node *node);
void node_mark_stale(struct core *core, struct node *node);

/* Makes the node stop and start again, in its supervisor's order. */
void node_renew(struct core *core, struct node *node, uint64_t not_before);

/* Whether a restart of the sibling takes this node along, if it is within the strategy's range. */
bool node_follows_restarts(const struct node *node);

/* Restarts a child that failed, with the range that its supervisor's strategy couples to it. */
void bounce(struct core *core, struct node *node, uint64_t not_before);

/* Makes a supervisor stop its children and then end as the verdict says. The first one is kept. */
void supervisor_end(struct core *core, struct node *supervisor, struct outcome verdict,
                    struct node *cause);

/* ended.c */

/* Takes every kind of end, once for each life, and decides what follows. */
void node_ended(struct core *core, struct node *node, struct outcome outcome);

/* Gives up on a life that is still running. One that is doomed keeps its turn to stop instead. */
void worker_fail(struct core *core, struct node *node, enum end end);

/* Nothing of this life is left. */
void node_down(struct core *core, struct node *node);

/* Gives a stop that was asked for a failing status, unless it has one. */
void core_blame(struct core *core, struct node *node, uint8_t status);

/* Ends a supervisor, as END_IDLE or END_SHUT_ITSELF_DOWN, because nothing is left for it to run. */
void supervisor_end_spent(struct core *core, struct node *supervisor, enum end end);

/* reconcile.c */

/* What waited for the node may go on. The caller follows with node_changed. */
void node_mark_ready(struct node *node);
void node_set_up(struct core *core, struct node *node);

/* From here its `stop_timeout` runs. */
void worker_set_stopping(struct core *core, struct node *node);
