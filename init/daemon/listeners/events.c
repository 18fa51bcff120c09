/* What listeners are told of: the time, and the tree in supervisord's terms. */
#include "internal.h"

#include <inttypes.h>

static const struct {
    enum event_type type;
    time_t period;
} TICKS[] = {{EVENT_TYPE_TICK_5, 5}, {EVENT_TYPE_TICK_60, 60}, {EVENT_TYPE_TICK_3600, 3600}};

static void on_tick(struct loop *loop, struct timer *timer);

/* Ticks fall on round times of the wall clock. Nothing wakes for them unless a pool wants one. */
void listeners_tick(struct daemon *daemon)
{
    struct listeners *listeners = daemon->listeners;
    uint32_t wanted = listeners_wanted_types(listeners);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t wait = FOREVER;
    for (size_t i = 0; i < COUNT_OF(TICKS); i++) {
        if (!(wanted & EVENT_TYPE_BIT(TICKS[i].type)))
            continue;
        time_t period = TICKS[i].period, past = now.tv_sec % period;
        wait = MIN(wait, (uint64_t)(period - past) * SECOND - (uint64_t)now.tv_nsec);
        if (listeners->last_tick && listeners->last_tick / period != now.tv_sec / period) {
            struct pool_event event = {.type = TICKS[i].type};
            struct buffer payload = BUFFER_OVER(event.payload);
            buffer_format(&payload, "when:%" PRId64, (int64_t)(now.tv_sec - past));
            listeners_publish(daemon, &event);
        }
    }
    listeners->last_tick = wait == FOREVER ? 0 : now.tv_sec;
    listeners->tick.fire = on_tick;
    timer_set(&daemon->loop, &listeners->tick, time_add(loop_tick(&daemon->loop), wait));
}

static void on_tick(struct loop *loop, struct timer *timer)
{
    (void)timer;
    listeners_tick(daemon_of_loop(loop));
}

static void move(struct daemon *daemon, struct worker *worker, enum event_type to)
{
    const struct node *node = &worker->node;
    enum event_type from = worker->listeners_know;
    worker->listeners_know = to;
    if (!daemon->listeners || from == to)
        return;
    struct pool_event event;
    event_of_program(&event,
                     &(struct program_change){alias_of(worker), from, to, worker->process.last_pid,
                                              node->streak, !node->last.failed});
    listeners_publish(daemon, &event);
}

static void follow_end(struct daemon *daemon, struct worker *worker, enum sequel sequel)
{
    const struct node *node = &worker->node;
    if (worker->listeners_know == EVENT_TYPE_STOPPING) {
        move(daemon, worker, EVENT_TYPE_STOPPED);
        return;
    }
    bool failed_start = worker->listeners_know == EVENT_TYPE_STARTING && node->last.failed;
    if (!failed_start)
        move(daemon, worker, EVENT_TYPE_RUNNING);
    move(daemon, worker, failed_start ? EVENT_TYPE_BACKOFF : EVENT_TYPE_EXITED);
    if (sequel == SEQUEL_SUPERVISOR_GIVES_UP || (failed_start && sequel == SEQUEL_FINISHED))
        move(daemon, worker, EVENT_TYPE_FATAL);
}

/* Tells of a worker in supervisord's states. */
void listeners_follow_worker(struct daemon *daemon, struct worker *worker,
                             const struct notice *notice)
{
    const struct node *node = notice->node;
    if (notice->kind == NOTICE_CONCLUDED)
        follow_end(daemon, worker, notice->sequel);
    else if (notice->kind == NOTICE_STATE && node->state == STATE_STARTING)
        move(daemon, worker, EVENT_TYPE_STARTING);
    else if (node->want == WANT_HELD && worker->listeners_know == EVENT_TYPE_BACKOFF)
        move(daemon, worker, EVENT_TYPE_STOPPED);
    else if (!node->concluded && node_label(node) == LABEL_RUNNING)
        move(daemon, worker, EVENT_TYPE_RUNNING);
    else if (!node->concluded && node->state == STATE_STOPPING)
        move(daemon, worker, EVENT_TYPE_STOPPING);
}

void listeners_follow_root(struct daemon *daemon, enum state state)
{
    if (daemon->listeners && (state == STATE_STARTING || state == STATE_STOPPING))
        listeners_publish(daemon,
                          &(struct pool_event){.type = state == STATE_STARTING
                                                           ? EVENT_TYPE_SUPERVISOR_RUNNING
                                                           : EVENT_TYPE_SUPERVISOR_STOPPING});
}
