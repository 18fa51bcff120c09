/*
 * Control frames, as bonsai and as bonsaictl read them. Whatever is accepted must be safe to use,
 * and must give the same bytes when it is written again.
 */
#include "../../init/ctl/snapshot.h"
#include "base/signals.h"
#include "config/event_types.h"
#include "fuzz.h"

static void require_rewritten(const struct frame *frame, const void *head, size_t head_size,
                              struct words words)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    size_t start = frame_begin(&out, frame->type, head, head_size), offset = 0;
    WORDS_EACH(word, &words)
        frame_word(&out, word);
    frame_end(&out, start);
    struct frame again;
    REQUIRE(frame_take(&out, &offset, &again) && offset == out.length &&
                again.type == frame->type &&
                input_is((struct input){again.body, again.length}, frame->body, frame->length),
            "type %d", frame->type);
}

static void check_request(const struct frame *frame, const struct request *request)
{
    const struct request_head *head = &request->head;
    uint32_t operation = head->operation, number = head->number;
    size_t needed = operation == OP_ADD   ? 3
                    : operation == OP_MAP ? 2
                                          : operation != OP_RELOAD && operation != OP_SHUTDOWN;
    REQUIRE(operation < OP_COUNT && words_count(request->words) >= needed, "%u", operation);
    REQUIRE(operation != OP_SIGNAL || (number && number <= SIGNAL_MAX), "%u", number);
    REQUIRE(operation != OP_MAP || (number && number <= POOL_MOST_JOBS), "%u", number);
    REQUIRE(operation != OP_SHUTDOWN || number < 256 || number == NO_NUMBER, "%u", number);
    require_rewritten(frame, head, sizeof *head, request->words);
}

/* In memory of its own, so that ASan sees a read past its end. */
static void check_frame(struct frame frame)
{
    static const size_t HEADS[] = {
        [FRAME_GREETING] = sizeof(struct greeting),
        [FRAME_NODE] = sizeof(struct node_head),
        [FRAME_SUMMARY] = sizeof(struct summary_head),
        [FRAME_STEP] = sizeof(struct step_head),
        [FRAME_CHANNELS] = sizeof(struct channels_head),
        [FRAME_RESULT] = sizeof(struct result_head),
        [FRAME_TASK] = sizeof(struct task_head),
    };
    char *body = malloc(MAX(frame.length, 1)), head[sizeof(struct node_head)];
    REQUIRE(body, "out of memory");
    frame.body = memcpy(body, frame.body, frame.length);
    struct request request;
    struct words words;
    if (request_open(&frame, &request))
        check_request(&frame, &request);
    size_t head_size = frame.type < COUNT_OF(HEADS) ? HEADS[frame.type] : 0;
    if (head_size && frame_open(&frame, frame.type, head, head_size, &words))
        require_rewritten(&frame, head, head_size, words);
    free(body);
}

static void check_snapshot(struct buffer in)
{
    const struct snapshot snapshot = {.call.in = in};
    SNAPSHOT_EACH(at, &snapshot) {
        const struct node_record *node = &at.node;
        REQUIRE(node->head.label <= LABEL_FAILED && node->head.program_state <= EVENT_TYPE_FATAL &&
                    node->head.strategy <= STRATEGY_REST_FOR_ONE,
                "%s", node->name);
        REQUIRE(node->note + strlen(node->note) < in.data + at.offset, "%s", node->name);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer in = {.data = (char *)data};
    size_t offset = 0;
    /* A byte at a time: each frame must come exactly when its last byte has. */
    while (in.length < size) {
        in.length++;
        struct frame frame;
        size_t start = offset;
        if (!frame_take(&in, &offset, &frame))
            continue;
        REQUIRE(offset == in.length && frame.body + frame.length == in.data + offset &&
                    frame_size(in.data + start, offset - start) == offset - start,
                "at %zu", start);
        check_frame(frame);
    }
    check_snapshot(in);
    return 0;
}
