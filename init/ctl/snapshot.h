/* A subtree as bonsai saw it at one moment. */
#pragma once

#include "call.h"
#include "config/spec.h"
#include "core/labels.h"

struct snapshot {
    struct call call; /* its flags and `is_quiet` are the caller's to set */
    struct summary_head summary;
    const char *parent; /* of the first node; NULL for the root */
    const char *backend, *version;
};

#define EVERY_LEVEL UINT32_MAX

/* `name` may be NULL. Follow with snapshot_free, which gives the exit status, even if this fails.
 */
bool snapshot_take(struct snapshot *snapshot, const char *name, uint32_t levels);
enum exit_status snapshot_free(struct snapshot *snapshot);

/* Visits the nodes in start order. Zeroed, it is at the beginning. */
struct cursor {
    size_t offset;
    struct node_record node;
    const char *parent;
    const char *names[MAX_TREE_DEPTH + 2];
};

bool snapshot_next(const struct snapshot *snapshot, struct cursor *cursor);

#define SNAPSHOT_EACH(at, snapshot) for (struct cursor at = {0}; snapshot_next(snapshot, &(at));)

/* How long ago one of the snapshot's times was. */
uint64_t snapshot_age(const struct snapshot *snapshot, uint64_t time);

const char *record_kind(const struct node_record *node);
