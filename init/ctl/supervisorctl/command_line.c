#include "supervisorctl.h"

#include "../console.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_WORDS = 256
};

static int action_version(const struct action_line *line)
{
    console_print("4.2.5+bonsai.%s\n", line->programs->snapshot.version);
    return STATUS_DONE;
}

static const struct action {
    const char *name;
    action_function *run;
    const char *usage; /* NULL if it takes nothing */
} ACTIONS[] = {
    {"status", action_status, "[TARGET...]"},
    {"start", action_start, "TARGET..."},
    {"stop", action_stop, "TARGET..."},
    {"restart", action_restart, "TARGET..."},
    {"signal", action_signal, "SIGNAL TARGET..."},
    {"pid", action_pid, "[NAME... | all]"},
    {"tail", action_tail, "[-f | -BYTES] NAME [stdout | stderr]"},
    {"reread", action_reread, NULL},
    {"update", action_update, "[GROUP...]"},
    {"reload", action_reload, NULL},
    {"shutdown", action_shutdown, NULL},
    {"version", action_version, NULL},
};

/* They say how to reach supervisord, and bonsai is found without them. */
static const char *const IGNORED[] = {"--configuration", "--serverurl", "--username", "--password",
                                      "--history-file"};
#define IGNORED_LETTERS "csupr"

static int show_help(void)
{
    console_print("usage: supervisorctl [-c FILE] [-s URL] ACTION [ARG...]\n\n");
    for (size_t i = 0; i < COUNT_OF(ACTIONS); i++)
        console_print("  %s %s\n", ACTIONS[i].name, ACTIONS[i].usage ?: "");
    console_print(
        "\nA TARGET is NAME, GROUP:NAME, GROUP:* or all. This is bonsaictl " BONSAI_VERSION ".\n");
    return STATUS_DONE;
}

static int act(size_t count, const char *const *words)
{
    if (text_equal(words[0], "help"))
        return show_help();
    const struct action *action = ACTIONS, *end = ACTIONS + COUNT_OF(ACTIONS);
    while (action < end && !text_equal(action->name, words[0]))
        action++;
    if (action == end || (count > 1 && !action->usage)) {
        console_print(action == end ? "*** Unknown syntax: %s\n"
                                    : "Error: %s accepts no arguments\n",
                      words[0]);
        return LSB_FAILED;
    }
    CLEANUP(programs_free) struct programs programs;
    int status = programs_load(&programs);
    if (status != STATUS_DONE && (action->run == action_shutdown || action->run == action_reread))
        return LSB_FAILED;
    if (status != STATUS_DONE)
        return action->run == action_status ? LSB_STATUS_UNKNOWN : status;
    return action->run(&(struct action_line){words + 1, count - 1, &programs});
}

/* `supervisorctl "restart web"` works too: the words are joined and then split. */
static int act_on_line(char *line)
{
    const char *words[MOST_WORDS];
    size_t count = 0;
    for (char *rest, *word = strtok_r(line, " \t\r\n", &rest); word;
         word = strtok_r(NULL, " \t\r\n", &rest)) {
        if (count == MOST_WORDS)
            return console_complain(LSB_FAILED, "an action takes under %d words", MOST_WORDS);
        words[count++] = word;
    }
    return count ? act(count, words) : STATUS_DONE;
}

static int converse(void)
{
    char *line = NULL;
    size_t size = 0;
    act(1, (const char *[]){"status"});
    for (;;) {
        console_print("supervisor> ");
        if (getline(&line, &size, stdin) < 0 || text_equal(line, "quit\n") ||
            text_equal(line, "exit\n"))
            break;
        act_on_line(line);
    }
    console_print("\n");
    free(line);
    return STATUS_DONE;
}

/* How many words an ignored option takes up, or 0. */
static int ignored_length(const char *word)
{
    if (word[1] && strchr(IGNORED_LETTERS, word[1]))
        return word[2] ? 1 : 2;
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < COUNT_OF(IGNORED); i++)
        if (length > 2 && !strncmp(word, IGNORED[i], length))
            return word[length] ? 1 : 2;
    return 0;
}

int supervisorctl_run(int count, const char **words)
{
    bool is_interactive = false;
    int at = 0;
    for (int length; at < count && *words[at] == '-'; at += length) {
        if (text_equal(words[at], "-h") || text_equal(words[at], "--help"))
            return show_help();
        bool asks_to_converse =
            text_equal(words[at], "-i") || text_equal(words[at], "--interactive");
        is_interactive |= asks_to_converse;
        length = asks_to_converse || text_equal(words[at], "--") ? 1 : ignored_length(words[at]);
        if (!length || at + length > count)
            return console_complain(LSB_BAD_ARGUMENT, "bad option %s; see supervisorctl --help",
                                    words[at]);
    }
    CLEANUP(buffer_free) struct buffer line = {0};
    for (int i = at; i < count; i++)
        buffer_format(&line, "%s ", words[i]);
    if (line.failed)
        return console_complain(LSB_FAILED, "out of memory");
    int status = line.length ? act_on_line(line.data) : STATUS_DONE;
    return is_interactive || !line.length ? converse() : status;
}
