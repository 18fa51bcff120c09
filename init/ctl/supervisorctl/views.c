/* status, pid and tail. */
#include "supervisorctl.h"

#include "../console.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

enum {
    NARROWEST_NAMES = 30,
    TAIL_BYTES = 1600,
    DAY = 24 * 60 * 60,
};

static void write_uptime(struct buffer *out, uint64_t seconds)
{
    if (seconds >= DAY)
        buffer_format(out, "%" PRIu64 " day%s, ", seconds / DAY, seconds / DAY == 1 ? "" : "s");
    unsigned rest = seconds % DAY;
    buffer_format(out, "%u:%02u:%02u", rest / 3600, rest / 60 % 60, rest % 60);
}

static void write_date(struct buffer *out, uint64_t age)
{
    char text[32];
    struct tm parts;
    time_t when = time(NULL) - (time_t)(age / SECOND);
    if (localtime_r(&when, &parts))
        buffer_append(out, text, strftime(text, sizeof text, "%b %d %I:%M %p", &parts));
}

static void describe(struct buffer *out, const struct snapshot *snapshot,
                     const struct node_record *node)
{
    const struct node_head *head = &node->head;
    enum event_type state = head->program_state;
    if (state == EVENT_TYPE_RUNNING) {
        buffer_format(out, "pid %d, uptime ", head->pid);
        write_uptime(out, snapshot_age(snapshot, head->started_at) / SECOND);
    } else if (state == EVENT_TYPE_BACKOFF || state == EVENT_TYPE_FATAL) {
        const char *why = head->flags & NODE_NEVER_RAN
                              ? node->last_end
                              : "Exited too quickly (process log may have details)";
        console_tame(out, why, strlen(why));
    } else if (state == EVENT_TYPE_STOPPED || state == EVENT_TYPE_EXITED) {
        if (head->flags & NODE_HAS_ENDED)
            write_date(out, snapshot_age(snapshot, head->ended_at));
        else
            buffer_string(out, "Not started");
    }
}

static int report_unknown(const struct action_line *line)
{
    int status = STATUS_DONE;
    for (size_t i = 0; i < line->count; i++) {
        const char *target = line->words[i];
        if (text_equal(target, "all") || programs_find(line->programs, target))
            continue;
        if (target_is_several(target))
            console_print("%.*s: ERROR (no such group)\n", group_length(target), target);
        else
            console_print("%s: ERROR (no such process)\n", target);
        status = LSB_STATUS_UNKNOWN;
    }
    return status;
}

static int name_width(const struct action_line *line)
{
    size_t width = NARROWEST_NAMES;
    for (size_t i = 0; i < line->count; i++)
        PROGRAMS_EACH(program, line->programs)
            if (target_covers(line->words[i], program))
                width = MAX(width, strlen(program->shown));
    return (int)width + 3;
}

int action_status(const struct action_line *asked)
{
    const struct action_line all = {(const char *[]){"all"}, 1, asked->programs};
    const struct action_line *line = !asked->count || names_all(asked) ? &all : asked;
    programs_sort(line->programs);
    int status = report_unknown(line), width = name_width(line);
    CLEANUP(buffer_free) struct buffer out = {0};
    for (size_t i = 0; i < line->count; i++) {
        PROGRAMS_EACH(program, line->programs) {
            enum event_type state = program->node.head.program_state;
            if (!target_covers(line->words[i], program))
                continue;
            buffer_format(&out, "%-*s%-10s", width, program->shown,
                          strrchr(event_type_name(state), '_') + 1);
            describe(&out, &line->programs->snapshot, &program->node);
            buffer_char(&out, '\n');
            if (state == EVENT_TYPE_STOPPED || state == EVENT_TYPE_EXITED ||
                state == EVENT_TYPE_FATAL)
                status = LSB_STATUS_NOT_RUNNING;
        }
    }
    console_flush(&out);
    return status;
}

static const struct program *find_one(const struct programs *programs, const char *target)
{
    return target_is_several(target) ? NULL : programs_find(programs, target);
}

int action_pid(const struct action_line *line)
{
    if (!line->count)
        console_print("%d\n", line->programs->snapshot.summary.pid);
    if (names_all(line)) {
        programs_sort(line->programs);
        PROGRAMS_EACH(program, line->programs)
            console_print("%d\n", program->node.head.pid);
        return STATUS_DONE;
    }
    int status = STATUS_DONE;
    for (size_t i = 0; i < line->count; i++) {
        const struct program *program = find_one(line->programs, line->words[i]);
        if (program)
            console_print("%d\n", program->node.head.pid);
        else
            console_print("No such process %s\n", line->words[i]);
        status = !program ? LSB_FAILED : program->node.head.pid ? status : LSB_NOT_RUNNING;
    }
    return status;
}

static int show_last_bytes(struct call *call, size_t count)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    for (struct frame frame; call_next(call, &frame, FOREVER);)
        buffer_append(&out, frame.body, frame.length);
    buffer_consume(&out, out.length - MIN(out.length, count));
    buffer_char(&out, '\n');
    console_flush(&out);
    return call_end_aloud(call);
}

static int refuse(const char *what, const char *word)
{
    console_print("Error: %s%s\n", what, word);
    return LSB_FAILED;
}

int action_tail(const struct action_line *line)
{
    const char *modifier = line->count && *line->words[0] == '-' ? line->words[0] : NULL;
    const char *const *words = line->words + !!modifier;
    size_t count = line->count - !!modifier;
    int64_t bytes = TAIL_BYTES;
    bool follows = text_equal(modifier, "-f");
    if (count < 1 || count > 2)
        return refuse("tail takes [-f | -BYTES] NAME [stdout | stderr]", "");
    bool wants_stderr = count == 2 && !strcasecmp(words[1], "stderr");
    if (count == 2 && !wants_stderr && strcasecmp(words[1], "stdout") != 0)
        return refuse("bad channel ", words[1]);
    if (modifier && !follows && !text_to_integer(modifier + 1, 0, INT32_MAX, &bytes))
        return refuse("bad argument ", modifier);
    const struct program *program = find_one(line->programs, words[0]);
    if (!program) {
        console_print("%s: ERROR (no such process name)\n", words[0]);
        return LSB_FAILED;
    }
    struct call call = {.head = {.operation = OP_LOGS,
                                 .flags = (follows ? REQUEST_FOLLOW : 0) |
                                          (wants_stderr ? REQUEST_NO_STDOUT : REQUEST_NO_STDERR)},
                        .is_quiet = !follows};
    call_begin(&call, &program->node.name, 1);
    if (!follows)
        return show_last_bytes(&call, (size_t)bytes);
    console_print("==> Press Ctrl-C to exit <==\n");
    return call_finish(&call) == STATUS_DONE ? STATUS_DONE : LSB_FAILED;
}
