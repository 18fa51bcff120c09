/* The verbs that are one request, and whose answer needs no drawing. */
#include "verbs.h"

#include "base/json.h"
#include "base/signals.h"
#include "base/text.h"
#include "call.h"
#include "config/spec.h"
#include "console.h"
#include "os/files.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    MOST_FILE_BYTES = 1 << 20
};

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

static int send_child(const char *supervisor, const char *file, struct buffer *yaml)
{
    if (yaml->failed)
        return console_complain(STATUS_FAILED, "out of memory");
    struct call call = {.head.operation = OP_ADD};
    call_begin(&call, (const char *[]){supervisor, file, buffer_text(yaml)}, 3);
    return call_finish(&call);
}

static int read_input(struct buffer *out)
{
    while (out->length <= MOST_FILE_BYTES && buffer_reserve(out, 4096)) {
        ssize_t count = read(STDIN_FILENO, out->data + out->length, 4096);
        if (count <= 0)
            return count < 0 ? -errno : 0;
        out->length += (size_t)count;
    }
    return -EFBIG;
}

static int add_from_file(const char *supervisor, const char *file)
{
    CLEANUP(buffer_free) struct buffer yaml = {0};
    bool is_input = text_equal(file, "-");
    int result =
        is_input ? read_input(&yaml) : files_read(file, MOST_FILE_BYTES, 60 * SECOND, &yaml);
    if (result == -EFBIG)
        return console_complain(STATUS_FAILED, "%s is over the limit of 1 MiB", file);
    if (result < 0)
        return console_complain(STATUS_FAILED, "cannot read %s: %s", file, strerror(-result));
    if (strlen(buffer_text(&yaml)) != yaml.length)
        return console_complain(STATUS_FAILED, "%s has NUL bytes: save it as UTF-8 text", file);
    /* bonsai looks for env files beside it. */
    char *path = is_input ? NULL : realpath(file, NULL);
    int status = send_child(supervisor, path ? path : is_input ? "stdin" : file, &yaml);
    free(path);
    return status;
}

static size_t count_replacements(const char *text)
{
    size_t count = 0;
    for (; (text = strstr(text, "\xef\xbf\xbd")); text++)
        count++;
    return count;
}

/* The bytes of a character that JSON leaves alone, but that YAML refuses or takes for a newline. */
static size_t special_length(const unsigned char *at, unsigned *code)
{
    *code = at[0] == 0xc2 ? at[1] : at[0];
    if (at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0))
        return at[0] == 0x7f ? 1 : 2;
    if (at[0] >> 4 != 0xe)
        return 0;
    *code = (at[0] & 0xfU) << 12 | (at[1] & 0x3fU) << 6 | (at[2] & 0x3fU);
    return *code == 0x2028 || *code == 0x2029 || *code >= 0xfffe ? 3 : 0;
}

/* Quoted so that bonsai reads back these very bytes. False if they are not UTF-8. */
static bool write_literal(struct buffer *yaml, const char *word)
{
    CLEANUP(buffer_free) struct buffer json = {0};
    json_string(&json, word);
    const char *at = buffer_text(&json);
    if (json.failed || count_replacements(at) != count_replacements(word))
        return false;
    while (*at) {
        unsigned code;
        size_t special = special_length((const unsigned char *)at, &code);
        if (special)
            buffer_format(yaml, "\\u%04x", code);
        else
            buffer_repeat(yaml, *at, 1 + text_starts_with(at, "${"));
        at += MAX(special, 1);
    }
    return true;
}

static bool is_restart_type(const char *word)
{
    return !strcasecmp(word, "permanent") || !strcasecmp(word, "transient") ||
           !strcasecmp(word, "temporary");
}

int verb_add(const struct command_line *line)
{
    const char *file = line->flags[FLAG_FILE], *restart = line->flags[FLAG_RESTART];
    if (file ? line->count > 1 || restart : line->count < 3)
        return console_complain(STATUS_USAGE, "add takes SUPERVISOR and then either "
                                              "NAME [--restart TYPE] -- COMMAND... or -f FILE");
    if (restart && !is_restart_type(restart))
        return console_complain(STATUS_USAGE, "--restart is permanent, transient or temporary");
    if (file)
        return add_from_file(line->operands[0], file);
    CLEANUP(buffer_free) struct buffer yaml = {0};
    for (size_t i = 1; i < line->count; i++) {
        buffer_string(&yaml, i == 1 ? "name: " : i == 2 ? "\ncommand:\n- " : "\n- ");
        if (!write_literal(&yaml, line->operands[i]))
            return console_complain(STATUS_USAGE, "an argument is not valid UTF-8");
    }
    if (restart)
        buffer_format(&yaml, "\nrestart: %s", restart);
    return send_child(line->operands[0], "add", &yaml);
}
