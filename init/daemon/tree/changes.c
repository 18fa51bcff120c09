#include "changes.h"

#include "../daemon.h"
#include "../host.h"
#include "base/text.h"
#include "setup.h"

#include <errno.h>
#include <stdlib.h>

struct attempt {
    struct daemon *daemon;
    struct host host;
    struct error *error;
    int result;
    struct buffer rescaled; /* of struct config *, each with a reference to drop */
};

int changes_explain_refusal(struct error *error, int result, const struct node *node)
{
    const char *name = node->spec->name;
    switch (-result) {
    case ESHUTDOWN:
        return error_set(error, ESHUTDOWN, "bonsai is shutting down");
    case ENOTCONN:
        while (node->parent && !node_is_supervising(node->parent))
            node = node->parent;
        return error_set(error, ENOTCONN, "%s is not running; start it first", node->spec->name);
    case ENOSPC:
        return error_set(error, ENOSPC, "%s already has its max_children of %u", name,
                         node->spec->supervisor->max_children);
    default:
        return error_system(error, -result, "%s", name);
    }
}

static void list_key(struct buffer *keys, bool differs, const char *key)
{
    if (differs)
        buffer_format(keys, "%s%s", keys->length ? ", " : "", key);
}

/* Adds to a child's keys those at the top of the file that a reload applies. */
static enum change list_keys(const struct child_spec *before, const struct child_spec *after,
                             struct buffer *keys)
{
    enum change change = config_compare(before, after, keys);
    if (!text_equal(after->name, ROOT_NAME))
        return change;
    const struct top_spec *a = &before->config->top, *b = &after->config->top;
    list_key(keys, a->exit_when_idle != b->exit_when_idle, "exit_when_idle");
    list_key(keys, a->shutdown_delay != b->shutdown_delay, "shutdown_delay");
    list_key(keys, a->grace_period != b->grace_period && (a->grace_is_given || b->grace_is_given),
             "grace_period");
    list_key(keys, a->machine.on_exit != b->machine.on_exit, "machine");
    return keys->length ? MAX(change, CHANGE_LIVE) : change;
}

static enum plan_verb compare(const struct child_spec *before, const struct child_spec *after)
{
    static const enum plan_verb VERBS[] = {
        [CHANGE_NONE] = PLAN_KEEP, [CHANGE_LIVE] = PLAN_UPDATE, [CHANGE_RESTART] = PLAN_RESTART};
    char text[32];
    struct buffer keys = BUFFER_OVER(text);
    return VERBS[list_keys(before, after, &keys)];
}

static const struct child_spec *rescale(void *context, const struct child_spec *group,
                                        uint32_t count)
{
    struct attempt *attempt = context;
    struct config *config;
    if (!buffer_reserve(&attempt->rescaled, sizeof config)) {
        attempt->result = error_no_memory(attempt->error);
        return NULL;
    }
    attempt->result = config_scale(&attempt->host.config, group, count, &config, attempt->error);
    if (attempt->result < 0)
        return NULL;
    buffer_append(&attempt->rescaled, &config, sizeof config);
    attempt->result = setup_prepare(attempt->daemon, config, attempt->error);
    return attempt->result < 0 ? NULL : config->root;
}

static void begin(struct attempt *attempt, struct daemon *daemon, struct error *error)
{
    attempt->daemon = daemon;
    attempt->error = error;
    attempt->result = 0;
    attempt->rescaled = (struct buffer){0};
    host_init(&attempt->host, false);
}

static int end(struct attempt *attempt, int result)
{
    struct config **configs = (struct config **)(void *)attempt->rescaled.data;
    for (size_t i = 0; i < attempt->rescaled.length / sizeof *configs; i++) {
        if (result == 0)
            tree_make_room(attempt->daemon, configs[i]);
        setup_drop(attempt->daemon, configs[i]);
    }
    buffer_free(&attempt->rescaled);
    return result;
}

static int make_plan(struct attempt *attempt, struct node *top, const struct child_spec *spec,
                     struct plan *plan)
{
    struct core *core = &attempt->daemon->core;
    *plan = (struct plan){.context = attempt, .compare = compare, .rescale = rescale};
    int result = core_plan(core, top, spec, plan);
    if (result == -EEXIST)
        return error_set(attempt->error, EEXIST, "another child is already named %s", plan->clash);
    if (result < 0)
        return attempt->result < 0 ? attempt->result
                                   : changes_explain_refusal(attempt->error, result, top);
    /* At its first start a missing program would make its supervisor give up, and end the tree. */
    for (size_t i = 0; i < plan->count && result == 0; i++)
        if (plan->steps[i].verb == PLAN_ADD || plan->steps[i].verb == PLAN_RESTART)
            result = setup_check_programs(plan->steps[i].spec, true, attempt->error);
    if (result < 0)
        core_abandon(core, plan);
    return result;
}

static int apply(struct attempt *attempt, struct node *top, const struct child_spec *spec,
                 const struct change_watcher *watcher)
{
    struct daemon *daemon = attempt->daemon;
    struct plan plan;
    int result = make_plan(attempt, top, spec, &plan);
    if (result < 0)
        return result;
    for (size_t i = 0; i < plan.count; i++)
        if (plan.steps[i].verb != PLAN_KEEP)
            watcher->see(watcher->context, &plan.steps[i]);
    if (watcher->dry_run)
        core_abandon(&daemon->core, &plan);
    else
        core_commit(&daemon->core, loop_tick(&daemon->loop), &plan);
    return 0;
}

int changes_reload(struct daemon *daemon, const struct change_watcher *watcher, struct error *error)
{
    if (daemon->shutdown.phase != PHASE_RUNNING)
        return changes_explain_refusal(error, -ESHUTDOWN, daemon->core.root);
    struct attempt attempt;
    struct config *config;
    begin(&attempt, daemon, error);
    int result = config_load(&attempt.host.config, &daemon->options->source, &config, error);
    if (result < 0)
        return result;
    result = setup_prepare(daemon, config, error);
    if (result == 0)
        result = apply(&attempt, daemon->core.root, config->root, watcher);
    if (result == 0 && !watcher->dry_run) {
        if (config->top.cgroups != CGROUPS_UNSET &&
            (config->top.cgroups == CGROUPS_ON) != (daemon->tree.cgroups != NULL))
            log_message(daemon->log, "warning: `cgroups` takes effect only when bonsai starts");
        tree_adopt_config(daemon, config);
        tree_make_room(daemon, config);
    } else {
        setup_drop(daemon, config);
    }
    return end(&attempt, result);
}

void changes_describe_step(struct buffer *out, const struct plan_step *step)
{
    static const char *const VERBS[] = {
        [PLAN_KEEP] = "keep",       [PLAN_UPDATE] = "update", [PLAN_RESTART] = "restart",
        [PLAN_COUPLED] = "restart", [PLAN_ADD] = "add",       [PLAN_REMOVE] = "remove",
    };
    buffer_format(out, "%s %s", VERBS[step->verb], step->node->spec->name);
    if (step->verb == PLAN_COUPLED) {
        buffer_string(out, " (by its supervisor's strategy)");
    } else if (step->verb == PLAN_UPDATE || step->verb == PLAN_RESTART) {
        char text[256];
        struct buffer keys = BUFFER_OVER(text);
        list_keys(step->node->spec, step->spec, &keys);
        list_key(&keys, step->reordered, "order of children");
        buffer_format(out, " (%s)", buffer_text(&keys));
    }
}

struct logged_reload {
    struct daemon *daemon;
    unsigned steps;
};

static void log_step(void *context, const struct plan_step *step)
{
    enum {
        MOST_LISTED = 20
    };
    struct logged_reload *reload = context;
    if (reload->steps++ >= MOST_LISTED)
        return;
    char text[400];
    struct buffer out = BUFFER_OVER(text);
    changes_describe_step(&out, step);
    log_message(reload->daemon->log, "reload: %s", buffer_text(&out));
}

void changes_reload_for_signal(struct daemon *daemon)
{
    daemon->tree.reload_due = false;
    /* As logrotate expects of HUP. */
    log_reopen(daemon->log);
    if (daemon->shutdown.phase != PHASE_RUNNING)
        return;
    struct logged_reload reload = {.daemon = daemon};
    struct error error;
    if (changes_reload(daemon, &(struct change_watcher){log_step, &reload, false}, &error) < 0)
        log_message(daemon->log, "reload failed, and changed nothing: %s", error.text);
    else
        log_message(daemon->log, "reloaded: %u change%s", reload.steps,
                    reload.steps == 1 ? "" : "s");
}

int changes_scale(struct daemon *daemon, struct node *group, uint32_t count,
                  const struct change_watcher *watcher, struct error *error)
{
    if (!group->group || !group->spec->supervisor->replicated)
        return error_set(error, EINVAL, "%s has no `replicas`", group->spec->name);
    struct attempt attempt;
    begin(&attempt, daemon, error);
    const struct child_spec *spec = rescale(&attempt, group->spec, count);
    return end(&attempt, spec ? apply(&attempt, group, spec, watcher) : attempt.result);
}

static int add(struct daemon *daemon, struct node *supervisor, struct config *config,
               struct node **added, struct error *error)
{
    int result = setup_prepare(daemon, config, error);
    if (result < 0)
        return result;
    result =
        core_add(&daemon->core, daemon->loop.now, supervisor, config->root, ROLE_DYNAMIC, added);
    if (result == -EEXIST && core_find_retired(&daemon->core, config->root->name))
        return error_set(error, EEXIST, "%s is being removed", config->root->name);
    if (result == -EEXIST)
        return error_set(error, EEXIST, "the name %s%s is in use", config->root->name,
                         config->root->supervisor ? ", or one below it," : "");
    if (result < 0)
        return changes_explain_refusal(error, result, supervisor);
    tree_make_room(daemon, config);
    return 0;
}

int changes_add(struct daemon *daemon, struct node *supervisor, const char *file, const char *yaml,
                size_t length, struct node **added, struct error *error)
{
    if (!supervisor->group || !supervisor->spec->supervisor->dynamic)
        return error_set(error, EPERM, "%s is not a supervisor with `dynamic: true`",
                         supervisor->spec->name);
    struct host host;
    struct config *config;
    host_init(&host, false);
    int result =
        config_load_child(&host.config, supervisor->spec, file, yaml, length, &config, error);
    if (result < 0)
        return result;
    result = add(daemon, supervisor, config, added, error);
    setup_drop(daemon, config);
    return result;
}
