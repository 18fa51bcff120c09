/* `metrics`, in Prometheus's text format. Tasks are only counted: each has a name of its own. */
#include "../verbs.h"

#include "../console.h"
#include "figures.h"

#define NO_SAMPLE UINT64_MAX

typedef uint64_t sampler(const struct snapshot *snapshot, const struct node_head *head);

static uint64_t sample_up(const struct snapshot *snapshot, const struct node_head *head)
{
    (void)snapshot;
    return head->label == LABEL_RUNNING && !(head->flags & NODE_AILING);
}

static uint64_t sample_restarts(const struct snapshot *snapshot, const struct node_head *head)
{
    (void)snapshot;
    return head->restarts;
}

static uint64_t sample_uptime(const struct snapshot *snapshot, const struct node_head *head)
{
    return head->flags & NODE_LIVE ? snapshot_age(snapshot, head->started_at) : 0;
}

static uint64_t sample_status(const struct snapshot *snapshot, const struct node_head *head)
{
    (void)snapshot;
    return head->flags & NODE_HAS_ENDED ? head->last_status : NO_SAMPLE;
}

static uint64_t sample_retries(const struct snapshot *snapshot, const struct node_head *head)
{
    (void)snapshot;
    return head->retries_left == UNLIMITED ? NO_SAMPLE : head->retries_left;
}

static uint64_t sample_intensity(const struct snapshot *snapshot, const struct node_head *head)
{
    (void)snapshot;
    return head->intensity_left == UNLIMITED ? NO_SAMPLE : head->intensity_left;
}

static uint64_t sample_dropped(const struct snapshot *snapshot, const struct node_head *head)
{
    (void)snapshot;
    return head->flags & NODE_SUPERVISOR ? NO_SAMPLE : head->dropped;
}

static const struct family {
    const char *name, *type, *help;
    sampler *sample;
} FAMILIES[] = {
    {"up", "gauge", "1 if it is running and passed its last health check.", sample_up},
    {"restarts_total", "counter", "Starts after the first.", sample_restarts},
    {"uptime_seconds", "gauge", "Time since it was started; 0 while it is down.", sample_uptime},
    {"last_exit_status", "gauge", "How its last life ended; 128+n for a signal.", sample_status},
    {"retries_left", "gauge", "Further failures in a row that are retried.", sample_retries},
    {"intensity_left", "gauge", "Further restarts that a supervisor allows.", sample_intensity},
    {"log_dropped_bytes_total", "counter", "Output that was dropped.", sample_dropped},
};

static void introduce(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_format(out, "# HELP bonsai_%s %s\n# TYPE bonsai_%s %s\n", name, help, name, type);
}

/* Leaves the braces open. A name has no character that would need an escape. */
static void begin_sample(struct buffer *out, const char *name, const struct node_record *node)
{
    console_spill(out);
    buffer_format(out, "bonsai_%s{name=\"%s\",kind=\"%s\"", name, node->name, record_kind(node));
}

static void write_family(struct buffer *out, const struct snapshot *snapshot,
                         const struct family *family)
{
    introduce(out, family->name, family->type, family->help);
    SNAPSHOT_EACH(at, snapshot) {
        uint64_t value = family->sample(snapshot, &at.node.head);
        if (value == NO_SAMPLE || at.node.head.flags & (NODE_TASK | NODE_RETIRED))
            continue;
        begin_sample(out, family->name, &at.node);
        buffer_string(out, "} ");
        (family->sample == sample_uptime ? figures_write_seconds : buffer_number)(out, value);
        buffer_char(out, '\n');
    }
}

static void write_states(struct buffer *out, const struct snapshot *snapshot)
{
    uint32_t tasks = 0;
    introduce(out, "state", "gauge", "1 for the state that it is in.");
    SNAPSHOT_EACH(at, snapshot) {
        tasks += !!(at.node.head.flags & NODE_TASK);
        if (at.node.head.flags & (NODE_TASK | NODE_RETIRED))
            continue;
        for (enum label label = 0; label <= LABEL_FAILED; label++) {
            begin_sample(out, "state", &at.node);
            buffer_format(out, ",state=\"%s\"} %d\n", label_name(label),
                          label == at.node.head.label);
        }
    }
    introduce(out, "tasks", "gauge", "Tasks of `map` that are running.");
    buffer_format(out, "bonsai_tasks %u\n", tasks);
}

int verb_metrics(const struct command_line *line)
{
    (void)line;
    struct snapshot snapshot = {0};
    if (!snapshot_take(&snapshot, NULL, EVERY_LEVEL))
        return snapshot_free(&snapshot);
    CLEANUP(buffer_free) struct buffer out = {0};
    introduce(&out, "info", "gauge", "Its version and event backend.");
    buffer_format(&out, "bonsai_info{version=\"%s\",backend=\"%s\"} 1\n", snapshot.version,
                  snapshot.backend);
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        write_family(&out, &snapshot, &FAMILIES[i]);
    write_states(&out, &snapshot);
    console_flush(&out);
    return snapshot_free(&snapshot);
}
