/* Whether all that should be up is up and healthy. A guest learns names and states, and no more. */
#include "server.h"

#include "../probes/monitor.h"
#include "../tree/report.h"

enum {
    MOST_LISTED = 20
};

struct checkup {
    struct client *client;
    uint32_t complaints;
};

static bool is_ailing(const struct node *node)
{
    return !node->group && node->state == STATE_UP && monitor_is_ailing(worker_of(node));
}

static void explain(struct buffer *out, const struct node *node)
{
    bool is_checked = !node->group && (node->state == STATE_STARTING || is_ailing(node));
    const char *trouble = is_checked ? monitor_trouble(worker_of(node)) : NULL;
    if (trouble) {
        buffer_format(out, " (%s)", trouble);
    } else if (node->last.failed) {
        buffer_string(out, " (");
        report_describe_end(out, node);
        buffer_char(out, ')');
    }
}

static void complain(struct checkup *checkup, const struct node *node)
{
    struct buffer *out = &checkup->client->out;
    if (checkup->complaints++ >= MOST_LISTED)
        return;
    buffer_format(out, "%s: %s", node->spec->name,
                  is_ailing(node) ? "unhealthy" : label_name(node_label(node)));
    if (checkup->client->rank == RANK_OPERATOR)
        explain(out, node);
    buffer_char(out, '\n');
}

/* To be stopped is fine, unless the caller asked about that very node. */
static void examine(struct checkup *checkup, const struct node *node, bool is_named)
{
    enum label label = node_label(node);
    bool is_held = node->want == WANT_HELD || label == LABEL_STOPPED;
    if (is_held || label == LABEL_FAILED) {
        if (is_named || !is_held)
            complain(checkup, node);
        return;
    }
    if (label == LABEL_DONE || node->role == ROLE_TASK || node_is_scheduled(node))
        return;
    uint32_t before = checkup->complaints;
    if (node->state != STATE_DOWN)
        NODE_EACH_CHILD(child, node)
            if (!child->retired)
                examine(checkup, child, false);
    if (checkup->complaints == before && (label != LABEL_RUNNING || is_ailing(node)))
        complain(checkup, node);
}

static bool write_findings(struct client *client, struct words names)
{
    struct buffer *out = &client->out;
    struct checkup checkup = {.client = client};
    if (client->request.flags & REQUEST_LIVE) {
        buffer_string(out, "live\n");
        return true;
    }
    if (client->daemon->shutdown.phase != PHASE_RUNNING || core_is_ending(&client->daemon->core)) {
        buffer_string(out, "bonsai: shutting down\n");
        return false;
    }
    WORDS_EACH(name, &names)
        examine(&checkup, request_find(client, name), true);
    if (checkup.complaints > MOST_LISTED)
        buffer_format(out, "and %u more\n", checkup.complaints - MOST_LISTED);
    else if (!checkup.complaints)
        buffer_string(out, "healthy\n");
    return !checkup.complaints;
}

void health_serve(struct client *client, struct words words)
{
    if (!request_find_all(client, words))
        return;
    size_t start = frame_begin(&client->out, FRAME_OUT, NULL, 0);
    bool healthy = write_findings(client, words);
    frame_end(&client->out, start);
    client_finish(client, healthy ? STATUS_DONE : STATUS_FAILED);
}
