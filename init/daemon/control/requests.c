/* Hands each request to its handler, if the caller may make it. */
#include "server.h"

#include "base/text.h"

#include <string.h>

static const struct {
    request_handler *serve;
    bool for_guests;
    bool takes_retired; /* it may name a node that is being removed */
} HANDLERS[OP_COUNT] = {
    [OP_SNAPSHOT] = {snapshot_serve, false, true}, [OP_HEALTH] = {health_serve, true, false},
    [OP_START] = {order_wish, false, false},       [OP_STOP] = {order_wish, false, true},
    [OP_RESTART] = {order_wish, false, false},     [OP_REMOVE] = {order_wish, false, true},
    [OP_SIGNAL] = {order_signal, false, true},     [OP_WAIT] = {order_wait, false, false},
    [OP_LOGS] = {follow_logs, false, false},       [OP_EVENTS] = {follow_events, false, false},
    [OP_RELOAD] = {order_reload, false, false},    [OP_ADD] = {order_add, false, false},
    [OP_SCALE] = {order_scale, false, false},      [OP_SHUTDOWN] = {order_shutdown, false, false},
    [OP_MAP] = {pool_serve, true, false},
};

enum {
    /* Each name may stand for the whole tree, which is then walked. */
    MOST_NAMES = 1024,
    MOST_GUEST_NAMES = 16,
};

void request_serve(struct client *client, const struct frame *frame)
{
    struct request request;
    if (!request_open(frame, &request)) {
        client_fail(client, "bonsai does not understand this request");
        return;
    }
    client->request = request.head;
    access_confirm(client, request.head.echo.nonce);
    if (client->rank == RANK_GUEST && !HANDLERS[request.head.operation].for_guests)
        client_fail(client, "permission denied: a caller with another user, fewer capabilities or "
                            "more seccomp filters than bonsai may only use `health`");
    else
        HANDLERS[request.head.operation].serve(client, request.words);
}

static void refuse_name(struct client *client, const char *name)
{
    struct core *core = &client->daemon->core;
    struct nearest nearest = {.word = name};
    if (client->rank == RANK_OPERATOR)
        NODE_EACH_BELOW(each, core->root)
            if (each->parent && !each->retired)
                nearest_offer(&nearest, each->spec->name);
    /* Any two names of one letter are close, and have nothing in common. */
    if (nearest.best && nearest.distance < strlen(nearest.best))
        client_fail(client, "nothing is named %.100s; did you mean %s?", name, nearest.best);
    else
        client_fail(client, "nothing is named %.100s", name);
}

struct node *request_find(struct client *client, const char *name)
{
    struct core *core = &client->daemon->core;
    struct node *node = core_find(core, name) ?: core_find_retired(core, name);
    if (!node && (!*name || text_equal(name, "root")))
        return core->root;
    if (!node)
        refuse_name(client, name);
    else if (node->retired && !HANDLERS[client->request.operation].takes_retired)
        client_fail(client, "%s is being removed", name);
    else
        return node;
    return NULL;
}

bool request_find_all(struct client *client, struct words names)
{
    size_t limit = client->rank == RANK_GUEST ? MOST_GUEST_NAMES : MOST_NAMES;
    if (words_count(names) > limit) {
        client_fail(client, "one command takes at most %zu names", limit);
        return false;
    }
    WORDS_EACH(name, &names)
        if (!request_find(client, name))
            return false;
    return true;
}
