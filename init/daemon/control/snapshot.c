/* The facts about a subtree, from which the client draws `status`, `metrics` and the rest. */
#include "server.h"

#include "../probes/monitor.h"
#include "../schedule/schedule.h"
#include "../tree/report.h"

#include <unistd.h>

enum label shown_label(const struct node *node)
{
    enum label label = node_label(node);
    return node->role == ROLE_TASK && label == LABEL_STARTING ? LABEL_RUNNING : label;
}

static uint16_t flags_of(const struct node *node)
{
    const struct supervisor_spec *rules = node->spec->supervisor;
    enum end end = node->last.end;
    return (rules ? NODE_SUPERVISOR : 0) | (node->sibling.next ? 0 : NODE_LAST) |
           (node->state == STATE_DOWN ? 0 : NODE_LIVE) |
           (node_is_scheduled(node) ? NODE_SCHEDULED : 0) |
           (rules && rules->dynamic ? NODE_DYNAMIC : 0) |
           (rules && rules->replicated ? NODE_REPLICATED : 0) |
           (node->role == ROLE_TASK ? NODE_TASK : 0) | (node->ended_at ? NODE_HAS_ENDED : 0) |
           (node->last.failed ? NODE_LAST_FAILED : 0) | (node->retired ? NODE_RETIRED : 0) |
           (end == END_CANNOT_RUN ? NODE_CANNOT_RUN : 0) |
           (end == END_CANNOT_RUN || end == END_SETUP_FAILED ? NODE_NEVER_RAN : 0);
}

static uint64_t next_start(const struct daemon *daemon, const struct node *node)
{
    if (node_label(node) != LABEL_WAITING)
        return FOREVER;
    if (node->want == WANT_RESTING)
        return time_add(daemon->loop.now, schedule_time_left(daemon, worker_of(node)));
    return node->not_before > daemon->loop.now ? node->not_before : FOREVER;
}

static uint64_t ready_at(const struct node *node)
{
    if (node->state == STATE_UP)
        return node->since;
    bool one_shot = node->group || node->life_spec->worker->ready.kind == PROBE_EXIT;
    return one_shot && node_label(node) == LABEL_DONE ? node->ended_at : FOREVER;
}

static uint64_t since_start(const struct daemon *daemon, uint64_t time)
{
    return time == FOREVER || !time ? FOREVER : time - MIN(time, daemon->core.root->started_at);
}

static struct node_head head_of(const struct daemon *daemon, const struct node *node)
{
    uint64_t now = daemon->loop.now;
    bool retried = node->parent && node->spec->policy->restart != RESTART_TEMPORARY &&
                   !node_is_scheduled(node);
    return (struct node_head){
        .started_at = since_start(daemon, node->started_at),
        .ready_at = since_start(daemon, ready_at(node)),
        .ended_at = since_start(daemon, node->ended_at),
        .next_start_at = since_start(daemon, next_start(daemon, node)),
        .life = node->life,
        .restarts = node_restarts(node),
        .retries_left = retried ? node_retries_left(node, now) : UNLIMITED,
        .retries = node->spec->policy->retries,
        .intensity_left = node->group ? node_intensity_left(node, now) : UNLIMITED,
        .flags = flags_of(node),
        .label = shown_label(node),
        .last_status = node->last.status,
    };
}

/* Returns its note. */
static const char *add_worker(struct node_head *head, const struct worker *worker)
{
    head->pid = worker->process.pid;
    head->dropped = output_dropped(&worker->output);
    head->program_state = worker->listeners_know;
    if (!worker->extras || !worker->process.pid)
        return NULL;
    bool ailing = monitor_is_ailing(worker);
    head->flags |= ailing ? NODE_AILING : 0;
    const char *trouble =
        ailing || worker->node.state == STATE_STARTING ? monitor_trouble(worker) : NULL;
    return trouble ? trouble : monitor_status(worker);
}

static void write_node(struct client *client, const struct node *node, unsigned depth)
{
    const struct supervisor_spec *rules = node->spec->supervisor;
    struct node_record record = {.head = head_of(client->daemon, node), .name = node->spec->name};
    record.head.depth = depth;
    if (rules) {
        record.head.intensity = rules->intensity;
        record.head.children =
            rules->replicated ? rules->child_count : node->group->counts[TALLY_ALL];
        record.head.strategy = rules->strategy;
    } else {
        record.alias = node->spec->worker->alias;
        record.note = add_worker(&record.head, worker_of(node));
    }
    char text[1024];
    if (node->ended_at) {
        struct buffer last_end = BUFFER_OVER(text);
        report_describe_end(&last_end, node);
        record.last_end = buffer_text(&last_end);
    }
    node_record_write(&client->out, &record);
}

static void send_node(struct client *client, const struct node *node, unsigned depth)
{
    write_node(client, node, depth);
    client_pace(client);
    if (depth < client->request.number)
        for (struct node *child = node_first_child(node); child && !client->out.failed;
             child = node_at(child->sibling.next))
            send_node(client, child, depth + 1);
}

void snapshot_serve(struct client *client, struct words words)
{
    struct daemon *daemon = client->daemon;
    struct node *top = request_find(client, words_next(&words));
    if (!top)
        return;
    send_node(client, top, 0);
    struct summary_head head = {since_start(daemon, daemon->loop.now), getpid(),
                                daemon->shutdown.phase != PHASE_RUNNING};
    size_t start = frame_begin(&client->out, FRAME_SUMMARY, &head, sizeof head);
    frame_word(&client->out, top->parent ? top->parent->spec->name : NULL);
    frame_word(&client->out, loop_backend_name(&daemon->loop));
    frame_word(&client->out, BONSAI_VERSION);
    frame_end(&client->out, start);
    if (client->request.flags & REQUEST_FOLLOW)
        follow_any_change(client);
    else
        client_finish(client, STATUS_DONE);
}
