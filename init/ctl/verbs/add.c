/* `add`: a child, from a file or from the command line, goes to bonsai as YAML. */
#include "../verbs.h"

#include "../call.h"
#include "../console.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/utf8.h"
#include "config/spec.h"
#include "os/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    MOST_FILE_BYTES = 1 << 20
};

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

/* Quoted so that bonsai reads back these very bytes. */
static void write_literal(struct buffer *yaml, const char *word)
{
    CLEANUP(buffer_free) struct buffer literal = {0};
    quote_variables(&literal, word, strlen(word));
    quote_for_yaml(yaml, buffer_text(&literal));
    yaml->failed |= literal.failed;
}

static bool is_restart_type(const char *word)
{
    for (enum restart_type type = 0; type <= RESTART_TEMPORARY; type++)
        if (!strcasecmp(word, WORD_OF(RESTART_WORDS, type)))
            return true;
    return false;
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
        if (!utf8_is_valid(line->operands[i]))
            return console_complain(STATUS_USAGE, "an argument is not valid UTF-8");
        write_literal(&yaml, line->operands[i]);
    }
    if (restart)
        buffer_format(&yaml, "\nrestart: %s", restart);
    return send_child(line->operands[0], "add", &yaml);
}
