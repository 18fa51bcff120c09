/*
 * Waiting for a command's work to be done. Each awaited node is found through a hash table, so a
 * notice costs the same however many nodes are awaited.
 */
#include "server.h"

#include "../tree/report.h"

#include <stdlib.h>

struct await {
    struct table_item item;
    struct link link; /* in its job's `open` or `arrived` */
    struct job *job;
    struct node *node;
    uint32_t life; /* the first that counts; for GOAL_DOWN, the one that must end */
    enum goal goal;
    bool is_implied; /* by its supervisor; nobody named it */
    bool has_arrived;
};

struct job {
    struct client *client;
    struct list open;
    struct list arrived; /* supervisors that are up, and whose children are next */
    struct buffer failure;
    bool knows_cause; /* the failure is a life's end, not just what followed from it */
    char text[REPORT_QUOTATION_SIZE];
};

enum verdict {
    VERDICT_OPEN,
    VERDICT_MET,
    VERDICT_LOST
};

static uint32_t hash_node(const struct node *node)
{
    return (uint32_t)((uintptr_t)node * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static uint32_t hash_of(const struct table_item *item)
{
    return hash_node(CONTAINER_OF(item, struct await, item)->node);
}

static void drop(struct await *await)
{
    struct job *job = await->job;
    table_remove(&job->client->daemon->control->awaits, &await->item, hash_node(await->node));
    list_remove(await->has_arrived ? &job->arrived : &job->open, &await->link);
    free(await);
}

static void drop_all(struct list *awaits)
{
    LIST_EACH_SAFE(at, awaits)
        drop(CONTAINER_OF(at, struct await, link));
}

bool job_begin(struct client *client)
{
    if (!client_keep(client))
        return false;
    client->job = calloc(1, sizeof *client->job);
    if (!client->job) {
        client_fail(client, "bonsai is out of memory");
        return false;
    }
    client->job->client = client;
    client->job->failure = BUFFER_OVER(client->job->text);
    return true;
}

void job_free(struct client *client)
{
    struct job *job = client->job;
    if (!job)
        return;
    drop_all(&job->open);
    drop_all(&job->arrived);
    free(job);
    client->job = NULL;
    if (!client->daemon->control->awaits.count)
        table_free(&client->daemon->control->awaits);
}

static void lose(struct job *job, const struct node *node, const char *why)
{
    if (!job->failure.length)
        buffer_format(&job->failure, "%s %s", node->spec->name, why);
    client_wake(job->client);
}

static void lose_to_end(struct job *job, const struct node *node)
{
    if (job->knows_cause)
        return;
    job->knows_cause = true;
    buffer_clear(&job->failure);
    buffer_format(&job->failure, "%s ", node->spec->name);
    report_describe_end(&job->failure, node);
    if (!node->last.failed)
        buffer_string(&job->failure, " before it was ready");
    report_quote_last_lines(&job->failure, node);
    client_wake(job->client);
}

static enum verdict judge_rise(const struct await *await)
{
    const struct node *node = await->node;
    bool is_fresh = node->life >= await->life;
    /* Whoever only waits leaves it to others to say what should be running. */
    bool is_patient = await->goal == GOAL_READY;
    enum verdict at_rest = is_patient && await->is_implied ? VERDICT_MET : VERDICT_LOST;
    if (node->want == WANT_RESTING && node->state == STATE_DOWN)
        return VERDICT_MET;
    switch (node_label(node)) {
    case LABEL_RUNNING:
        return is_fresh && !node_is_doomed(node) ? VERDICT_MET : VERDICT_OPEN;
    case LABEL_DONE:
        return is_fresh || is_patient ? VERDICT_MET : VERDICT_LOST;
    case LABEL_STOPPED:
        return is_patient && !await->is_implied ? VERDICT_OPEN : at_rest;
    case LABEL_FAILED:
        return node->want == WANT_FINISHED ? VERDICT_LOST : at_rest;
    case LABEL_STARTING:
    case LABEL_STOPPING:
    case LABEL_WAITING:
        break;
    }
    return VERDICT_OPEN;
}

static enum verdict judge(const struct await *await)
{
    const struct node *node = await->node;
    switch (await->goal) {
    case GOAL_STARTED:
    case GOAL_READY:
        return judge_rise(await);
    case GOAL_DOWN:
        return node->state == STATE_DOWN || node->life > await->life ? VERDICT_MET : VERDICT_OPEN;
    case GOAL_GONE:
        break;
    }
    return VERDICT_OPEN;
}

static bool is_rise(enum goal goal)
{
    return goal == GOAL_STARTED || goal == GOAL_READY;
}

static void meet(struct await *await)
{
    struct job *job = await->job;
    if (is_rise(await->goal) && await->node->group && await->node->state == STATE_UP) {
        list_remove(&job->open, &await->link);
        list_append(&job->arrived, &await->link);
        await->has_arrived = true;
    } else {
        drop(await);
    }
    if (!job->open.first || job->arrived.first)
        client_wake(job->client);
}

static void review(struct await *await)
{
    const struct node *node = await->node;
    enum verdict verdict = await->has_arrived ? VERDICT_OPEN : judge(await);
    if (verdict == VERDICT_MET)
        meet(await);
    else if (verdict == VERDICT_LOST && node_label(node) == LABEL_FAILED)
        lose_to_end(await->job, node);
    else if (verdict == VERDICT_LOST)
        lose(await->job, node, "was stopped before it was ready");
}

static void add(struct job *job, struct node *node, enum goal goal, bool is_implied)
{
    bool needs_new_life = is_rise(goal) && (node->state == STATE_DOWN || node_is_doomed(node));
    struct await wanted = {.job = job,
                           .node = node,
                           .life = node->life + needs_new_life,
                           .goal = goal,
                           .is_implied = is_implied};
    if (!node->group && judge(&wanted) == VERDICT_MET)
        return;
    struct table *awaits = &job->client->daemon->control->awaits;
    struct await *await = malloc(sizeof *await);
    if (!await) {
        lose(job, node, "cannot be waited for: bonsai is out of memory");
        return;
    }
    *await = wanted;
    table_reserve(awaits, awaits->count + 1, hash_of);
    table_add(awaits, &await->item, hash_node(node));
    list_append(&job->open, &await->link);
    review(await);
}

void job_await(struct client *client, struct node *node, enum goal goal)
{
    add(client->job, node, goal, false);
}

bool job_expects_up(const struct node *node)
{
    enum label label = node_label(node);
    return node->want == WANT_UP && node->role != ROLE_TASK && !node->retired &&
           label != LABEL_STOPPED && label != LABEL_FAILED;
}

static void see_end(struct await *await, const struct node *ended)
{
    const struct node *node = await->node;
    if (!is_rise(await->goal) || await->has_arrived || node->life < await->life)
        return;
    bool one_shot = ended->group || ended->life_spec->worker->ready.kind == PROBE_EXIT;
    bool is_own = ended == node;
    if (is_own && one_shot && !ended->last.failed)
        meet(await);
    else if (await->goal == GOAL_STARTED &&
             (is_own ||
              (ended->last.failed && ended->role == ROLE_CONFIGURED && !node_is_scheduled(ended))))
        lose_to_end(await->job, ended);
}

static void see_removal(struct await *await, const struct node *node)
{
    bool matters = await->goal == GOAL_STARTED || (is_rise(await->goal) && !await->is_implied);
    if (matters && !await->has_arrived)
        lose(await->job, node, "was removed before it was ready");
    struct job *job = await->job;
    drop(await);
    if (!job->open.first)
        client_wake(job->client);
}

static void see_stuck(struct await *await, const struct node *node)
{
    if (await->goal != GOAL_READY)
        lose(await->job, node, "has not died of KILL; it may be stuck in the kernel");
}

static void see_change(struct await *await, const struct node *node)
{
    (void)node;
    review(await);
}

typedef void await_visit(struct await *await, const struct node *about);

static void visit(struct control *control, const struct node *node, await_visit *see,
                  const struct node *about)
{
    for (struct table_item *at = table_chain(&control->awaits, hash_node(node)), *next; at;
         at = next) {
        next = at->next;
        if (CONTAINER_OF(at, struct await, item)->node == node)
            see(CONTAINER_OF(at, struct await, item), about);
    }
}

static void wake_all(struct control *control)
{
    LIST_EACH(at, &control->served[RANK_OPERATOR].clients)
        client_wake(CONTAINER_OF(at, struct client, crowded));
}

void job_observe(struct control *control, const struct notice *notice)
{
    struct node *node = notice->node;
    if (!node->parent && node->state == STATE_STOPPING)
        wake_all(control);
    bool has_consequences = notice->kind == NOTICE_CONCLUDED && notice->sequel != SEQUEL_NONE;
    if (has_consequences || notice->kind == NOTICE_STUCK) {
        for (const struct node *above = node; above; above = above->parent)
            visit(control, above, has_consequences ? see_end : see_stuck, node);
    } else if (notice->kind == NOTICE_REMOVED) {
        visit(control, node, see_removal, node);
    } else if (notice->kind == NOTICE_WANT && node->want != WANT_UP) {
        /* Those below that wait for their turn now never get it, and no notice says so. */
        NODE_EACH_BELOW(each, node)
            visit(control, each, see_change, each);
    } else {
        visit(control, node, see_change, node);
    }
}

/* As for `health`, a failure counts against `wait` however long ago it was. */
static bool is_implied_by(const struct await *await, const struct node *child)
{
    if (child->want == WANT_FINISHED)
        return await->goal == GOAL_READY && child->last.failed;
    return job_expects_up(child) && !node_is_scheduled(child);
}

static void await_children(struct job *job)
{
    /* Children that are supervisors, and up, join the end of this list. */
    LIST_EACH(at, &job->arrived) {
        const struct await *await = CONTAINER_OF(at, struct await, link);
        NODE_EACH_CHILD(child, await->node)
            if (is_implied_by(await, child))
                add(job, child, await->goal, true);
    }
    drop_all(&job->arrived);
}

static const struct node *laggard(const struct node *node)
{
    NODE_EACH_CHILD(child, node)
        if (child->pending)
            return laggard(child);
    return node;
}

static void give_up_waiting(struct client *client)
{
    const struct node *node =
        laggard(CONTAINER_OF(client->job->open.first, struct await, link)->node);
    client_fail(client, "timed out: %s is %s", node->spec->name, label_name(node_label(node)));
}

static bool waits_for_rise(const struct job *job)
{
    LIST_EACH(at, &job->open)
        if (is_rise(CONTAINER_OF(at, struct await, link)->goal))
            return true;
    return false;
}

void job_step(struct client *client)
{
    struct job *job = client->job;
    await_children(job);
    if (job->failure.length)
        client_fail(client, "%s", buffer_text(&job->failure));
    else if (!job->open.first)
        client_finish(client, STATUS_DONE);
    else if (core_is_ending(&client->daemon->core) && waits_for_rise(job))
        client_fail(client, "bonsai is shutting down");
    else if (client->timed_out)
        give_up_waiting(client);
}
