/* The verbs that are one request, and whose answer needs no drawing. */
#include "../verbs.h"

#include "../call.h"
#include "../console.h"
#include "base/signals.h"
#include "config/spec.h"

#include <signal.h>
#include <unistd.h>

static int ask(const struct command_line *line, enum operation operation, uint32_t flags)
{
    struct call call = {.head = {.operation = operation, .flags = flags}};
    call_begin_named(&call, line->operands, line->count);
    return call_finish(&call);
}

int verb_start(const struct command_line *line)
{
    return ask(line, OP_START, 0);
}

int verb_stop(const struct command_line *line)
{
    return ask(line, OP_STOP, 0);
}

int verb_restart(const struct command_line *line)
{
    if (!line->flags[FLAG_ROLLING])
        return ask(line, OP_RESTART, 0);
    int status = STATUS_DONE;
    for (size_t i = 0; i < line->count && status == STATUS_DONE; i++)
        status = restart_rolling(line->operands[i]);
    return status;
}

int verb_remove(const struct command_line *line)
{
    return ask(line, OP_REMOVE, 0);
}

int verb_health(const struct command_line *line)
{
    return ask(line, OP_HEALTH, line->flags[FLAG_LIVE] ? REQUEST_LIVE : 0);
}

int verb_logs(const struct command_line *line)
{
    return ask(line, OP_LOGS, line->flags[FLAG_FOLLOW] ? REQUEST_FOLLOW : 0);
}

int verb_events(const struct command_line *line)
{
    return ask(line, OP_EVENTS, 0);
}

int verb_wait(const struct command_line *line)
{
    struct call call = {.head = {.operation = OP_WAIT, .timeout = FOREVER}};
    if (line->timeout != FOREVER)
        call.retry_until = time_add(console_now(), line->timeout);
    call_begin_named(&call, line->operands, line->count);
    return call_finish(&call);
}

int verb_signal(const struct command_line *line)
{
    struct call call = {
        .head = {.operation = OP_SIGNAL, .number = signal_parse(line->operands[0])}};
    if (!call.head.number)
        return console_complain(STATUS_USAGE, "there is no signal %s", line->operands[0]);
    call_begin(&call, line->operands + 1, line->count - 1);
    return call_finish(&call);
}

static int list_steps(struct call *call)
{
    bool any = false;
    for (struct frame frame; call_next(call, &frame, FOREVER); any = true) {
        struct step_head step;
        struct words words;
        if (frame_open(&frame, FRAME_STEP, &step, sizeof step, &words) && words_next(&words))
            console_print("%s\n", words_next(&words) ?: "");
    }
    if (!any && call->status == STATUS_DONE)
        console_print("no changes\n");
    return call_end(call);
}

int verb_reload(const struct command_line *line)
{
    struct call call = {
        .head = {.operation = OP_RELOAD, .flags = line->flags[FLAG_DRY_RUN] ? REQUEST_DRY_RUN : 0}};
    call_begin(&call, NULL, 0);
    return list_steps(&call);
}

int verb_scale(const struct command_line *line)
{
    struct call call = {.head.operation = OP_SCALE};
    if (!parse_number("N", line->operands[1], 0, MAX_CHILDREN - 1, &call.head.number))
        return STATUS_USAGE;
    call_begin(&call, line->operands, 1);
    return list_steps(&call);
}

static void leave_content(int signal_number)
{
    (void)signal_number;
    _exit(STATUS_DONE);
}

int verb_shutdown(const struct command_line *line)
{
    struct call call = {0};
    uint32_t status = NO_NUMBER;
    if (line->count && !parse_number("STATUS", line->operands[0], 0, 255, &status))
        return STATUS_USAGE;
    call_begin_shutdown(&call, status, 0);
    sigset_t none;
    sigemptyset(&none);
    if (!call.has_ended)
        signal(SIGTERM, leave_content);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return call_finish(&call);
}
