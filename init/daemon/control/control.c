#include "server.h"

#include <stdlib.h>

/* Once clients have had this much of a turn, the others wait for the next. */
#define STEP_TIME (1 * MILLISECOND)

/* The step that follows each turn does the work. */
static void on_alarm(struct loop *loop, struct timer *timer)
{
    (void)loop;
    (void)timer;
}

void control_open(struct daemon *daemon)
{
    daemon->control = calloc(1, sizeof *daemon->control);
    if (!daemon->control) {
        log_message(daemon->log, "warning: no memory for the control socket");
        return;
    }
    daemon->control->alarm.fire = on_alarm;
    listen_open(daemon);
}

static void say_goodbye(struct client *client)
{
    if (client->job)
        job_step(client);
    bool wanted_this =
        client->request.operation == OP_SHUTDOWN || client->request.flags & REQUEST_FOLLOW;
    if (client->stage == CLIENT_SERVED && wanted_this)
        client_finish(client, STATUS_DONE);
    else if (client->stage == CLIENT_SERVED)
        client_fail(client, "bonsai has exited");
    client_flush(client);
}

void control_close(struct daemon *daemon)
{
    struct control *control = daemon->control;
    if (!control)
        return;
    listen_close(daemon);
    for (int rank = 0; rank < RANK_COUNT; rank++)
        LIST_EACH_SAFE(at, &control->served[rank].clients)
            say_goodbye(CONTAINER_OF(at, struct client, crowded));
}

void control_step(struct daemon *daemon)
{
    struct control *control = daemon->control;
    if (!control)
        return;
    uint64_t enough = daemon->loop.now + STEP_TIME;
    while (control->woken.first) {
        struct client *client = CONTAINER_OF(control->woken.first, struct client, woken);
        list_remove(&control->woken, &client->woken);
        client_step(client);
        if (control->woken.first && loop_tick(&daemon->loop) >= enough)
            break;
    }
    pools_step(control);
    if (!control->woken.first)
        timer_stop(&daemon->loop, &control->alarm);
}

void control_observe(struct daemon *daemon, const struct notice *notice)
{
    struct control *control = daemon->control;
    if (!control)
        return;
    if (control->awaits.count)
        job_observe(control, notice);
    if (control->pools.first)
        pools_observe(control, notice);
    if (control->observers.first || control->readers.first)
        follow_observe(control, notice);
}

void control_hear_line(struct daemon *daemon, struct worker *worker, enum stream_id stream,
                       const char *line, size_t length)
{
    if (daemon->control)
        follow_hear_line(daemon->control, worker, stream, line, length);
}
