/* When to run a check, and what its verdict means for readiness and for health. */
#include "base/text.h"
#include "internal.h"

/* A try for readiness that outlasts this is given up, and the next one has twice as long. */
#define FIRST_PATIENCE (5 * SECOND)
#define RETRY_WHEN_LACKING (100 * MILLISECOND)
/* A try that has lasted this long says more than the failure before it. */
#define TELLING_SILENCE (250 * MILLISECOND)

/* The rest between tries is a share of the time so far, which bounds the share of it that is lost.
 */
static const struct pace {
    uint64_t least, most;
    unsigned share;
} CHEAP = {MILLISECOND, 100 * MILLISECOND, 64}, COSTLY = {5 * MILLISECOND, 500 * MILLISECOND, 16};

static const struct probe_spec *health_of(const struct prober *prober)
{
    return &worker_spec(prober->check.worker)->health;
}

static bool asks(const struct probe_spec *health)
{
    return health->kind != PROBE_NONE && health->kind != PROBE_WATCHDOG;
}

static void judge_readiness(struct daemon *daemon, struct prober *prober, enum verdict verdict)
{
    struct worker *worker = prober->check.worker;
    if (verdict == CHECK_PASSED) {
        worker_report(daemon, worker, EVENT_READY);
        return;
    }
    if (verdict == CHECK_TIMED_OUT)
        prober->patience = time_add(prober->patience, prober->patience);
    const struct pace *pace = prober->check.was_costly ? &COSTLY : &CHEAP;
    uint64_t rest = (daemon->loop.now - worker->node.started_at) / pace->share;
    timer_set(&daemon->loop, &prober->next,
              daemon->loop.now + MIN(MAX(rest, pace->least), pace->most));
}

static void put_off_health(struct daemon *daemon, struct prober *prober)
{
    if (!prober->lacking)
        log_message(daemon->log, "%s: its health check is put off, and does not count (%s)",
                    prober->check.worker->node.spec->name, prober->check.trouble);
    timer_set(&daemon->loop, &prober->next, daemon->loop.now + RETRY_WHEN_LACKING);
}

static void judge_health(struct daemon *daemon, struct prober *prober, enum verdict verdict)
{
    struct worker *worker = prober->check.worker;
    const struct probe_spec *health = health_of(prober);
    const char *name = worker->node.spec->name;
    if (verdict == CHECK_PASSED && prober->failures)
        log_message(daemon->log, "%s is healthy again", name);
    prober->failures = verdict == CHECK_PASSED ? 0 : prober->failures + 1;
    /* One that is about to be stopped anyway keeps its place in the order. */
    if (prober->failures >= health->failures && !node_is_doomed(&worker->node)) {
        worker_report(daemon, worker, EVENT_UNHEALTHY);
        return;
    }
    if (prober->failures == 1)
        log_message(daemon->log, "%s failed a health check, 1 of %u (%s)", name, health->failures,
                    prober->check.trouble);
    /* Checks keep their phase, so that they stay spread out after a stall. */
    uint64_t late = daemon->loop.now - MIN(prober->due, daemon->loop.now);
    prober->due = time_add(daemon->loop.now - late % health->interval, health->interval);
    timer_set(&daemon->loop, &prober->next, prober->due);
}

static void on_done(struct daemon *daemon, struct check *check, enum verdict verdict)
{
    struct prober *prober = CONTAINER_OF(check, struct prober, check);
    monitor_of(check->worker)->trouble = verdict == CHECK_PASSED ? NULL : check->trouble;
    if (check->worker->node.state == STATE_STARTING) {
        monitor_release_exit(daemon, monitor_of(check->worker));
        judge_readiness(daemon, prober, verdict);
        return;
    }
    if (verdict == CHECK_NOT_TRIED)
        put_off_health(daemon, prober);
    else
        judge_health(daemon, prober, verdict);
    prober->lacking = verdict == CHECK_NOT_TRIED;
}

static void on_next(struct loop *loop, struct timer *timer)
{
    struct prober *prober = CONTAINER_OF(timer, struct prober, next);
    const struct worker_spec *spec = worker_spec(prober->check.worker);
    if (prober->check.worker->node.state == STATE_STARTING)
        check_begin(daemon_of_loop(loop), &prober->check, &spec->ready, prober->patience);
    else
        check_begin(daemon_of_loop(loop), &prober->check, &spec->health, spec->health.timeout);
}

void prober_init(struct prober *prober, struct worker *worker)
{
    *prober = (struct prober){.next.fire = on_next};
    check_init(&prober->check, worker);
    prober->check.done = on_done;
}

void prober_await_ready(struct daemon *daemon, struct prober *prober)
{
    prober->patience = FIRST_PATIENCE;
    timer_set(&daemon->loop, &prober->next, daemon->loop.now + CHEAP.least);
}

void prober_try_once_more(struct daemon *daemon, struct prober *prober)
{
    timer_stop(&daemon->loop, &prober->next);
    check_begin(daemon, &prober->check, &worker_spec(prober->check.worker)->ready, FIRST_PATIENCE);
}

static uint32_t identity_of(const struct probe_spec *health)
{
    return asks(health) ? (text_hash(check_subject(health)) + health->kind) | 1U << 31 : 0;
}

void prober_begin_health(struct daemon *daemon, struct prober *prober)
{
    const struct probe_spec *health = health_of(prober);
    prober_stop(daemon, prober);
    prober->identity = identity_of(health);
    if (!asks(health))
        return;
    /* Multiples of the golden ratio spread any number of workers over the interval's later half. */
    uint32_t place = (prober->check.worker->marker * UINT32_C(0x9e3779b9)) >> 20;
    prober->due = time_add(daemon->loop.now, health->interval - (health->interval >> 13) * place);
    timer_set(&daemon->loop, &prober->next, prober->due);
}

void prober_follow_spec(struct daemon *daemon, struct prober *prober)
{
    const struct probe_spec *health = health_of(prober);
    if (!asks(health) || identity_of(health) != prober->identity) {
        if (prober->failures)
            monitor_of(prober->check.worker)->trouble = NULL;
        prober_begin_health(daemon, prober);
        return;
    }
    /* A try that is under way points into the old spec, so it starts again. */
    check_cancel(daemon, &prober->check);
    prober->due = MIN(prober->due, time_add(daemon->loop.now, health->interval));
    timer_set(&daemon->loop, &prober->next, prober->due);
}

void prober_conclude(struct daemon *daemon, struct prober *prober)
{
    struct check *check = &prober->check;
    struct monitor *monitor = monitor_of(check->worker);
    if (check->probe && check->worker->node.last.end == END_START_TIMEOUT &&
        (!monitor->trouble || daemon->loop.now - check->began_at >= TELLING_SILENCE)) {
        check_note_silence(daemon, check);
        monitor->trouble = check->trouble;
    }
}

void prober_stop(struct daemon *daemon, struct prober *prober)
{
    check_cancel(daemon, &prober->check);
    timer_stop(&daemon->loop, &prober->next);
    prober->failures = 0;
}
