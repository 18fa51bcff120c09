#include "inspect.h"

#include "../tree/setup.h"
#include "base/outline.h"
#include "base/text.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void draw_policy(struct buffer *out, const struct policy_spec *policy)
{
    buffer_format(out, "%s%s%s", WORD_OF(RESTART_WORDS, policy->restart),
                  policy->significant ? ", significant" : "",
                  policy->autostart ? "" : ", not started");
}

static void draw_supervisor(struct buffer *out, const struct supervisor_spec *rules)
{
    buffer_format(out, "%s, %s%s", WORD_OF(STRATEGY_WORDS, rules->strategy),
                  WORD_OF(ORDER_WORDS, rules->order), rules->dynamic ? ", dynamic" : "");
    if (rules->auto_shutdown != AUTO_SHUTDOWN_NEVER)
        buffer_format(out, ", %s", WORD_OF(AUTO_SHUTDOWN_WORDS, rules->auto_shutdown));
    if (rules->intensity != UNSET && rules->intensity != UNLIMITED) {
        buffer_format(out, ", intensity %u in ", rules->intensity);
        duration_format(out, rules->period);
    }
}

static size_t widest_label(const struct child_spec *spec, size_t depth)
{
    size_t width = depth * OUTLINE_INDENT + strlen(spec->name);
    for (uint32_t i = 0; spec->supervisor && i < spec->supervisor->child_count; i++) {
        size_t below = widest_label(&spec->supervisor->children[i], depth + 1);
        width = MAX(width, below);
    }
    return width;
}

static void draw(struct buffer *out, const struct child_spec *spec, size_t width, unsigned depth,
                 uint64_t last)
{
    outline_branch(out, depth, last);
    buffer_format(out, "%-*s  ", (int)(width - depth * OUTLINE_INDENT), spec->name);
    if (spec->worker && spec->worker->schedule.written)
        buffer_string(out, spec->worker->schedule.written);
    else if (depth)
        draw_policy(out, spec->policy);
    if (spec->worker) {
        buffer_format(out, ": %s\n", spec->command.written);
        return;
    }
    buffer_string(out, depth ? ", " : "");
    draw_supervisor(out, spec->supervisor);
    buffer_char(out, '\n');
    for (uint32_t i = 0, count = spec->supervisor->child_count; i < count; i++)
        draw(out, &spec->supervisor->children[i], width, depth + 1,
             last | (uint64_t)(i + 1 == count) << (depth + 1));
}

static void check_log_folder(const struct log_spec *log)
{
    char path[PATH_MAX];
    if (log->file.value && snprintf(path, sizeof path, "%s", log->file.value) > 0 &&
        access(dirname(path), F_OK) < 0)
        fprintf(stderr, "bonsai: warning: there is no folder for %s\n", log->file.written);
}

/* Warnings, since a volume or an earlier child may bring them. */
static void check_directories(const struct config *config)
{
    for (const struct worker_spec *spec = config->workers; spec; spec = spec->next) {
        if (spec->directory.value && access(spec->directory.value, F_OK) < 0)
            fprintf(stderr, "bonsai: warning: there is no directory %s\n", spec->directory.written);
        check_log_folder(&spec->log);
        if (!text_equal(spec->stderr_log.file.value, spec->log.file.value))
            check_log_folder(&spec->stderr_log);
    }
}

int inspect_check(struct config *config, struct buffer *out, struct error *error)
{
    struct strings env;
    if (setup_base_environment(&config->arena, &env) < 0)
        return error_no_memory(error);
    check_directories(config);
    int result = setup_look_up(config, env, error);
    if (result == 0)
        result = setup_check_programs(config->root, false, error);
    if (result == 0)
        draw(out, config->root, widest_label(config->root, 0), 0, 0);
    return result;
}
