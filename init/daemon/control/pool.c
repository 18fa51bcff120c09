/* Takes a pool's tasks through its queue and the core, and their results to its client. */
#include "pool.h"

#include "../tree/changes.h"
#include "../tree/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* While the queue is well stocked, results wait this long, so that one wake-up brings several. */
#define RESULT_DELAY (5 * MILLISECOND)

static bool keep_command(struct task *task, struct words words)
{
    size_t count = words_count(words);
    task->size = (uint32_t)(words.end - words.at);
    if (!(task->argv = malloc((count + 1) * sizeof *task->argv + task->size)))
        return false;
    const char *copy = memcpy(task->argv + count + 1, words.at, task->size);
    words = (struct words){copy, copy + task->size};
    for (size_t i = 0; i <= count; i++)
        task->argv[i] = words_next(&words);
    task->spec.command = (struct command_spec){task->argv, task->argv[0]};
    return true;
}

bool pool_take(struct pool *pool, const struct frame *frame)
{
    struct task_head head;
    struct words words;
    if (!frame_open(frame, FRAME_TASK, &head, sizeof head, &words) || words.at == words.end ||
        head.channel >= pool->channel_count || pool->tasks[head.channel].argv ||
        frame->length > TASK_MOST_BYTES || pool->bytes + (words.end - words.at) > POOL_MOST_BYTES)
        return false;
    struct task *task = &pool->tasks[head.channel];
    if (!keep_command(task, words)) {
        error_no_memory(&pool->refusal);
        return true;
    }
    task->tries = 0;
    pool->bytes += task->size;
    pool->queued_count++;
    list_append(&pool->queued, &task->link);
    return true;
}

void pool_abandon(struct pool *pool)
{
    pool->client = NULL;
}

static struct task *task_of(const struct node *node)
{
    return CONTAINER_OF(node->spec, struct task, spec);
}

int control_connect_task(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    (void)daemon;
    const struct task *task = task_of(&worker->node);
    uint32_t streams = task->pool->streams;
    /* The channel's last task may have made the pipes non-blocking. */
    for (uint32_t i = 0; i < streams; i++)
        if (fcntl(task->fds[i], F_SETFL, 0) < 0)
            return -errno;
    spawn_lend(spawn, task->fds[0], STDOUT_FILENO);
    spawn_lend(spawn, task->fds[worker_spec(worker)->merge_stderr ? 0 : streams - 1],
               STDERR_FILENO);
    return 0;
}

static void record_end(struct task *task, const struct node *node)
{
    struct buffer failure = BUFFER_OVER(task->failure);
    task->may_retry = node->last.failed;
    if (node->last.failed)
        report_describe_end(&failure, node);
    buffer_text(&failure);
}

void pools_observe(struct control *control, const struct notice *notice)
{
    const struct node *node = notice->node;
    if (node->role == ROLE_TASK && notice->kind == NOTICE_CONCLUDED) {
        if (notice->sequel != SEQUEL_NONE)
            record_end(task_of(node), node);
    } else if (node->role == ROLE_TASK && notice->kind == NOTICE_REMOVED) {
        struct task *task = task_of(node);
        task->node = NULL;
        list_append(&task->pool->ended, &task->link);
    } else if (node->group && notice->kind == NOTICE_REMOVED) {
        LIST_EACH(at, &control->pools) {
            struct pool *pool = CONTAINER_OF(at, struct pool, link);
            if (pool->supervisor == node) {
                pool->supervisor = NULL;
                error_set(&pool->refusal, ENOTCONN, "%s was removed", node->spec->name);
            }
        }
    }
}

/* Whether a task of any pool will free a place under the supervisor. */
static bool will_have_room(const struct pool *pool)
{
    LIST_EACH(at, &pool->daemon->control->pools) {
        const struct pool *other = CONTAINER_OF(at, struct pool, link);
        if (other->supervisor == pool->supervisor && other->running)
            return true;
    }
    return false;
}

static bool supervisor_is_restarting(const struct pool *pool)
{
    for (const struct node *node = pool->supervisor; node; node = node->parent)
        if (node->want != WANT_UP)
            return false;
    return !node_is_supervising(pool->supervisor) && !core_is_ending(&pool->daemon->core);
}

static bool start_task(struct pool *pool, struct task *task)
{
    struct daemon *daemon = pool->daemon;
    if (supervisor_is_restarting(pool))
        return false;
    /* No other child can have a colon in its name. */
    struct buffer name = BUFFER_OVER(task->name);
    buffer_string(&name, "task:");
    buffer_number(&name, ++daemon->control->task_serial);
    task->spec.name = buffer_text(&name);
    int result = core_add(&daemon->core, daemon->loop.now, pool->supervisor, &task->spec, ROLE_TASK,
                          &task->node);
    if (result < 0 && (result != -ENOSPC || !will_have_room(pool)))
        changes_explain_refusal(&pool->refusal, result, pool->supervisor);
    if (result < 0)
        return false;
    strcpy(task->failure, "was stopped");
    task->may_retry = false;
    task->tries++;
    pool->running++;
    return true;
}

static void send_result(struct pool *pool, struct task *task)
{
    struct buffer *out = &pool->client->out;
    struct result_head head = {(uint32_t)(task - pool->tasks), task->tries};
    size_t start = frame_begin(out, FRAME_RESULT, &head, sizeof head);
    if (*task->failure)
        frame_word(out, task->failure);
    frame_end(out, start);
    /* A client that reuses channels without reading their results is given up on. */
    out->failed |= out->length > pool->channel_count * sizeof *task;
    pool->bytes -= task->size;
    free(task->argv);
    task->argv = NULL;
}

/* A retry goes first: the client may be holding every later task up until it has this one's end. */
static void queue_first(struct pool *pool, struct task *task)
{
    struct list rest = pool->queued;
    task->link = (struct link){.next = rest.first};
    pool->queued = (struct list){&task->link, rest.last ? rest.last : &task->link};
    if (rest.first)
        rest.first->previous = &task->link;
    pool->queued_count++;
}

static bool collect_ended(struct pool *pool)
{
    bool any = pool->ended.first;
    while (pool->ended.first) {
        struct task *task = CONTAINER_OF(pool->ended.first, struct task, link);
        list_remove(&pool->ended, &task->link);
        pool->running--;
        if (task->may_retry && task->tries <= pool->retries)
            queue_first(pool, task);
        else if (pool->client && pool->client->stage == CLIENT_SERVED)
            send_result(pool, task);
    }
    return any;
}

static void start_queued(struct pool *pool)
{
    while (pool->queued.first && pool->running < pool->jobs && !*pool->refusal.text) {
        struct task *task = CONTAINER_OF(pool->queued.first, struct task, link);
        if (!start_task(pool, task))
            return;
        list_remove(&pool->queued, &task->link);
        pool->queued_count--;
    }
}

static void stop_tasks(struct pool *pool)
{
    pool->tasks_were_stopped = true;
    for (struct task *task = pool->tasks; task < pool->tasks + pool->channel_count; task++)
        if (task->node)
            tree_apply(pool->daemon, &(struct event){.kind = EVENT_STOP, .node = task->node});
}

static void deliver_results(struct pool *pool)
{
    struct loop *loop = &pool->daemon->loop;
    if (pool->queued_count < POOL_AHEAD / 3)
        client_wake(pool->client);
    else if (!timer_running(loop, &pool->client->timer))
        timer_set(loop, &pool->client->timer, loop->now + RESULT_DELAY);
}

static void pool_step(struct pool *pool)
{
    bool has_results = collect_ended(pool);
    if (!pool->client) {
        if (!pool->running)
            pool_free(pool);
        else if (!pool->tasks_were_stopped)
            stop_tasks(pool);
        return;
    }
    if (pool->client->stage != CLIENT_SERVED)
        return;
    start_queued(pool);
    if (*pool->refusal.text && !pool->running)
        client_fail(pool->client, "%s", pool->refusal.text);
    else if (has_results)
        deliver_results(pool);
}

void pools_step(struct control *control)
{
    LIST_EACH_SAFE(at, &control->pools)
        pool_step(CONTAINER_OF(at, struct pool, link));
}
