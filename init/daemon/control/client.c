/* One connection: its limits, and reading and writing without ever waiting. */
#include "loop/guard.h"
#include "server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define REQUEST_PATIENCE (10 * SECOND)

enum {
    MOST_OPERATORS = 256,
    MOST_GUESTS = 32,
    GUEST_FRAME_BYTES = 512 << 10,
    SMALL_BUFFER = 64 << 10, /* what any client may have, however much the others hold */
    ALL_BUFFERS = 64 << 20,  /* of one rank */
    READ_SIZE = 2000,
    PACE_BYTES = 16 << 10,
};

static uint32_t crowd_limit(const struct client *client)
{
    size_t share = client->daemon->loop.capacity / (client->rank == RANK_GUEST ? 64 : 16);
    return MAX(2, MIN(share, client->rank == RANK_GUEST ? MOST_GUESTS : MOST_OPERATORS));
}

static void join(struct client *client, struct crowd *crowd)
{
    if (client->crowd) {
        list_remove(&client->crowd->clients, &client->crowded);
        client->crowd->count--;
    }
    client->crowd = crowd;
    if (crowd) {
        list_append(&crowd->clients, &client->crowded);
        crowd->count++;
    }
}

static size_t crowd_memory(const struct crowd *crowd)
{
    size_t total = 0;
    LIST_EACH(at, &crowd->clients) {
        const struct client *client = CONTAINER_OF(at, struct client, crowded);
        total += client->in.capacity + client->out.length;
    }
    return total;
}

static bool may_hold(const struct client *client, size_t size, size_t growth)
{
    const struct control *control = client->daemon->control;
    return size <= SMALL_BUFFER || crowd_memory(&control->idle[client->rank]) +
                                           crowd_memory(&control->served[client->rank]) + growth <=
                                       ALL_BUFFERS;
}

/* Lets go of everything in the tree, so that no notice leads to this client again. */
static void release(struct client *client)
{
    timer_stop(&client->daemon->loop, &client->timer);
    follow_leave(client);
    job_free(client);
    if (client->pool)
        pool_abandon(client->pool);
    client->pool = NULL;
}

static void client_close(struct client *client)
{
    struct control *control = client->daemon->control;
    release(client);
    join(client, NULL);
    if (list_holds(&control->woken, &client->woken))
        list_remove(&control->woken, &client->woken);
    guarded_close(&client->daemon->loop, &client->socket, SOCK_STREAM);
    if (client->pidfd >= 0)
        close(client->pidfd);
    buffer_free(&client->in);
    free(client->out.data);
    free(client);
}

static bool evict_oldest(struct crowd *idle)
{
    if (!idle->clients.first)
        return false;
    struct client *client = CONTAINER_OF(idle->clients.first, struct client, crowded);
    if (client->stage == CLIENT_GREETED) {
        frame_put(&client->out, FRAME_AGAIN, NULL, 0);
        client_flush(client);
    }
    client_close(client);
    return true;
}

static void join_idle(struct client *client)
{
    struct crowd *idle = &client->daemon->control->idle[client->rank];
    if (idle->count >= crowd_limit(client))
        evict_oldest(idle);
    join(client, idle);
}

bool clients_make_room(struct control *control)
{
    return evict_oldest(&control->idle[RANK_GUEST]) || evict_oldest(&control->idle[RANK_OPERATOR]);
}

bool client_keep(struct client *client)
{
    struct crowd *served = &client->daemon->control->served[client->rank];
    if (served->count >= crowd_limit(client)) {
        client_fail(client, "bonsai is serving its limit of %u commands at once", served->count);
        return false;
    }
    join(client, served);
    return true;
}

void client_wake(struct client *client)
{
    struct control *control = client->daemon->control;
    if (list_holds(&control->woken, &client->woken))
        return;
    list_append(&control->woken, &client->woken);
    timer_set(&client->daemon->loop, &control->alarm, 0);
}

void client_flush(struct client *client)
{
    struct buffer *out = &client->out;
    if (client->is_blocked || client->sent == out->length)
        return;
    ssize_t count =
        send(client->socket.fd, out->data + client->sent, out->length - client->sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) {
        client->stage = CLIENT_GONE;
        count = (ssize_t)(out->length - client->sent);
    }
    client->sent += (size_t)MAX(count, 0);
    client->is_blocked = client->sent < out->length;
    /* Moving the rest down only when that is the smaller half keeps a long answer linear. */
    if (client->sent >= out->length - client->sent) {
        buffer_consume(out, client->sent);
        client->sent = 0;
    }
}

void client_pace(struct client *client)
{
    if (client->out.length >= PACE_BYTES)
        client_flush(client);
    client->out.failed |= client->out.length > ALL_BUFFERS / 2;
}

void client_finish(struct client *client, enum exit_status status)
{
    if (client->stage >= CLIENT_ANSWERED)
        return;
    /* A follower's buffer is full by design. Its last words may take it beyond that. */
    client->out.fixed = false;
    if (client->out.failed) {
        static const char WHY[] = "the answer is cut short: bonsai has no more room for it";
        client->out.failed = false;
        frame_put(&client->out, FRAME_ERROR, WHY, strlen(WHY));
        status = STATUS_FAILED;
    }
    frame_put(&client->out, FRAME_END, &(uint8_t){status}, 1);
    client->stage = CLIENT_ANSWERED;
    client_wake(client);
}

void client_fail(struct client *client, const char *format, ...)
{
    if (client->stage >= CLIENT_ANSWERED)
        return;
    client->out.fixed = false;
    size_t start = frame_begin(&client->out, FRAME_ERROR, NULL, 0);
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&client->out, format, arguments);
    va_end(arguments);
    frame_end(&client->out, start);
    client_finish(client, STATUS_FAILED);
}

static bool make_room_to_read(struct client *client)
{
    struct buffer *in = &client->in;
    size_t size = frame_size(in->data, in->length);
    size_t limit = client->rank == RANK_GUEST ? GUEST_FRAME_BYTES : FRAME_MOST_BYTES;
    size_t missing = size > in->length ? size - in->length : 0;
    if (size > limit)
        client_fail(client, "the request is over the limit of %zu KiB", limit >> 10);
    else if ((size >= in->capacity && !may_hold(client, size, missing)) ||
             !buffer_reserve(in, missing ? missing : READ_SIZE))
        client_fail(client, "bonsai has no room for the request");
    return client->stage < CLIENT_ANSWERED;
}

/* There is room for the sender's credentials alone, so the kernel drops any descriptors. */
static void receive(struct client *client)
{
    struct buffer *in = &client->in;
    _Alignas(struct cmsghdr) char extra[CMSG_SPACE(sizeof(struct ucred))];
    struct iovec space = {in->data + in->length, in->capacity - in->length - 1};
    struct msghdr message = {
        .msg_iov = &space, .msg_iovlen = 1, .msg_control = extra, .msg_controllen = sizeof extra};
    /* An operator may stop the tree anyway, and its tasks should not pay for the guard. */
    ssize_t count = client->rank == RANK_OPERATOR
                        ? recvmsg(client->socket.fd, &message, MSG_CMSG_CLOEXEC)
                        : guarded_receive(client->socket.fd, &message);
    if (count < 0 && errno == EAGAIN)
        return;
    struct cmsghdr *header = count > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    struct ucred sender = {.pid = -1};
    if (header && header->cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, CMSG_DATA(header), sizeof sender);
    if (count <= 0)
        client->stage = CLIENT_GONE;
    else if (sender.pid != client->peer.pid)
        client_fail(client, "the request is not from the process that connected");
    else
        in->length += (size_t)count;
}

static void on_socket(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)loop;
    struct client *client = CONTAINER_OF(watch, struct client, socket);
    /* What is left in `in` after a step is part of one frame, so it stays within the limit. */
    if (list_holds(&client->daemon->control->woken, &client->woken))
        return;
    client->is_blocked &= !(events & (WATCH_WRITE | WATCH_HANGUP));
    if (events & (WATCH_READ | WATCH_HANGUP) && client->stage < CLIENT_ANSWERED &&
        make_room_to_read(client))
        receive(client);
    client_wake(client);
}

static void on_timer(struct loop *loop, struct timer *timer)
{
    (void)loop;
    struct client *client = CONTAINER_OF(timer, struct client, timer);
    client->timed_out = true;
    if (client->stage == CLIENT_GREETED)
        client_fail(client, "no request came in time");
    client_wake(client);
}

static void take_frames(struct client *client)
{
    size_t offset = 0;
    for (struct frame frame;
         client->stage < CLIENT_ANSWERED && frame_take(&client->in, &offset, &frame);) {
        if (client->stage == CLIENT_GREETED) {
            timer_stop(&client->daemon->loop, &client->timer);
            client->stage = CLIENT_SERVED;
            request_serve(client, &frame);
        } else if (!client->pool || !pool_take(client->pool, &frame)) {
            client_fail(client, "bonsai did not expect this message");
        }
    }
    buffer_consume(&client->in, offset);
}

/* It has all but read its answer, so it counts as idle again. */
static void linger(struct client *client)
{
    struct crowd *idle = &client->daemon->control->idle[client->rank];
    release(client);
    buffer_free(&client->in);
    if (client->crowd != idle)
        join_idle(client);
}

void client_step(struct client *client)
{
    take_frames(client);
    if (client->stage == CLIENT_SERVED && client->job)
        job_step(client);
    if (client->stage == CLIENT_SERVED && client->subject)
        follow_step(client);
    if (client->stage < CLIENT_ANSWERED && client->out.failed)
        client_finish(client, STATUS_FAILED);
    client_flush(client);
    bool answered = client->stage == CLIENT_ANSWERED;
    unsigned events = (answered ? 0 : WATCH_READ) | (client->is_blocked ? WATCH_WRITE : 0);
    if (answered && events)
        linger(client);
    if (client->stage == CLIENT_GONE || !events || !may_hold(client, client->out.length, 0) ||
        watch_start(&client->daemon->loop, &client->socket, events) < 0)
        client_close(client);
}

void client_admit(struct daemon *daemon, int fd)
{
    struct client *client = malloc(sizeof *client);
    if (!client) {
        guarded_close(&daemon->loop, &(struct watch){.fd = fd}, SOCK_STREAM);
        return;
    }
    *client = (struct client){.daemon = daemon,
                              .socket = {.ready = on_socket, .fd = fd},
                              .timer.fire = on_timer,
                              .pidfd = -1};
    if (access_examine(client)) {
        struct greeting greeting = {PROTOCOL_VERSION, client->nonce};
        frame_put(&client->out, FRAME_GREETING, &greeting, sizeof greeting);
    } else {
        client_fail(client, "from outside its PID namespace, bonsai answers only on a path");
    }
    join_idle(client);
    timer_set(&daemon->loop, &client->timer, daemon->loop.now + REQUEST_PATIENCE);
    client_step(client);
}
