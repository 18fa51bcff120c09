/*
 * The supervision rules, as a pure state machine: events go in, actions are pulled out, and an
 * observer hears of every change. It has no clock and makes no system call, and only core_open,
 * core_add and core_plan allocate.
 */
#pragma once

#include "core/node.h"

struct core;

enum event_kind {
    /* Facts about one life of a worker. Those of an earlier life are dropped. */
    EVENT_READY,
    EVENT_UNHEALTHY,
    EVENT_EXITED,
    EVENT_GONE, /* what it left behind has ended too */
    /* Wishes for a node. */
    EVENT_START,
    EVENT_STOP,
    EVENT_RESTART,
    EVENT_REMOVE,
    EVENT_DUE, /* by its schedule */
    /* Wishes for the tree. Each implies those before it. */
    EVENT_SHUTDOWN,
    EVENT_HURRY, /* stop every worker now, whatever the order */
    EVENT_KILL,
};

struct event {
    enum event_kind kind;
    struct node *node;
    uint32_t life;
    /* EVENT_EXITED */
    enum end end;
    uint8_t status;
    bool lingering; /* it left processes behind, which the caller asks to stop: GONE will follow */
};

enum action_kind {
    ACTION_SPAWN, /* answer with EXITED if that fails */
    ACTION_STOP,
    ACTION_KILL,
    ACTION_FINISH, /* the tree has ended: see core_status */
};

struct action {
    enum action_kind kind;
    struct node *node;
};

enum notice_kind {
    NOTICE_ADDED,
    NOTICE_STATE,
    NOTICE_WANT,
    NOTICE_STABLE,      /* it has been up for its `min_uptime` */
    NOTICE_CONCLUDED,   /* node->last is set; this comes before the state changes */
    NOTICE_OVERDUE,     /* it outlasted its `stop_timeout` */
    NOTICE_STUCK,       /* it outlasted KILL too */
    NOTICE_RESPECIFIED, /* its spec has changed, and perhaps its life_spec with it */
    NOTICE_REMOVED,
};

/* What follows from the end of a life. */
enum sequel {
    SEQUEL_NONE, /* it was doomed */
    SEQUEL_RESTART,
    SEQUEL_NEXT_RUN,
    SEQUEL_FINISHED,
    SEQUEL_SUPERVISOR_GIVES_UP,
    SEQUEL_SUPERVISOR_SHUTS_DOWN,
};

struct notice {
    enum notice_kind kind;
    struct node *node;
    enum state previous; /* NOTICE_STATE */
    enum sequel sequel;  /* NOTICE_CONCLUDED */
};

/* None of these may call back into the core. */
struct core_host {
    /* A zeroed node, perhaps inside something larger, or NULL. */
    struct node *(*create)(struct core *core, const struct child_spec *spec);
    /* Gets whatever the node will need to run by this spec. May be NULL. */
    int (*reserve)(struct core *core, struct node *node, const struct child_spec *spec);
    void (*destroy)(struct core *core, struct node *node);
    void (*observe)(struct core *core, const struct notice *notice);
    /* No node refers to this config any more, and nor does anything else that counted. */
    void (*release)(struct core *core, struct config *config);
};

struct core {
    const struct core_host *host;
    struct node *root;
    struct table names;
    struct list queue; /* the nodes to reconcile */
    struct heap deadlines;
    uint64_t now;
    uint64_t random;
    uint32_t awaited;        /* the nodes that successors wait for */
    struct node *successors; /* every successor is below it */
    uint32_t holds;          /* see core_hold */
    bool exit_when_idle;     /* the caller's to set, before core_open or a commit */
    bool has_dependent; /* the caller's to set: an ending tree stops nothing before a SHUTDOWN */
    bool hurrying, killing;
    bool finished, finish_told;
};

/* Builds the tree, which starts with the first core_next. The time also seeds the jitter. */
int core_open(struct core *core, const struct core_host *host, const struct child_spec *root,
              uint64_t now);
void core_close(struct core *core);

/*
 * Records a fact or a wish. A wish is refused with -ESHUTDOWN when the tree is ending, -ENOTCONN
 * when the node's supervisor is not running, -EBUSY for a run that would overlap, and -EPERM for
 * stopping the root or removing a configured child.
 */
int core_apply(struct core *core, uint64_t now, const struct event *event);

/* Pulls the next thing to do. False means nothing, until an event or core_deadline. */
bool core_next(struct core *core, uint64_t now, struct action *action);
uint64_t core_deadline(const struct core *core);

/*
 * Appends a dynamic child or a task, which starts with the next step. Fails as a wish does, or with
 * -EEXIST for a name in use, -ENOSPC at max_children, and -EPERM if a ROLE_DYNAMIC child's
 * supervisor is not dynamic. A task can go under any supervisor.
 */
int core_add(struct core *core, uint64_t now, struct node *supervisor,
             const struct child_spec *spec, enum role role, struct node **added);

/* Stops every child in order and starts them again as at boot, whatever an operator had asked. */
void core_start_afresh(struct core *core, uint64_t now);

/* Until each hold has been let go, more work may come, and so the tree is not idle. */
void core_hold(struct core *core);
void core_let_go(struct core *core);

/* NULL if there is none, or it is retired. */
struct node *core_find(const struct core *core, const char *name);
struct node *core_find_retired(const struct core *core, const char *name);

/* The tree is stopping, or has stopped. */
bool core_is_ending(const struct core *core);

/* Once it has finished: the exit status. node_cause leads from the root to its reason. */
int core_status(const struct core *core);
