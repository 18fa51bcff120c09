/* Frames and messages survive any split, and malformed ones are refused. */
#include "base/signals.h"
#include "core/node.h"
#include "proto/messages.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void write_request(struct buffer *out, enum operation operation, uint32_t number,
                          size_t words)
{
    struct request_head head = {
        .echo.version = PROTOCOL_VERSION, .operation = operation, .number = number};
    size_t start = frame_begin(out, FRAME_REQUEST, &head, sizeof head);
    for (size_t i = 0; i < words; i++)
        frame_word(out, i % 2 ? NULL : "web");
    frame_end(out, start);
}

static bool is_accepted(enum operation operation, uint32_t number, size_t words)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    struct frame frame;
    struct request request;
    write_request(&out, operation, number, words);
    return frame_take(&out, &(size_t){0}, &frame) && request_open(&frame, &request);
}

static void a_frame_is_taken_only_once_it_is_whole(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer whole = {0}, part = {0};
    struct frame frame;
    struct request request;
    size_t offset = 0;
    write_request(&whole, OP_STOP, 0, 3);
    for (size_t i = 0; i < whole.length; i++) {
        assert_false(frame_take(&part, &offset, &frame));
        buffer_char(&part, whole.data[i]);
    }
    assert_true(frame_take(&part, &offset, &frame));
    assert_int_equal(offset, whole.length);
    assert_true(request_open(&frame, &request));
    assert_int_equal(words_count(request.words), 3);
    assert_string_equal(words_next(&request.words), "web");
    assert_string_equal(words_next(&request.words), "");
}

static void a_frame_that_does_not_fit_is_taken_back(void **state)
{
    (void)state;
    char room[16];
    struct buffer small = BUFFER_OVER(room);
    frame_put(&small, FRAME_OUT, "abc", 3);
    frame_put(&small, FRAME_OUT, "too much", 8);
    assert_true(small.failed);
    assert_int_equal(small.length, FRAME_HEADER_SIZE + 3);

    CLEANUP(buffer_free) struct buffer large = {0};
    size_t start = frame_begin(&large, FRAME_OUT, NULL, 0);
    buffer_repeat(&large, 'x', FRAME_MOST_BYTES);
    frame_end(&large, start);
    assert_true(large.failed);
    assert_int_equal(large.length, 0);
}

static void a_request_must_have_its_operations_shape(void **state)
{
    (void)state;
    assert_true(is_accepted(OP_ADD, 0, 3));
    assert_false(is_accepted(OP_ADD, 0, 2));
    assert_false(is_accepted(OP_LOGS, 0, 0));
    assert_false(is_accepted(OP_RELOAD, 0, 1));
    assert_false(is_accepted(OP_COUNT, 0, 1));
    assert_true(is_accepted(OP_SIGNAL, SIGNAL_MAX, 1));
    assert_false(is_accepted(OP_SIGNAL, SIGNAL_MAX + 1, 1));
    assert_false(is_accepted(OP_MAP, 0, 2));
    assert_false(is_accepted(OP_MAP, POOL_MOST_JOBS + 1, 2));
    assert_true(is_accepted(OP_SHUTDOWN, NO_NUMBER, 0));
    assert_false(is_accepted(OP_SHUTDOWN, 256, 0));
}

/* Each copy has its exact size, so that the sanitizer sees a read past its end. */
static void no_part_of_a_record_passes_for_one(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer out = {0};
    struct node_record sent = {{.pid = 7, .label = LABEL_FAILED}, "web", .note = "busy"}, got;
    struct frame frame;
    node_record_write(&out, &sent);
    assert_true(frame_take(&out, &(size_t){0}, &frame));
    assert_true(node_record_open(&frame, &got));
    assert_memory_equal(&got.head, &sent.head, sizeof got.head);
    assert_string_equal(got.alias, "");
    assert_string_equal(got.note, "busy");
    for (size_t length = 1; length < frame.length; length++) {
        char *copy = memcpy(malloc(length), frame.body, length);
        assert_false(node_record_open(&(struct frame){FRAME_NODE, copy, length}, &got));
        free(copy);
    }
    out.data[FRAME_HEADER_SIZE + offsetof(struct node_head, label)]++;
    assert_false(node_record_open(&frame, &got));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_taken_only_once_it_is_whole),
        cmocka_unit_test(a_frame_that_does_not_fit_is_taken_back),
        cmocka_unit_test(a_request_must_have_its_operations_shape),
        cmocka_unit_test(no_part_of_a_record_passes_for_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
