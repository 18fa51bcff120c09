/* start, stop, restart, signal and shutdown. */
#include "supervisorctl.h"

#include "../console.h"
#include "base/signals.h"
#include "base/text.h"

#include <string.h>

enum {
    /* The programs of a group start and stop together, this many at a time. */
    BATCH = 32,
    ACTIVE_STATES = EVENT_TYPE_BIT(EVENT_TYPE_STARTING) | EVENT_TYPE_BIT(EVENT_TYPE_RUNNING) |
                    EVENT_TYPE_BIT(EVENT_TYPE_BACKOFF),
    PROCESS_STATES = EVENT_TYPE_BIT(EVENT_TYPE_STARTING) | EVENT_TYPE_BIT(EVENT_TYPE_RUNNING) |
                     EVENT_TYPE_BIT(EVENT_TYPE_STOPPING),
};

struct deed {
    enum operation operation;
    uint32_t states; /* those in which it applies */
    const char *success, *needless;
    int needless_status, no_group_status;
};

static const struct deed START = {OP_START,    ~(uint32_t)ACTIVE_STATES,
                                  "started",   "already started",
                                  STATUS_DONE, LSB_BAD_ARGUMENT};
static const struct deed STOP = {OP_STOP,       ACTIVE_STATES, "stopped",
                                 "not running", STATUS_DONE,   LSB_FAILED};
static const struct deed SIGNAL = {OP_SIGNAL,     PROCESS_STATES,  "signalled",
                                   "not running", LSB_NOT_RUNNING, LSB_FAILED};

struct batch {
    const struct deed *order;
    int signal_number;
    int status;
    size_t count;
    const struct program *programs[BATCH];
    struct call calls[BATCH];
};

static void report_error(struct batch *batch, const char *name, const char *why, int status)
{
    console_print("%s: ERROR (%s)\n", name, why);
    batch->status = status ? status : batch->status;
}

static void report_failed_start(struct batch *batch, const struct program *program)
{
    struct snapshot snapshot = {.call.is_quiet = true};
    struct cursor at = {0};
    bool cannot_run = snapshot_take(&snapshot, program->node.name, 0) &&
                      snapshot_next(&snapshot, &at) && at.node.head.flags & NODE_CANNOT_RUN;
    if (!cannot_run)
        report_error(batch, program->shown, "spawn error", LSB_NOT_RUNNING);
    else
        report_error(batch, program->shown,
                     at.node.head.last_status == 127 ? "no such file" : "file is not executable",
                     LSB_FAILED);
    snapshot_free(&snapshot);
}

static void collect(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct call *call = &batch->calls[i];
        const struct program *program = batch->programs[i];
        call_await(call);
        if (call->status == STATUS_DONE)
            console_print("%s: %s\n", program->shown, batch->order->success);
        else if (call->status == STATUS_FAILED && batch->order == &START)
            report_failed_start(batch, program);
        else
            report_error(batch, program->shown, buffer_text(&call->error), LSB_FAILED);
        call_end(call);
    }
    batch->count = 0;
}

static void send_order(struct batch *batch, const struct program *program)
{
    if (batch->count == BATCH)
        collect(batch);
    struct call *call = &batch->calls[batch->count];
    *call = (struct call){
        .head = {.operation = batch->order->operation, .number = (uint32_t)batch->signal_number},
        .is_quiet = true};
    batch->programs[batch->count++] = program;
    call_begin(call, &program->node.name, 1);
}

static void apply_to(struct batch *batch, const struct programs *programs, const char *target)
{
    const struct deed *order = batch->order;
    bool is_several = target_is_several(target);
    if (!programs_find(programs, target) && !is_several) {
        report_error(batch, target, "no such process", LSB_FAILED);
    } else if (!programs_find(programs, target) && !text_equal(target, "all")) {
        console_print("%.*s: ERROR (no such group)\n", group_length(target), target);
        batch->status = order->no_group_status;
    }
    PROGRAMS_EACH(program, programs) {
        if (!target_covers(target, program))
            continue;
        if (order == &SIGNAL && !batch->signal_number)
            report_error(batch, program->shown, "bad signal name", LSB_FAILED);
        else if (order->states & EVENT_TYPE_BIT(program->node.head.program_state))
            send_order(batch, program);
        else if (!is_several)
            report_error(batch, program->shown, order->needless, order->needless_status);
    }
    collect(batch);
}

static int apply(const struct deed *order, const struct action_line *line, int signal_number)
{
    struct batch batch = {.order = order, .signal_number = signal_number};
    bool is_all = names_all(line);
    for (size_t i = 0; i < (is_all ? 1 : line->count); i++) {
        /* Afresh for each, since the one before may have taken its time. */
        CLEANUP(programs_free) struct programs programs;
        int status = programs_load(&programs);
        if (status != STATUS_DONE)
            return status;
        apply_to(&batch, &programs, is_all ? "all" : line->words[i]);
    }
    return batch.status;
}

static int ask_for_name(const char *verb, int status)
{
    console_print("Error: %s requires a process name\n", verb);
    return status;
}

int action_start(const struct action_line *line)
{
    return line->count ? apply(&START, line, 0) : ask_for_name("start", LSB_BAD_ARGUMENT);
}

int action_stop(const struct action_line *line)
{
    return line->count ? apply(&STOP, line, 0) : ask_for_name("stop", LSB_FAILED);
}

int action_restart(const struct action_line *line)
{
    if (!line->count)
        return ask_for_name("restart", LSB_FAILED);
    int status = apply(&STOP, line, 0);
    return apply(&START, line, 0) ?: status;
}

int action_signal(const struct action_line *line)
{
    if (line->count < 2) {
        console_print("Error: signal requires a signal name and a process name\n");
        return LSB_FAILED;
    }
    return apply(&SIGNAL, &(struct action_line){line->words + 1, line->count - 1, line->programs},
                 signal_parse(line->words[0]));
}

int action_shutdown(const struct action_line *line)
{
    if (line->programs->snapshot.summary.is_stopping) {
        console_print("ERROR: already shutting down\n");
        return STATUS_DONE;
    }
    struct call call = {.is_quiet = true};
    /* The TERM that this brings on us stays blocked: there is only one line left to print. */
    call_begin_shutdown(&call, NO_NUMBER, REQUEST_NO_WAIT);
    call_await(&call);
    if (call.status == STATUS_DONE)
        console_print("Shut down\n");
    return call_end_aloud(&call);
}
