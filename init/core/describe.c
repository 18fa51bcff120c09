#include "core/describe.h"

#include "base/signals.h"
#include "internal.h"

static const char *plural(uint32_t count)
{
    return count == 1 ? "" : "s";
}

static void describe_reason(struct buffer *out, const struct node *supervisor)
{
    const struct node *cause = supervisor->group->cause;
    const char *name = cause ? cause->spec->name : "a child";
    uint32_t intensity = rules_of(supervisor)->intensity;
    switch (supervisor->group->reason) {
    case GAVE_UP_INTENSITY:
        buffer_format(out, "more than %u restart%s in ", intensity, plural(intensity));
        duration_format(out, rules_of(supervisor)->period);
        break;
    case GAVE_UP_RETRIES:
        buffer_format(out, "%s has no retries left", name);
        if (cause && cause->streak > 1)
            buffer_format(out, " after %u failures in a row", cause->streak);
        break;
    case GAVE_UP_CANNOT_RUN:
        buffer_format(out, "%s cannot be run", name);
        break;
    case GAVE_UP_NEVER_READY:
        buffer_format(out, "%s ended for good before it was ever ready", name);
        break;
    case GAVE_UP_PASSED_ON:
        buffer_format(out, "so did %s", name);
        break;
    }
}

void describe_end(struct buffer *out, const struct node *node)
{
    static const char *const WORDS[] = {
        [END_NONE] = "has not run",
        [END_EXIT] = "exited with status ",
        [END_SIGNAL] = "was killed by SIG",
        [END_CANNOT_RUN] = "could not start",
        [END_SETUP_FAILED] = "could not start",
        [END_START_TIMEOUT] = "was not ready within its start_timeout of ",
        [END_UNHEALTHY] = "failed its health check",
        [END_STOPPED] = "was stopped",
        [END_GAVE_UP] = "gave up: ",
        [END_SHUT_ITSELF_DOWN] = "shut itself down",
        [END_IDLE] = "has nothing left to run",
    };
    enum end end = node->last.end;
    bool timed_out = end == END_START_TIMEOUT && node->role == ROLE_TASK;
    buffer_string(out, timed_out ? "timed out after " : WORDS[end]);
    if (end == END_EXIT)
        buffer_number(out, node->last.status);
    else if (end == END_SIGNAL)
        signal_format(out, node->last.status - 128);
    else if (end == END_START_TIMEOUT)
        duration_format(out, node->life_spec->worker->start_timeout);
    else if (end == END_GAVE_UP)
        describe_reason(out, node);
}

static const char *supervisor_name(const struct node *supervisor)
{
    return supervisor->parent ? supervisor->spec->name : "the root";
}

static void describe_budget(struct buffer *out, const struct node *node, uint64_t now)
{
    const struct node *parent = node->parent;
    uint32_t retries = node_retries_left(node, now), restarts = node_intensity_left(parent, now);
    if (retries != UNLIMITED)
        buffer_format(out, " (%u of %u retries left)", retries, node->spec->policy->retries);
    if (restarts != UNLIMITED) {
        buffer_format(out, " (%s has %u of %u restarts left in ", supervisor_name(parent), restarts,
                      rules_of(parent)->intensity);
        duration_format(out, rules_of(parent)->period);
        buffer_char(out, ')');
    }
}

static void describe_restart(struct buffer *out, const struct node *node, uint64_t now)
{
    enum strategy strategy = rules_of(node->parent)->strategy;
    buffer_string(out, "; restarting");
    if (strategy == STRATEGY_ONE_FOR_ALL && node->parent->group->counts[TALLY_ALL] > 1)
        buffer_string(out, " it and its siblings");
    else if (strategy == STRATEGY_REST_FOR_ONE && node->sibling.next)
        buffer_string(out, " it and the siblings after it");
    if (node->not_before > now) {
        buffer_string(out, " in ");
        duration_describe(out, node->not_before - now);
    } else {
        buffer_string(out, " now");
    }
    describe_budget(out, node, now);
}

void describe_sequel(struct buffer *out, const struct notice *notice, uint64_t now)
{
    const struct node *node = notice->node;
    switch (notice->sequel) {
    case SEQUEL_NONE:
        break;
    case SEQUEL_RESTART:
        describe_restart(out, node, now);
        break;
    case SEQUEL_NEXT_RUN:
        buffer_string(out, "; its schedule goes on");
        break;
    case SEQUEL_FINISHED:
        buffer_string(out, node->last.failed ? "; it is not restarted" : "; it is done");
        break;
    case SEQUEL_SUPERVISOR_GIVES_UP:
        buffer_format(out, "; %s gives up: ", supervisor_name(node->parent));
        describe_reason(out, node->parent);
        break;
    case SEQUEL_SUPERVISOR_SHUTS_DOWN:
        buffer_format(out, "; with that %s shuts itself down", supervisor_name(node->parent));
        break;
    }
}
