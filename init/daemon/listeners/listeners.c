/* Pools of listeners, and the pipes to each. */
#include "listeners.h"

#include "base/text.h"
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The listeners of one supervisord group, or a single one that has no alias. */
struct pool {
    struct link link;
    struct list members;
    struct event_pool queue;
    char group[EVENT_NAME_MAX + 1];
    bool overflowing;
};

struct listener {
    struct link link;
    struct worker *worker;
    struct pool *pool;
    struct watch answers; /* its stdout */
    int events[2];        /* its stdin; since we hold both ends, a write never raises SIGPIPE */
    struct dialogue dialogue;
};

static struct listener *listener_at(const struct link *link)
{
    return CONTAINER_OF(link, struct listener, link);
}

/* Pools */

static struct pool *find_or_make_pool(struct listeners *listeners, const struct listener *listener,
                                      const char *alias)
{
    char group[EVENT_NAME_MAX + 1] = "";
    if (alias)
        memcpy(group, alias, (size_t)alias_group_length(alias));
    if (listener->pool && text_equal(listener->pool->group, group))
        return listener->pool;
    LIST_EACH(at, &listeners->pools)
        if (*group && text_equal(CONTAINER_OF(at, struct pool, link)->group, group))
            return CONTAINER_OF(at, struct pool, link);
    struct pool *pool = calloc(1, sizeof *pool);
    if (pool) {
        memcpy(pool->group, group, sizeof group);
        list_append(&listeners->pools, &pool->link);
    }
    return pool;
}

/* A queue never shrinks, because the reload that asks for it may yet be given up. */
static bool grow_queue(struct event_pool *queue, uint32_t capacity)
{
    if (capacity <= queue->capacity)
        return true;
    struct pool_event *ring = calloc(capacity, sizeof *ring);
    if (!ring)
        return false;
    for (uint32_t i = 0; i < queue->count; i++)
        ring[i] = queue->ring[(queue->first + i) % queue->capacity];
    free(queue->ring);
    *queue = (struct event_pool){ring, capacity, 0, queue->count, queue->next_serial};
    return true;
}

static void free_pool_if_empty(struct listeners *listeners, struct pool *pool)
{
    if (pool->members.first)
        return;
    list_remove(&listeners->pools, &pool->link);
    free(pool->queue.ring);
    free(pool);
}

static void leave_pool(struct listeners *listeners, struct listener *listener)
{
    if (!listener->pool)
        return;
    list_remove(&listener->pool->members, &listener->link);
    free_pool_if_empty(listeners, listener->pool);
}

static uint32_t wanted_types(const struct pool *pool)
{
    const struct strings *names =
        &listener_at(pool->members.first)->worker->node.spec->worker->events;
    uint32_t types = 0;
    for (uint32_t i = 0; i < names->count; i++)
        types |= event_types_parse(names->items[i]);
    return types;
}

uint32_t listeners_wanted_types(const struct listeners *listeners)
{
    uint32_t types = 0;
    LIST_EACH(at, &listeners->pools)
        types |= wanted_types(CONTAINER_OF(at, struct pool, link));
    return types;
}

/* The dialogue */

static void serve(struct daemon *daemon, struct pool *pool)
{
    for (struct link *at = pool->members.first; at && pool->queue.count; at = at->next) {
        struct listener *listener = listener_at(at);
        char storage[EVENT_MESSAGE_MAX];
        struct buffer message = BUFFER_OVER(storage);
        if (node_label(&listener->worker->node) != LABEL_RUNNING ||
            !dialogue_speak(&listener->dialogue, &pool->queue, alias_of(listener->worker),
                            &message))
            continue;
        if (write(listener->events[1], message.data, message.length) < 0) {
            log_message(daemon->log, "%s does not read its events, so it gets no more",
                        listener->worker->node.spec->name);
            dialogue_break(&listener->dialogue, &pool->queue);
        }
    }
    pool->overflowing &= pool->queue.count > 0;
}

static void hear(struct daemon *daemon, struct listener *listener)
{
    char bytes[4096];
    ssize_t length = read(listener->answers.fd, bytes, sizeof bytes);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (length <= 0) {
        watch_close(&daemon->loop, &listener->answers);
        dialogue_break(&listener->dialogue, &listener->pool->queue);
    } else if (listener->dialogue.state != DIALOGUE_BROKEN) {
        dialogue_hear(&listener->dialogue, &listener->pool->queue, bytes, (size_t)length);
        if (listener->dialogue.state == DIALOGUE_BROKEN)
            log_message(
                daemon->log,
                "%s wrote more than READY and RESULT to its stdout, so it gets no more events",
                listener->worker->node.spec->name);
    }
}

static void on_answer(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    struct listener *listener = CONTAINER_OF(watch, struct listener, answers);
    hear(daemon_of_loop(loop), listener);
    serve(daemon_of_loop(loop), listener->pool);
}

static void hang_up(struct daemon *daemon, struct listener *listener)
{
    watch_close(&daemon->loop, &listener->answers);
    for (int i = 0; i < 2; i++) {
        if (listener->events[i] >= 0)
            close(listener->events[i]);
        listener->events[i] = -1;
    }
    if (listener->pool)
        dialogue_break(&listener->dialogue, &listener->pool->queue);
}

/* Events */

void listeners_publish(struct daemon *daemon, struct pool_event *event)
{
    struct listeners *listeners = daemon->listeners;
    event->serial = listeners->next_serial;
    LIST_EACH(at, &listeners->pools) {
        struct pool *pool = CONTAINER_OF(at, struct pool, link);
        if (!(wanted_types(pool) & EVENT_TYPE_BIT(event->type)))
            continue;
        listeners->next_serial = event->serial + 1;
        if (!event_pool_add(&pool->queue, event) && !pool->overflowing) {
            log_message(daemon->log, "%s is behind with its events, and loses the oldest",
                        listener_at(pool->members.first)->worker->node.spec->name);
            pool->overflowing = true;
        }
        serve(daemon, pool);
    }
}

void listeners_observe(struct daemon *daemon, const struct notice *notice)
{
    struct node *node = notice->node;
    if (!node->parent && notice->kind == NOTICE_STATE)
        listeners_follow_root(daemon, node->state);
    if (node->group)
        return;
    struct worker *worker = worker_of(node);
    struct listener *listener = worker->extras ? worker->extras->listener : NULL;
    if (listener && notice->kind == NOTICE_CONCLUDED) {
        /* Its last answer still counts. */
        if (listener->answers.fd >= 0)
            hear(daemon, listener);
        hang_up(daemon, listener);
    }
    listeners_follow_worker(daemon, worker, notice);
    if (listener)
        serve(daemon, listener->pool);
}

/* A listener's life */

static struct listener *make_listener(struct daemon *daemon, struct worker *worker)
{
    struct extras *extras = worker_reserve_extras(worker);
    if (!extras || extras->listener)
        return extras ? extras->listener : NULL;
    if (!daemon->listeners && !(daemon->listeners = calloc(1, sizeof *daemon->listeners)))
        return NULL;
    if ((extras->listener = malloc(sizeof *extras->listener)))
        *extras->listener = (struct listener){.worker = worker,
                                              .answers = {.ready = on_answer, .fd = -1},
                                              .events = {-1, -1},
                                              .dialogue.state = DIALOGUE_BROKEN};
    return extras->listener;
}

int listeners_reserve(struct daemon *daemon, struct worker *worker, const struct worker_spec *spec)
{
    if (!spec->events.count)
        return 0;
    struct listener *listener = make_listener(daemon, worker);
    struct pool *pool =
        listener ? find_or_make_pool(daemon->listeners, listener, spec->alias) : NULL;
    if (!pool || !grow_queue(&pool->queue, spec->event_buffer)) {
        if (pool)
            free_pool_if_empty(daemon->listeners, pool);
        if (!listener || !listener->pool)
            listeners_free(daemon, worker);
        return -ENOMEM;
    }
    if (pool != listener->pool) {
        leave_pool(daemon->listeners, listener);
        list_append(&pool->members, &listener->link);
        listener->pool = pool;
    }
    return 0;
}

void listeners_free(struct daemon *daemon, struct worker *worker)
{
    struct listener *listener = worker->extras ? worker->extras->listener : NULL;
    if (listener) {
        hang_up(daemon, listener);
        leave_pool(daemon->listeners, listener);
        free(listener);
        worker->extras->listener = NULL;
    }
    if (daemon->listeners && !daemon->listeners->pools.first) {
        timer_stop(&daemon->loop, &daemon->listeners->tick);
        free(daemon->listeners);
        daemon->listeners = NULL;
    }
}

int listeners_connect(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    if (!worker_spec(worker)->events.count)
        return 0;
    struct listener *listener = worker->extras->listener;
    int answers[2];
    hang_up(daemon, listener);
    if (pipe2(listener->events, O_CLOEXEC) < 0 || pipe2(answers, O_CLOEXEC) < 0)
        return -errno;
    listener->answers.fd = answers[0];
    listener->dialogue = (struct dialogue){0};
    spawn_lend(spawn, listener->events[0], STDIN_FILENO);
    spawn_give(spawn, answers[1], STDOUT_FILENO);
    if (fcntl(listener->events[1], F_SETFL, O_NONBLOCK) < 0 ||
        fcntl(answers[0], F_SETFL, O_NONBLOCK) < 0)
        return -errno;
    listeners_tick(daemon);
    return watch_start(&daemon->loop, &listener->answers, WATCH_READ);
}
