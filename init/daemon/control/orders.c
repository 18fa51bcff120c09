/* The requests that change the tree, and `wait`. */
#include "server.h"

#include "../tree/changes.h"
#include "../tree/setup.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct {
    enum event_kind kind;
    enum goal goal;
} WISHES[OP_COUNT] = {
    [OP_START] = {EVENT_START, GOAL_STARTED},
    [OP_STOP] = {EVENT_STOP, GOAL_DOWN},
    [OP_RESTART] = {EVENT_RESTART, GOAL_STARTED},
    [OP_REMOVE] = {EVENT_REMOVE, GOAL_GONE},
};

static void refuse(struct client *client, int result, const struct node *node)
{
    const char *name = node->spec->name;
    struct error error;
    changes_explain_refusal(&error, result, node);
    if (result != -EPERM)
        client_fail(client, "%s", error.text);
    else if (!node->parent)
        client_fail(client, "the root only stops with `shutdown`");
    else if (node->role == ROLE_TASK)
        client_fail(client, "%s is a task, which can only be stopped", name);
    else
        client_fail(client, "%s was not added at run time: take it out of the file and reload",
                    name);
}

/* A supervisor's programs are not looked for, since one child may be what makes the next one's. */
static bool would_start_worker(const struct node *node, enum event_kind kind)
{
    if (node->role == ROLE_TASK || (node->group && !node->spec->supervisor->replicated))
        return false;
    return kind == EVENT_RESTART ||
           (kind == EVENT_START && (node->state == STATE_DOWN || node_is_doomed(node)));
}

/* At its first start a missing program would make its supervisor give up, and end the tree. */
static bool programs_are_there(struct client *client, struct words names, enum event_kind kind)
{
    struct error error;
    WORDS_EACH(name, &names) {
        const struct node *node = request_find(client, name);
        if (would_start_worker(node, kind) && setup_check_programs(node->spec, true, &error) < 0) {
            client_fail(client, "%s", error.text);
            return false;
        }
    }
    return true;
}

void order_wish(struct client *client, struct words words)
{
    enum event_kind kind = WISHES[client->request.operation].kind;
    if (!request_find_all(client, words) || !programs_are_there(client, words, kind) ||
        !job_begin(client))
        return;
    WORDS_EACH(name, &words) {
        struct node *node = request_find(client, name);
        /* One that is on its way out has only to be waited for. */
        int result = node->retired
                         ? 0
                         : tree_apply(client->daemon, &(struct event){.kind = kind, .node = node});
        if (result < 0) {
            refuse(client, result, node);
            return;
        }
        job_await(client, node, WISHES[client->request.operation].goal);
    }
}

void order_wait(struct client *client, struct words words)
{
    if (!request_find_all(client, words) || !job_begin(client))
        return;
    struct loop *loop = &client->daemon->loop;
    WORDS_EACH(name, &words)
        job_await(client, request_find(client, name), GOAL_READY);
    timer_set(loop, &client->timer, time_add(loop->now, client->request.timeout));
}

void order_signal(struct client *client, struct words words)
{
    if (!request_find_all(client, words))
        return;
    const char *missed = NULL;
    WORDS_EACH(name, &words) {
        struct node *top = request_find(client, name);
        bool reached = false;
        NODE_EACH_BELOW(node, top)
            if (!node->group)
                reached |= worker_signal(worker_of(node), (int)client->request.number);
        missed = reached ? missed : top->spec->name;
    }
    if (missed)
        client_fail(client, "%s is not running", missed);
    client_finish(client, STATUS_DONE);
}

static void send_step(struct client *client, const struct plan_step *step, const char *subject)
{
    struct buffer *out = &client->out;
    size_t start =
        frame_begin(out, FRAME_STEP, &(struct step_head){step->verb}, sizeof(struct step_head));
    frame_word(out, subject);
    changes_describe_step(out, step);
    frame_word(out, NULL);
    frame_end(out, start);
    client_pace(client);
}

static void send_worker_steps(struct client *client, const struct plan_step *step)
{
    /* Any other step leaves a supervisor's children to steps of their own. */
    if (step->node->group && step->verb != PLAN_ADD && step->verb != PLAN_REMOVE)
        return;
    NODE_EACH_BELOW(node, step->node)
        if (!node->group)
            send_step(client, step, node->spec->worker->alias ?: node->spec->name);
}

struct change_record {
    struct client *client;
    struct buffer steps; /* of struct plan_step */
    struct change_watcher watcher;
};

static void see_step(void *context, const struct plan_step *step)
{
    struct change_record *change = context;
    buffer_append(&change->steps, step, sizeof *step);
    if (change->client->request.flags & REQUEST_BY_WORKER)
        send_worker_steps(change->client, step);
    else
        send_step(change->client, step, step->node->spec->name);
}

static bool change_begin(struct change_record *change, struct client *client)
{
    *change = (struct change_record){
        .client = client, .watcher = {see_step, change, client->request.flags & REQUEST_DRY_RUN}};
    return job_begin(client);
}

static void await_step(struct client *client, const struct plan_step *step)
{
    if (step->verb == PLAN_REMOVE)
        job_await(client, step->node, GOAL_GONE);
    else if (step->verb == PLAN_UPDATE || !job_expects_up(step->node))
        return;
    else
        job_await(client, step->node,
                  client->request.flags & REQUEST_BY_WORKER ? GOAL_DOWN : GOAL_STARTED);
}

/* The nodes are all still there, since only the core's next step removes any. */
static void change_end(struct change_record *change, int result, const struct error *error)
{
    struct client *client = change->client;
    const struct plan_step *steps = (const struct plan_step *)(void *)change->steps.data;
    if (result < 0)
        client_fail(client, "%s", error->text);
    else if (change->steps.failed)
        client_fail(client, "bonsai has no memory to follow the change");
    else if (!(client->request.flags & (REQUEST_DRY_RUN | REQUEST_AFRESH)))
        for (size_t i = 0; i < change->steps.length / sizeof *steps; i++)
            await_step(client, &steps[i]);
    buffer_free(&change->steps);
}

void order_reload(struct client *client, struct words words)
{
    (void)words;
    struct change_record change;
    struct error error;
    if (!change_begin(&change, client))
        return;
    int result = changes_reload(client->daemon, &change.watcher, &error);
    if (result == 0 && client->request.flags & REQUEST_AFRESH)
        core_start_afresh(&client->daemon->core, client->daemon->loop.now);
    change_end(&change, result, &error);
}

void order_scale(struct client *client, struct words words)
{
    struct node *group = request_find(client, words_next(&words));
    struct change_record change;
    struct error error;
    if (!group || !change_begin(&change, client))
        return;
    int result =
        changes_scale(client->daemon, group, client->request.number, &change.watcher, &error);
    change_end(&change, result, &error);
}

void order_add(struct client *client, struct words words)
{
    struct node *supervisor = request_find(client, words_next(&words)), *added;
    const char *file = words_next(&words), *yaml = words_next(&words);
    struct error error;
    if (!supervisor || !job_begin(client))
        return;
    if (changes_add(client->daemon, supervisor, file, yaml, strlen(yaml), &added, &error) < 0)
        client_fail(client, "%s", error.text);
    else if (job_expects_up(added))
        job_await(client, added, GOAL_STARTED);
}

/* The answer comes as bonsai exits, unless that could be waiting for the caller's own end. */
void order_shutdown(struct client *client, struct words words)
{
    (void)words;
    uint32_t status = client->request.number;
    bool may_be_ours = client->peer.pid && peer_descends_from(client->peer.pid, getpid()) != 0;
    shutdown_order(client->daemon, status == NO_NUMBER ? -1 : (int)status);
    if (may_be_ours || client->request.flags & REQUEST_NO_WAIT)
        client_finish(client, STATUS_DONE);
    else
        client_keep(client);
}
