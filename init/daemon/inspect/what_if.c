/*
 * The real core, with pretend processes: each is ready at once and stops when asked, except the
 * victim, which crashes as soon as the tree has come to rest.
 */
#include "inspect.h"

#include "base/text.h"
#include "core/describe.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MOST_CRASHES = 30
};

struct play {
    struct core core;
    struct buffer *out;
    struct node *victim;
    uint64_t now;
    bool is_telling;
};

static void begin_line(struct play *play)
{
    char text[32];
    struct buffer time = BUFFER_OVER(text);
    duration_describe(&time, play->now);
    buffer_format(play->out, "%7s  ", buffer_text(&time));
}

static struct node *create(struct core *core, const struct child_spec *spec)
{
    (void)core;
    (void)spec;
    return calloc(1, sizeof(struct node));
}

static void destroy(struct core *core, struct node *node)
{
    (void)core;
    free(node);
}

static void observe(struct core *core, const struct notice *notice)
{
    struct play *play = CONTAINER_OF(core, struct play, core);
    if (!play->is_telling || notice->kind != NOTICE_CONCLUDED || notice->sequel == SEQUEL_NONE)
        return;
    begin_line(play);
    buffer_format(play->out, "%s ", notice->node->spec->name);
    describe_end(play->out, notice->node);
    describe_sequel(play->out, notice, play->now);
    buffer_char(play->out, '\n');
}

static void release(struct core *core, struct config *config)
{
    (void)core;
    (void)config;
}

static const struct core_host HOST = {create, NULL, destroy, observe, release};

static void tell(struct play *play, struct node *node, enum event_kind kind, enum end end,
                 int status)
{
    core_apply(
        &play->core, play->now,
        &(struct event){
            .kind = kind, .node = node, .life = node->life, .end = end, .status = (uint8_t)status});
}

/* The lowest status that the worker counts as success, or as failure. */
static int status_meaning(const struct node *node, bool success)
{
    int status = success ? 0 : 1;
    while (status < 255 && (node->spec->worker->success[status / 64] >> status % 64 & 1) != success)
        status++;
    return status;
}

static void act(struct play *play, const struct action *action)
{
    struct node *node = action->node;
    if (action->kind == ACTION_FINISH)
        return;
    if (play->is_telling) {
        begin_line(play);
        buffer_format(play->out, "  %s %s\n", action->kind == ACTION_SPAWN ? "start" : "stop",
                      node->spec->name);
    }
    bool starts = action->kind == ACTION_SPAWN;
    if (starts && node->spec->worker->ready.kind != PROBE_EXIT)
        tell(play, node, EVENT_READY, END_NONE, 0);
    else if (!starts || (node != play->victim && node->spec->policy->restart != RESTART_PERMANENT))
        tell(play, node, EVENT_EXITED, END_EXIT, status_meaning(node, true));
}

/* Runs until the victim is there to crash, or nothing more will happen. */
static bool settle(struct play *play)
{
    for (;;) {
        struct action action;
        while (core_next(&play->core, play->now, &action))
            act(play, &action);
        if (play->victim->state != STATE_DOWN)
            return true;
        if (play->core.finished || play->victim->want != WANT_UP ||
            core_deadline(&play->core) == FOREVER)
            return false;
        play->now = core_deadline(&play->core);
    }
}

static void play_out(struct play *play)
{
    if (!settle(play)) {
        tell(play, play->victim, node_is_scheduled(play->victim) ? EVENT_DUE : EVENT_START,
             END_NONE, 0);
        settle(play);
    }
    play->is_telling = true;
    int crashes = 0;
    for (; crashes < MOST_CRASHES && settle(play); crashes++)
        tell(play, play->victim, EVENT_EXITED, END_EXIT, status_meaning(play->victim, false));

    const char *name = play->victim->spec->name;
    if (settle(play))
        buffer_format(play->out, "and so on: after %d crashes %s is still restarted\n", crashes,
                      name);
    else if (play->core.finished)
        buffer_format(play->out, "bonsai exits with %s\n",
                      core_status(&play->core) ? "that failure's status" : "status 0");
    else
        buffer_format(play->out, "%s %s, and the rest of the tree runs on\n", name,
                      node_is_scheduled(play->victim) ? "waits for its next run" : "stays down");
}

static int choose_victim(struct play *play, const char *name, struct error *error)
{
    struct node *named = core_find(&play->core, name);
    /* A supervisor crashes through a worker. */
    NODE_EACH_BELOW(node, named) {
        play->victim = node;
        if (!node->group)
            return 0;
    }
    if (named)
        return error_set(error, ENOENT, "%s has no worker to crash", name);
    struct nearest nearest = {.word = name};
    NODE_EACH_BELOW(node, play->core.root)
        nearest_offer(&nearest, node->spec->name);
    if (nearest.best)
        return error_set(error, ENOENT, "no child is named %s; did you mean %s?", name,
                         nearest.best);
    return error_set(error, ENOENT, "no child is named %s", name);
}

int inspect_what_if(struct config *config, const char *name, struct buffer *out,
                    struct error *error)
{
    struct play play = {.out = out, .core.exit_when_idle = config->top.exit_when_idle};
    if (core_open(&play.core, &HOST, config->root, 0) < 0)
        return error_no_memory(error);
    int result = choose_victim(&play, name, error);
    if (result == 0) {
        buffer_format(out, "If %s keeps crashing as soon as it has started:\n",
                      play.victim->spec->name);
        play_out(&play);
    }
    core_close(&play.core);
    return result;
}
