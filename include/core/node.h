/*
 * The nodes of a supervision tree. Only the core changes them; anyone may read them. What is wanted
 * of a node is kept apart from what it is, and the words that people see are worked out from both.
 */
#pragma once

#include "base/heap.h"
#include "base/list.h"
#include "base/table.h"
#include "config/spec.h"
#include "core/labels.h"

enum state {
    STATE_DOWN,
    STATE_STARTING,
    STATE_UP,
    STATE_STOPPING
};

enum want {
    WANT_UP,
    WANT_RESTING,  /* scheduled, and between two runs */
    WANT_HELD,     /* stopped by an operator, or `autostart: false` */
    WANT_FINISHED, /* ended for good */
    WANT_GONE,     /* leaves the tree once it is down */
};

enum end {
    END_NONE,
    END_EXIT,
    END_SIGNAL,
    END_CANNOT_RUN,   /* the program is missing, not executable, or cannot be confined */
    END_SETUP_FAILED, /* any other reason why it never reached exec */
    END_START_TIMEOUT,
    END_UNHEALTHY,
    /* Of a supervisor: */
    END_STOPPED,
    END_GAVE_UP,
    END_SHUT_ITSELF_DOWN,
    END_IDLE,
};

/* How a life ended. */
struct outcome {
    enum end end : 8;
    uint8_t status; /* as a shell gives it: 128+n for the signal n */
    bool failed;
};

enum stop_stage {
    STOP_ASKED,
    STOP_KILLED,
    STOP_STUCK
};

enum role {
    ROLE_CONFIGURED,
    ROLE_DYNAMIC, /* added at run time; forgotten when it finishes or its supervisor stops */
    ROLE_TASK,    /* the same, and outside its supervisor's strategy and order */
};

struct node {
    const struct child_spec *spec;
    const struct child_spec *life_spec; /* what the current or last life runs by */
    struct node *parent;
    struct group *group; /* NULL for a worker */
    struct link sibling;
    struct link queued;
    struct table_item named;
    struct heap_item deadline;
    uint64_t started_at; /* of the current or last life */
    uint64_t since;      /* when it took its state */
    uint64_t ended_at;   /* of the last life that concluded */
    uint64_t not_before; /* the earliest next start */
    uint32_t life;       /* counts its starts */
    uint32_t streak;     /* failures in a row */
    struct outcome last;
    uint8_t tally; /* the counts of its parent's group that include it */
    enum state state : 2;
    enum want want : 3;
    enum role role : 2;
    enum stop_stage stop_stage : 2;
    bool pending : 1;   /* its supervisor's start, or a group restart, waits for it to be ready */
    bool stale : 1;     /* this life must end, in its turn */
    bool condemned : 1; /* this life must end at once */
    bool concluded : 1; /* this life's outcome is known, though processes may remain */
    bool was_ready : 1; /* at some time since its supervisor started */
    bool on_probation : 1; /* up, but not yet for `min_uptime` */
    bool retired : 1;      /* it or an ancestor is leaving the tree */
    bool successor : 1;    /* starts only once the awaited nodes are gone */
    bool awaited : 1;      /* retired, and in some successor's way */
    bool outdated : 1;     /* its spec differs from its life_spec in more than a live change */
    bool carried : 1;      /* dynamic, and kept while a reload restarts its supervisor */
    bool marked : 1;       /* scratch for core_plan */
};

enum tally {
    TALLY_ALL,
    TALLY_LIVE,
    TALLY_PENDING,
    TALLY_STALE,
    TALLY_BUSY,        /* keeps the tree from being idle */
    TALLY_SIGNIFICANT, /* and still wanted */
    TALLY_UNFINISHED,
    TALLY_ADDED, /* counts against max_children */
    TALLY_COUNT,
};

enum give_up_reason {
    GAVE_UP_INTENSITY,
    GAVE_UP_RETRIES,
    GAVE_UP_CANNOT_RUN,
    GAVE_UP_NEVER_READY,
    GAVE_UP_PASSED_ON,
};

/* The times of a supervisor's recent restarts, oldest first. */
struct window {
    uint64_t *times;
    uint32_t capacity, first, count;
};

/* What a supervisor has beyond a node. Its counts and cursors spare every event a walk. */
struct group {
    struct list children;
    uint32_t counts[TALLY_COUNT];
    struct link *start_cursor; /* no child before it is pending */
    struct link *stop_cursor;  /* no child after it is stale */
    bool release_due;          /* parallel: the pending children have yet to be woken */
    uint8_t forgotten_failure; /* the status of the first significant dynamic child that failed */
    struct window restarts;
    struct node *cause; /* the descendant that ended it, while that is in the tree */
    enum give_up_reason reason;
};

static inline struct node *node_at(const struct link *sibling)
{
    return sibling ? CONTAINER_OF(sibling, struct node, sibling) : NULL;
}

static inline struct node *node_first_child(const struct node *node)
{
    return node->group ? node_at(node->group->children.first) : NULL;
}

/* The next link in the chain of what ended it, or NULL. */
static inline struct node *node_cause(const struct node *node)
{
    return node->group ? node->group->cause : NULL;
}

/* The node after this one in start order, or NULL at the end of `top`'s subtree. */
struct node *node_following(const struct node *node, const struct node *top);

#define NODE_EACH_CHILD(child, parent)                                                             \
    for (struct node * (child) = node_first_child(parent); (child);                                \
         (child) = node_at((child)->sibling.next))

/* `top` itself comes first. */
#define NODE_EACH_BELOW(each, top)                                                                 \
    for (struct node * (each) = (top); (each); (each) = node_following(each, top))

/* It or an ancestor is on its way down, so its end has no consequences. */
bool node_is_doomed(const struct node *node);

/* It is a supervisor that is running and not doomed, so its children may start. */
bool node_is_supervising(const struct node *node);

bool node_is_scheduled(const struct node *node);

enum label node_label(const struct node *node);

/* Starts after the first. The runs of a schedule are not restarts. */
uint32_t node_restarts(const struct node *node);

/* How many more failures in a row are retried, or UNLIMITED. */
uint32_t node_retries_left(const struct node *node, uint64_t now);

/* How many more restarts a supervisor allows right now, or UNLIMITED. */
uint32_t node_intensity_left(const struct node *supervisor, uint64_t now);
