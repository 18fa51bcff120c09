#include "report.h"

#include "../daemon.h"
#include "../probes/monitor.h"
#include "base/text.h"
#include "core/describe.h"
#include "os/files.h"
#include "worker.h"

#include <signal.h>
#include <string.h>

enum {
    MESSAGE_SIZE = 1536,
    MOST_LINES = 20,
    LONGEST_LINE = 400,
};

static void describe_failed_start(struct buffer *out, const struct worker *worker)
{
    const struct child_spec *spec = worker->node.life_spec;
    buffer_format(out, "could not start: cannot %s", worker->failed_step);
    if (text_starts_with(worker->failed_step, SPAWN_STEP_RUN))
        buffer_format(out, " `%s`", spec->command.written);
    else if (!strcmp(worker->failed_step, SPAWN_STEP_DIRECTORY))
        buffer_format(out, " %s", spec->worker->directory.written);
    buffer_format(out, ": %s", strerror(worker->error));
}

void report_describe_end(struct buffer *out, const struct node *node)
{
    const struct worker *worker = node->group ? NULL : worker_of(node);
    enum end end = node->last.end;
    if (worker && worker->failed_step && (end == END_CANNOT_RUN || end == END_SETUP_FAILED)) {
        describe_failed_start(out, worker);
        return;
    }
    describe_end(out, node);
    if (worker && worker->out_of_memory)
        buffer_string(out, " (out of memory)");
    const char *trouble = worker ? monitor_trouble(worker) : NULL;
    if (trouble && (end == END_START_TIMEOUT || end == END_UNHEALTHY))
        buffer_format(out, " (%s)", trouble);
}

static void describe_life(struct buffer *out, const struct node *node)
{
    const struct worker *worker = node->group ? NULL : worker_of(node);
    buffer_string(out, node->parent ? node->spec->name : "the root");
    if (worker && worker->process.last_pid && !worker->failed_step)
        buffer_format(out, " (pid %d)", worker->process.last_pid);
    buffer_char(out, ' ');
    report_describe_end(out, node);
    if (worker && !worker->failed_step && node->last.end != END_START_TIMEOUT) {
        buffer_string(out, " after ");
        duration_describe(out, node->ended_at - node->started_at);
    }
}

static bool is_worth_telling(const struct daemon *daemon, const struct notice *notice)
{
    const struct node *node = notice->node;
    if (!node->parent)
        return !node->last.failed && node->last.end != END_STOPPED;
    if (daemon->options->verbose)
        return true;
    /* A task's end is for whoever asked for it. */
    if (node->role == ROLE_TASK)
        return false;
    return node->last.failed ||
           (notice->sequel != SEQUEL_NONE && notice->sequel != SEQUEL_NEXT_RUN);
}

static void report_end(struct daemon *daemon, const struct notice *notice)
{
    if (!is_worth_telling(daemon, notice))
        return;
    char text[MESSAGE_SIZE];
    struct buffer out = BUFFER_OVER(text);
    describe_life(&out, notice->node);
    describe_sequel(&out, notice, daemon->core.now);
    log_message(daemon->log, "%s", buffer_text(&out));
}

static void report_overdue(struct daemon *daemon, const struct worker *worker)
{
    char text[32];
    struct buffer timeout = BUFFER_OVER(text);
    duration_format(&timeout, worker_spec(worker)->stop_timeout);
    log_message(daemon->log, "%s%s did not stop within its stop_timeout of %s: killing it",
                worker->process.pid ? "" : "what was left behind by ", worker->node.spec->name,
                buffer_text(&timeout));
}

void report_observe(struct daemon *daemon, const struct notice *notice)
{
    const struct node *node = notice->node;
    if (notice->kind == NOTICE_CONCLUDED)
        report_end(daemon, notice);
    else if (notice->kind == NOTICE_OVERDUE)
        report_overdue(daemon, worker_of(node));
    else if (notice->kind == NOTICE_STUCK)
        log_message(daemon->log, "%s has not died of KILL; it may be stuck in the kernel",
                    node->spec->name);
    else if (notice->kind == NOTICE_STATE && daemon->options->verbose && node->state == STATE_UP)
        log_message(daemon->log, "%s is ready", node->parent ? node->spec->name : "the tree");
    else if (notice->kind == NOTICE_STATE && daemon->options->verbose &&
             node->state == STATE_STOPPING)
        log_message(daemon->log, "stopping %s", node->parent ? node->spec->name : "the tree");
}

void report_started(struct daemon *daemon, const struct worker *worker)
{
    if (daemon->options->verbose)
        log_message(daemon->log, "started %s (pid %d): %s", worker->node.spec->name,
                    worker->process.pid, worker->node.life_spec->command.written);
}

void report_stop_request(struct daemon *daemon, int signal_number, uint64_t delay)
{
    char text[96];
    struct buffer out = BUFFER_OVER(text);
    if (daemon->shutdown.was_ordered) {
        buffer_string(&out, "stopping on a shutdown command");
    } else {
        buffer_string(&out, "stopping on SIG");
        signal_format(&out, signal_number);
    }
    if (delay) {
        buffer_string(&out, ", after a shutdown_delay of ");
        duration_format(&out, delay);
    }
    log_message(daemon->log, "%s", buffer_text(&out));
}

struct quotation {
    struct buffer *out;
    int left; /* lines up to the end */
};

static void count_line(void *context, struct output *output, enum stream_id stream,
                       const char *line, size_t length)
{
    (void)output, (void)stream, (void)line, (void)length;
    ((struct quotation *)context)->left++;
}

static void quote_line(void *context, struct output *output, enum stream_id stream,
                       const char *line, size_t length)
{
    (void)stream;
    struct quotation *quotation = context;
    if (quotation->left-- <= MOST_LINES)
        buffer_format(quotation->out, "\n  %s | %.*s",
                      CONTAINER_OF(output, struct worker, output)->node.spec->name,
                      (int)MIN(length, LONGEST_LINE), line);
}

void report_quote_last_lines(struct buffer *out, const struct node *node)
{
    if (node->group)
        return;
    struct quotation quotation = {.out = out};
    output_recent(&worker_of(node)->output, true, count_line, &quotation);
    output_recent(&worker_of(node)->output, true, quote_line, &quotation);
}

static void log_last_lines(struct daemon *daemon, const struct node *node)
{
    char text[REPORT_QUOTATION_SIZE], *rest;
    struct buffer lines = BUFFER_OVER(text);
    report_quote_last_lines(&lines, node);
    buffer_text(&lines);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        log_message(daemon->log, "%s", line);
}

static void add_cause(struct daemon *daemon, struct buffer *chain, const char *lead,
                      const struct node *node)
{
    char text[MESSAGE_SIZE];
    struct buffer out = BUFFER_OVER(text);
    buffer_string(&out, lead);
    describe_life(&out, node);
    if (!node->group && worker_of(node)->must_be_killed && node->last.status != 128 + SIGKILL)
        buffer_string(&out, ", and what it left behind had to be killed");
    log_message(daemon->log, "%s", buffer_text(&out));
    buffer_format(chain, "%s\n", buffer_text(&out));
}

void report_causes(struct daemon *daemon)
{
    char text[4096]; /* all that Kubernetes reads of the termination log */
    struct buffer chain = BUFFER_OVER(text);
    char lead[48];
    struct buffer first = BUFFER_OVER(lead);
    buffer_format(&first, "exiting with status %d: ", daemon->shutdown.status);

    const struct node *node = daemon->core.root;
    add_cause(daemon, &chain, buffer_text(&first), node);
    while (node_cause(node)) {
        node = node_cause(node);
        add_cause(daemon, &chain, "  because ", node);
    }
    log_last_lines(daemon, node);
    files_write("/dev/termination-log", 0, chain.data, chain.length);
}
