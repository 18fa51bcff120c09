#include "proto/messages.h"

#include "base/signals.h"
#include "config/event_types.h"
#include "config/spec.h"
#include "core/labels.h"

#define ANY UINT32_MAX

static const struct {
    uint32_t fewest_words, most_words;
    uint32_t lowest, highest;
} SHAPES[OP_COUNT] = {
    [OP_SNAPSHOT] = {1, 1, 0, ANY},
    [OP_HEALTH] = {1, ANY, 0, ANY},
    [OP_START] = {1, ANY, 0, ANY},
    [OP_STOP] = {1, ANY, 0, ANY},
    [OP_RESTART] = {1, ANY, 0, ANY},
    [OP_REMOVE] = {1, ANY, 0, ANY},
    [OP_SIGNAL] = {1, ANY, 1, SIGNAL_MAX},
    [OP_WAIT] = {1, ANY, 0, ANY},
    [OP_LOGS] = {1, 1, 0, ANY},
    [OP_EVENTS] = {1, 1, 0, ANY},
    [OP_RELOAD] = {0, 0, 0, ANY},
    [OP_ADD] = {3, 3, 0, ANY},
    [OP_SCALE] = {1, 1, 0, ANY},
    [OP_SHUTDOWN] = {0, 0, 0, ANY},
    [OP_MAP] = {2, ANY, 1, POOL_MOST_JOBS},
};

bool request_open(const struct frame *frame, struct request *request)
{
    const struct request_head *head = &request->head;
    if (!frame_open(frame, FRAME_REQUEST, &request->head, sizeof *head, &request->words) ||
        head->echo.version != PROTOCOL_VERSION || head->operation >= OP_COUNT)
        return false;
    if (head->operation == OP_SHUTDOWN && head->number > UINT8_MAX && head->number != NO_NUMBER)
        return false;
    size_t count = words_count(request->words);
    return count >= SHAPES[head->operation].fewest_words &&
           count <= SHAPES[head->operation].most_words &&
           head->number >= SHAPES[head->operation].lowest &&
           head->number <= SHAPES[head->operation].highest;
}

/* Flattened, so that the head is copied with a few moves rather than by a call. */
__attribute__((flatten)) void node_record_write(struct buffer *out,
                                                const struct node_record *record)
{
    size_t start = frame_begin(out, FRAME_NODE, &record->head, sizeof record->head);
    frame_word(out, record->name);
    frame_word(out, record->alias);
    frame_word(out, record->last_end);
    frame_word(out, record->note);
    frame_end(out, start);
}

__attribute__((flatten)) bool node_record_open(const struct frame *frame,
                                               struct node_record *record)
{
    const struct node_head *head = &record->head;
    struct words words;
    if (!frame_open(frame, FRAME_NODE, &record->head, sizeof *head, &words))
        return false;
    record->name = words_next(&words);
    record->alias = words_next(&words);
    record->last_end = words_next(&words);
    record->note = words_next(&words);
    return record->note && head->depth <= MAX_TREE_DEPTH + 1 && head->label <= LABEL_FAILED &&
           head->program_state <= EVENT_TYPE_FATAL && head->strategy <= STRATEGY_REST_FOR_ONE;
}
