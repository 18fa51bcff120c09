/* `logs`, `events` and `status --watch`. A follower that is slow misses things: nobody waits. */
#include "server.h"

#include "../tree/report.h"
#include "base/json.h"

#include <inttypes.h>
#include <string.h>

enum {
    BACKLOG_BYTES = 1 << 20
};

/* Its buffer is made now, so that writing to it allocates nothing. */
static bool follow(struct client *client, struct node *subject, struct list *followers)
{
    if (!client_keep(client))
        return false;
    client->request.flags |= REQUEST_FOLLOW;
    client->out.fixed = buffer_reserve(&client->out, BACKLOG_BYTES);
    client->subject = subject;
    list_append(followers, &client->following);
    return true;
}

static struct list *followers_of(const struct client *client)
{
    struct control *control = client->daemon->control;
    return client->request.operation == OP_LOGS ? &control->readers : &control->observers;
}

void follow_leave(struct client *client)
{
    if (!client->subject)
        return;
    client->subject = NULL;
    list_remove(followers_of(client), &client->following);
    if (client->request.operation == OP_LOGS && !followers_of(client)->first)
        log_tap_all(client->daemon->log, false);
}

static bool follows(const struct client *client, const struct node *node)
{
    while (node && node != client->subject)
        node = node->parent;
    return node && client->stage == CLIENT_SERVED;
}

static void end_piece(struct client *client, size_t start)
{
    frame_end(&client->out, start);
    if (client->subject) {
        client->missed += client->out.failed;
        client->out.failed = false;
        client_wake(client);
    }
}

static void send_line(void *context, struct output *output, enum stream_id stream, const char *line,
                      size_t length)
{
    struct client *client = context;
    struct buffer *out = &client->out;
    if (client->request.flags & (stream == STREAM_STDOUT ? REQUEST_NO_STDOUT : REQUEST_NO_STDERR))
        return;
    if (client->missed) {
        client->missed++;
        return;
    }
    size_t start = frame_begin(out, FRAME_OUT, NULL, 0);
    if (client->name_width) {
        const char *name = CONTAINER_OF(output, struct worker, output)->node.spec->name;
        buffer_string(out, name);
        buffer_repeat(out, ' ', client->name_width - MIN(strlen(name), client->name_width));
        buffer_string(out, " | ");
    }
    buffer_append(out, line, length);
    buffer_char(out, '\n');
    end_piece(client, start);
}

void follow_logs(struct client *client, struct words words)
{
    struct node *top = request_find(client, words_next(&words));
    if (!top)
        return;
    NODE_EACH_BELOW(node, top)
        if (top->group)
            client->name_width =
                MAX(client->name_width, node->group ? 1 : strlen(node->spec->name));
    NODE_EACH_BELOW(node, top) {
        if (!node->group && !client->out.failed)
            output_recent(&worker_of(node)->output, false, send_line, client);
        client_pace(client);
    }
    if (!(client->request.flags & REQUEST_FOLLOW))
        client_finish(client, STATUS_DONE);
    else if (follow(client, top, &client->daemon->control->readers))
        log_tap_all(client->daemon->log, true);
}

void follow_hear_line(struct control *control, struct worker *worker, enum stream_id stream,
                      const char *line, size_t length)
{
    LIST_EACH(at, &control->readers) {
        struct client *client = CONTAINER_OF(at, struct client, following);
        if (follows(client, &worker->node))
            send_line(client, &worker->output, stream, line, length);
    }
}

void follow_events(struct client *client, struct words words)
{
    struct node *top = request_find(client, words_next(&words));
    if (top)
        follow(client, top, &client->daemon->control->observers);
}

void follow_any_change(struct client *client)
{
    follow(client, client->daemon->core.root, &client->daemon->control->observers);
}

/* NULL for a notice that changes nothing that people see. */
static const char *event_name(const struct notice *notice)
{
    static const char *const NAMES[] = {
        [NOTICE_ADDED] = "added",  [NOTICE_STATE] = "state",    [NOTICE_WANT] = "state",
        [NOTICE_STABLE] = "state", [NOTICE_CONCLUDED] = "exit", [NOTICE_OVERDUE] = "overdue",
        [NOTICE_STUCK] = "stuck",  [NOTICE_RESPECIFIED] = NULL, [NOTICE_REMOVED] = "removed",
    };
    const struct node *node = notice->node;
    bool is_unseen =
        notice->kind == NOTICE_WANT
            ? node->state != STATE_DOWN || node->retired
            : notice->kind == NOTICE_STATE && node->on_probation && node->state == STATE_UP;
    return is_unseen ? NULL : NAMES[notice->kind];
}

static void write_exit(struct buffer *out, const struct node *node)
{
    char text[1024];
    struct buffer reason = BUFFER_OVER(text);
    report_describe_end(&reason, node);
    buffer_format(out, ",\"status\":%u,\"failed\":%s,\"reason\":", node->last.status,
                  node->last.failed ? "true" : "false");
    json_text(out, reason.data, reason.length);
}

static void send_event(struct client *client, const struct notice *notice)
{
    struct buffer *out = &client->out;
    const struct node *node = notice->node;
    bool is_exit = notice->kind == NOTICE_CONCLUDED;
    pid_t pid = node->group ? 0
                : is_exit   ? worker_of(node)->process.last_pid
                            : worker_of(node)->process.pid;
    size_t start = frame_begin(out, FRAME_OUT, NULL, 0);
    buffer_string(out, "{\"time\":\"");
    buffer_string(out, log_stamp(client->daemon->log));
    buffer_format(out, "\",\"event\":\"%s\",\"name\":", event_name(notice));
    json_string(out, node->spec->name);
    buffer_format(out, ",\"kind\":\"%s\",\"state\":\"%s\",\"restarts\":%u,\"pid\":",
                  node->group ? "supervisor" : "worker",
                  label_name(is_exit ? LABEL_STOPPING : shown_label(node)), node_restarts(node));
    if (pid)
        buffer_number(out, (uint64_t)pid);
    else
        buffer_string(out, "null");
    if (is_exit)
        write_exit(out, node);
    buffer_string(out, "}\n");
    end_piece(client, start);
}

static void end_following(struct list *followers, const struct node *removed)
{
    LIST_EACH_SAFE(at, followers) {
        struct client *client = CONTAINER_OF(at, struct client, following);
        if (client->subject == removed) {
            follow_leave(client);
            client_finish(client, client->missed ? STATUS_FAILED : STATUS_DONE);
        }
    }
}

void follow_observe(struct control *control, const struct notice *notice)
{
    LIST_EACH(at, &control->observers) {
        struct client *client = CONTAINER_OF(at, struct client, following);
        if (client->request.operation == OP_SNAPSHOT)
            client_finish(client, STATUS_DONE);
        else if (event_name(notice) && !client->missed && follows(client, notice->node))
            send_event(client, notice);
    }
    if (notice->kind == NOTICE_REMOVED) {
        end_following(&control->observers, notice->node);
        end_following(&control->readers, notice->node);
    }
}

void follow_step(struct client *client)
{
    if (!client->missed)
        return;
    /* A gap in the events would leave a script with a wrong picture. */
    if (client->request.operation == OP_EVENTS) {
        client_fail(client, "events came faster than they were read, and some are lost");
        return;
    }
    client_flush(client);
    if (client->is_blocked)
        return;
    size_t start = frame_begin(&client->out, FRAME_ERROR, NULL, 0);
    buffer_format(&client->out, "skipped %" PRIu64 " lines that came faster than they were read",
                  client->missed);
    frame_end(&client->out, start);
    client->missed = 0;
}
