/* The core's words for a node and for a step of a reload, which bonsaictl shows too. */
#pragma once

enum label {
    LABEL_STARTING,
    LABEL_RUNNING,
    LABEL_STOPPING,
    LABEL_WAITING, /* for its delay, its turn or its schedule */
    LABEL_STOPPED,
    LABEL_DONE,
    LABEL_FAILED,
};

const char *label_name(enum label label);

enum plan_verb {
    PLAN_KEEP,
    PLAN_UPDATE, /* without a restart */
    PLAN_RESTART,
    PLAN_COUPLED, /* restarts because of a sibling */
    PLAN_ADD,
    PLAN_REMOVE,
};
