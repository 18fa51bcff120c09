#include "snapshot.h"

static bool open_summary(struct snapshot *snapshot, const struct frame *frame)
{
    struct words words;
    if (!frame_open(frame, FRAME_SUMMARY, &snapshot->summary, sizeof snapshot->summary, &words))
        return false;
    const char *parent = words_next(&words);
    snapshot->parent = parent && *parent ? parent : NULL;
    snapshot->backend = words_next(&words);
    snapshot->version = words_next(&words);
    return snapshot->version;
}

bool snapshot_take(struct snapshot *snapshot, const char *name, uint32_t levels)
{
    struct call *call = &snapshot->call;
    call->head.operation = OP_SNAPSHOT;
    call->head.number = levels;
    call->keeps_frames = true;
    call_begin(call, &name, 1);
    for (struct frame frame; call_next(call, &frame, FOREVER);) {
        if (open_summary(snapshot, &frame))
            return true;
        if (frame.type != FRAME_NODE)
            call_reject(call);
    }
    return false;
}

enum exit_status snapshot_free(struct snapshot *snapshot)
{
    return call_end(&snapshot->call);
}

bool snapshot_next(const struct snapshot *snapshot, struct cursor *cursor)
{
    struct frame frame;
    cursor->offset = MAX(cursor->offset, snapshot->call.first);
    if (!frame_take(&snapshot->call.in, &cursor->offset, &frame) ||
        !node_record_open(&frame, &cursor->node))
        return false;
    unsigned depth = cursor->node.head.depth;
    cursor->names[depth] = cursor->node.name;
    cursor->parent = depth ? cursor->names[depth - 1] : snapshot->parent;
    return true;
}

uint64_t snapshot_age(const struct snapshot *snapshot, uint64_t time)
{
    return snapshot->summary.now - MIN(time, snapshot->summary.now);
}

const char *record_kind(const struct node_record *node)
{
    return node->head.flags & NODE_SUPERVISOR ? "supervisor" : "worker";
}
