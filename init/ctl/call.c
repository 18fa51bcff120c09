#include "call.h"

#include "console.h"
#include "locate.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define GREETING_PATIENCE (10 * SECOND)
#define TIMEOUT_SLACK (5 * SECOND)
#define RETRY_PAUSE (10 * MILLISECOND)

enum {
    READ_SIZE = 32 << 10,
    FIRST_ROOM = 256 << 10, /* which costs nothing until it is used */
};

static void note_error(struct call *call, const char *text, size_t length)
{
    buffer_clear(&call->error);
    buffer_append(&call->error, text, length);
    if (!call->is_quiet)
        console_complain(0, "%s", buffer_text(&call->error));
}

static void give_up(struct call *call, enum exit_status status, const char *why)
{
    if (call->has_ended)
        return;
    note_error(call, why, strlen(why));
    call->has_ended = true;
    call->status = status;
}

void call_reject(struct call *call)
{
    give_up(call, STATUS_UNREACHABLE, "what answers is not bonsai " BONSAI_VERSION);
}

static bool wait_until(const struct call *call, short events, uint64_t deadline)
{
    uint64_t now = deadline == FOREVER ? 0 : MIN(console_now(), deadline);
    struct timespec left = {(time_t)((deadline - now) / SECOND), (long)((deadline - now) % SECOND)};
    return ppoll(&(struct pollfd){call->fd, events, 0}, 1, deadline == FOREVER ? NULL : &left,
                 NULL);
}

void call_receive(struct call *call)
{
    struct buffer *in = &call->in;
    if (!call->keeps_frames) {
        buffer_consume(in, call->offset);
        call->offset = 0;
    }
    if (!buffer_reserve(in, in->capacity ? READ_SIZE : FIRST_ROOM)) {
        give_up(call, STATUS_FAILED, "out of memory");
        return;
    }
    _Alignas(struct cmsghdr) char extra[CMSG_SPACE(2 * POOL_CHANNEL_BATCH * sizeof(int))];
    struct iovec space = {in->data + in->length, in->capacity - in->length - 1};
    struct msghdr message = {
        .msg_iov = &space, .msg_iovlen = 1, .msg_control = extra, .msg_controllen = sizeof extra};
    ssize_t count = recvmsg(call->fd, &message, MSG_CMSG_CLOEXEC);
    if (count <= 0) {
        if (count == 0 || errno != EAGAIN)
            give_up(call, STATUS_UNREACHABLE, "bonsai went away before it had answered");
        return;
    }
    in->length += (size_t)count;
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_RIGHTS)
        buffer_append(&call->descriptors, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    if (message.msg_flags & MSG_CTRUNC || call->descriptors.failed)
        give_up(call, STATUS_FAILED, "too many open files: lower -j, or raise the limit");
}

static void deliver_request(struct call *call);

bool call_take(struct call *call, struct frame *frame)
{
    while (!call->has_ended && frame_take(&call->in, &call->offset, frame)) {
        if (frame->type == FRAME_ERROR) {
            note_error(call, frame->body, frame->length);
        } else if (frame->type == FRAME_AGAIN && call->first) {
            close(call->fd);
            console_sleep(RETRY_PAUSE);
            deliver_request(call);
        } else if (frame->type == FRAME_END && frame->length == 1) {
            call->has_ended = true;
            call->status = (enum exit_status)(uint8_t)*frame->body;
        } else {
            return true;
        }
    }
    return false;
}

bool call_next(struct call *call, struct frame *frame, uint64_t deadline)
{
    while (!call_take(call, frame)) {
        if (call->has_ended || !wait_until(call, POLLIN, deadline))
            return false;
        call_receive(call);
    }
    return true;
}

void call_send(struct call *call, struct buffer *out)
{
    ssize_t count = send(call->fd, out->data, out->length, MSG_NOSIGNAL);
    /* If bonsai has hung up, the reason is still there to be read. */
    buffer_consume(out, count >= 0 ? (size_t)count : errno == EAGAIN ? 0 : out->length);
}

static void send_request(struct call *call)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    size_t start = frame_begin(&out, FRAME_REQUEST, &call->head, sizeof call->head);
    buffer_append(&out, call->words.data, call->words.length);
    frame_end(&out, start);
    if (out.failed || call->words.failed) {
        give_up(call, STATUS_FAILED, "the request is over the limit of 2 MiB");
        return;
    }
    for (call_send(call, &out); out.length; call_send(call, &out))
        wait_until(call, POLLOUT, FOREVER);
}

/* As the listener of a bonsai that has just died does. */
static bool hangs_up(const struct call *call)
{
    char byte;
    if (wait_until(call, POLLIN, call->retry_until) && recv(call->fd, &byte, 1, MSG_PEEK) <= 0)
        return console_now() < call->retry_until;
    return false;
}

/* False if it is worth trying again. */
static bool try_once(struct call *call)
{
    uint64_t deadline = call->greeting_due;
    struct error error;
    struct frame frame;
    struct words none;
    if ((call->fd = locate_bonsai(&error)) < 0) {
        bool is_absent = call->fd == -ENOENT || call->fd == -ECONNREFUSED;
        if (console_now() < (call->fd == -EAGAIN ? deadline : is_absent ? call->retry_until : 0))
            return false;
        give_up(call, STATUS_UNREACHABLE, error.text);
    } else if (call->retry_until && hangs_up(call)) {
        close(call->fd);
        return false;
    } else if (!call_next(call, &frame, deadline)) {
        give_up(call, STATUS_UNREACHABLE, "bonsai does not answer");
    } else if (!frame_open(&frame, FRAME_GREETING, &call->head.echo, sizeof call->head.echo,
                           &none) ||
               call->head.echo.version != PROTOCOL_VERSION) {
        call_reject(call);
    } else {
        uint64_t now = console_now();
        call->first = call->offset;
        if (call->retry_until)
            call->head.timeout = call->retry_until - MIN(now, call->retry_until);
        send_request(call);
    }
    return true;
}

static void deliver_request(struct call *call)
{
    buffer_clear(&call->in);
    call->first = call->offset = 0;
    call->fd = -1;
    if (console_now() > call->greeting_due) {
        give_up(call, STATUS_UNREACHABLE, "bonsai has too many callers to answer");
        return;
    }
    while (!try_once(call))
        console_sleep(RETRY_PAUSE);
}

/* A caller with a time limit leaves bonsai a moment to say what it is that timed out. */
static uint64_t answer_due(const struct call *call, uint64_t otherwise)
{
    return call->retry_until ? time_add(MAX(console_now(), call->retry_until), TIMEOUT_SLACK)
                             : otherwise;
}

void call_begin(struct call *call, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        frame_word(&call->words, words[i]);
    call->greeting_due = answer_due(call, console_now() + GREETING_PATIENCE);
    deliver_request(call);
}

void call_begin_named(struct call *call, const char *const *names, size_t count)
{
    call_begin(call, count ? names : (const char *[]){""}, MAX(count, 1));
}

void call_begin_shutdown(struct call *call, uint32_t status, uint32_t flags)
{
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    call->head = (struct request_head){.operation = OP_SHUTDOWN, .flags = flags, .number = status};
    call_begin(call, NULL, 0);
}

void call_await(struct call *call)
{
    for (struct frame frame; call_next(call, &frame, FOREVER);)
        call_reject(call);
}

static bool more_output_is_here(const struct call *call)
{
    struct frame frame;
    return frame_take(&call->in, &(size_t){call->offset}, &frame) && frame.type == FRAME_OUT;
}

enum exit_status call_finish(struct call *call)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    uint64_t deadline = answer_due(call, FOREVER);
    for (struct frame frame; call_next(call, &frame, deadline);) {
        if (frame.type == FRAME_OUT)
            buffer_append(&out, frame.body, frame.length);
        if (!more_output_is_here(call))
            console_flush(&out);
    }
    give_up(call, STATUS_UNREACHABLE, "bonsai does not answer");
    return call_end(call);
}

enum exit_status call_end(struct call *call)
{
    const int *fds = (const int *)(void *)call->descriptors.data;
    for (size_t i = 0; i < call->descriptors.length / sizeof *fds; i++)
        close(fds[i]);
    if (call->fd >= 0)
        close(call->fd);
    buffer_free(&call->descriptors);
    buffer_free(&call->words);
    buffer_free(&call->in);
    buffer_free(&call->error);
    return call->status;
}
