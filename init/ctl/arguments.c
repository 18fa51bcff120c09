#include "verbs.h"

#include "base/text.h"
#include "base/units.h"
#include "console.h"
#include "proto/messages.h"

#include <string.h>

#define ANY UINT32_MAX
#define WITH(flag) (1U << FLAG_##flag)

static const struct {
    const char *name;
    char letter;
    bool takes_value;
} FLAGS[FLAG_COUNT] = {
    [FLAG_JSON] = {"--json", 0, false},
    [FLAG_WATCH] = {"--watch", 'w', false},
    [FLAG_ROLLING] = {"--rolling", 0, false},
    [FLAG_TIMEOUT] = {"--timeout", 0, true},
    [FLAG_LIVE] = {"--live", 0, false},
    [FLAG_FOLLOW] = {"--follow", 'f', false},
    [FLAG_DRY_RUN] = {"--dry-run", 0, false},
    [FLAG_RESTART] = {"--restart", 0, true},
    [FLAG_FILE] = {"--file", 'f', true},
    [FLAG_JOBS] = {"--jobs", 'j', true},
    [FLAG_IN] = {"--in", 0, true},
    [FLAG_UNORDERED] = {"--unordered", 0, false},
    [FLAG_RETRIES] = {"--retries", 0, true},
    [FLAG_NULL] = {"--null", '0', false},
};

static const struct verb {
    const char *name;
    verb_function *run;
    uint32_t fewest, most;
    uint32_t flags;
    const char *usage, *help;
} VERBS[] = {
    {"status", verb_status, 0, 1, WITH(JSON) | WITH(WATCH), "[NAME] [--json] [--watch]",
     "draw the tree"},
    {"count", verb_count, 0, 1, WITH(JSON), "[NAME] [--json]", "count a supervisor's children"},
    {"health", verb_health, 0, ANY, WITH(LIVE), "[NAME...] [--live]",
     "succeed if all that should be up is"},
    {"wait", verb_wait, 0, ANY, WITH(TIMEOUT), "[NAME...] [--timeout D]", "wait until it is ready"},
    {"logs", verb_logs, 0, 1, WITH(FOLLOW), "[-f] [NAME]", "show recent output, or follow it"},
    {"events", verb_events, 0, 1, 0, "[NAME]", "follow changes as JSON lines"},
    {"metrics", verb_metrics, 0, 0, 0, "", "print Prometheus text"},
    {"timeline", verb_timeline, 0, 1, 0, "[NAME]", "show where start-up time went"},
    {"start", verb_start, 1, ANY, 0, "NAME...", "start a worker or a subtree"},
    {"stop", verb_stop, 1, ANY, 0, "NAME...", "stop it until it is started again"},
    {"restart", verb_restart, 1, ANY, WITH(ROLLING), "[--rolling] NAME...",
     "restart it, or one replica at a time"},
    {"signal", verb_signal, 2, ANY, 0, "SIGNAL NAME...", "send a signal"},
    {"reload", verb_reload, 0, 0, WITH(DRY_RUN), "[--dry-run]", "apply what changed in the file"},
    {"add", verb_add, 1, ANY, WITH(RESTART) | WITH(FILE),
     "SUPERVISOR (NAME [--restart TYPE] -- COMMAND... | -f FILE)", "add a dynamic child"},
    {"remove", verb_remove, 1, ANY, 0, "NAME...", "stop and forget a dynamic child"},
    {"scale", verb_scale, 2, 2, 0, "NAME N", "change the number of replicas"},
    {"route", verb_route, 2, 2, 0, "NAME KEY", "print the replica that owns KEY"},
    {"map", verb_map, 1, ANY,
     WITH(JOBS) | WITH(IN) | WITH(UNORDERED) | WITH(TIMEOUT) | WITH(RETRIES) | WITH(NULL),
     "[-j N] [--in SUPERVISOR] [--unordered] [--timeout D] [--retries N] [-0]\n      -- COMMAND...",
     "run a task for each line of stdin"},
    {"shutdown", verb_shutdown, 0, 1, 0, "[STATUS]", "stop everything, and bonsai"},
};

bool parse_number(const char *what, const char *text, uint32_t lowest, uint32_t highest,
                  uint32_t *number)
{
    int64_t value;
    if (!text_to_integer(text, lowest, highest, &value))
        return console_complain(false, "%s must be a number from %u to %u, not `%s`", what, lowest,
                                highest, text);
    *number = (uint32_t)value;
    return true;
}

static int show_help(void)
{
    enum {
        HELP_COLUMN = 38
    };
    CLEANUP(buffer_free) struct buffer out = {0};
    buffer_string(&out, "usage: bonsaictl VERB [ARG...]\n\n");
    for (const struct verb *verb = VERBS; verb < VERBS + COUNT_OF(VERBS); verb++) {
        size_t width = strlen(verb->name) + strlen(verb->usage) + 3;
        buffer_format(&out, "  %s %s%s", verb->name, verb->usage, width < HELP_COLUMN ? "" : "\n");
        buffer_repeat(&out, ' ', HELP_COLUMN - (width < HELP_COLUMN ? width : 0));
        buffer_format(&out, "%s\n", verb->help);
    }
    buffer_string(&out, "\nExit status: 0 done, 1 refused or failed, 2 bad usage, 3 bonsai not "
                        "reachable.\n");
    console_flush(&out);
    return STATUS_DONE;
}

static int refuse_word(const char *what, const struct nearest *nearest)
{
    if (nearest->best)
        return console_complain(STATUS_USAGE, "unknown %s %s; did you mean %s?", what,
                                nearest->word, nearest->best);
    return console_complain(STATUS_USAGE, "unknown %s %s; see bonsaictl --help", what,
                            nearest->word);
}

/* What follows the flag's name within the word, or NULL if it is another flag. */
static const char *match_flag(enum flag flag, const char *word)
{
    bool takes_value = FLAGS[flag].takes_value;
    if (word[1] == FLAGS[flag].letter)
        return takes_value || !word[2] ? word + 2 : NULL;
    if (!text_starts_with(word, FLAGS[flag].name))
        return NULL;
    const char *rest = word + strlen(FLAGS[flag].name);
    return !*rest ? rest : takes_value && *rest == '=' && rest[1] ? rest + 1 : NULL;
}

/* How many words it took; 0 after a complaint. */
static int take_flag(const struct verb *verb, struct command_line *line, const char **words)
{
    struct nearest nearest = {.word = words[0]};
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        if (!(verb->flags >> flag & 1))
            continue;
        const char *rest = match_flag(flag, words[0]);
        nearest_offer(&nearest, FLAGS[flag].name);
        if (!rest)
            continue;
        bool takes_next = FLAGS[flag].takes_value && !*rest;
        if (!(line->flags[flag] = takes_next ? words[1] : rest))
            return console_complain(0, "%s needs a value", words[0]);
        return 1 + takes_next;
    }
    refuse_word("option", &nearest);
    return 0;
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

static int run_verb(const struct verb *verb, const char **words)
{
    const char **operands = words;
    struct command_line line = {.operands = operands, .timeout = FOREVER};
    for (bool has_flags = true; *words;) {
        int taken = 1;
        if (!has_flags || **words != '-' || !(*words)[1]) {
            operands[line.count++] = *words;
            /* What follows a command's first word is the command's own. */
            has_flags &= verb->run != verb_map && (verb->run != verb_add || line.count < 3);
            /* A key may be any text. */
            has_flags &= verb->run != verb_route || (words[1] && words[2]);
        } else if (text_equal(*words, "--")) {
            has_flags = false;
        } else if (asks_for_help(*words)) {
            console_print("usage: bonsaictl %s %s\n%s\n", verb->name, verb->usage, verb->help);
            return STATUS_DONE;
        } else if (!(taken = take_flag(verb, &line, words))) {
            return STATUS_USAGE;
        }
        words += taken;
    }
    if (line.count < verb->fewest || line.count > verb->most)
        return console_complain(STATUS_USAGE, "usage: bonsaictl %s %s", verb->name, verb->usage);
    /* To bonsai no name means the root, which an unset shell variable must not stand for. */
    bool only_names = verb->run != verb_map && verb->run != verb_add && verb->run != verb_route;
    for (size_t i = 0; i < line.count && (only_names || i == 0); i++)
        if (!*operands[i])
            return console_complain(STATUS_USAGE, "an argument is empty");
    const char *timeout = line.flags[FLAG_TIMEOUT];
    if (timeout && !duration_parse(timeout, &line.timeout))
        return console_complain(STATUS_USAGE, "--timeout takes a duration such as 30s, not `%s`",
                                timeout);
    return verb->run(&line);
}

int bonsaictl_run(int count, const char **words)
{
    if (count < 1)
        return console_complain(STATUS_USAGE, "usage: bonsaictl VERB [ARG...]; see --help");
    if (asks_for_help(words[0]) || text_equal(words[0], "help"))
        return show_help();
    if (text_equal(words[0], "--version")) {
        console_print("bonsaictl " BONSAI_VERSION "\n");
        return STATUS_DONE;
    }
    struct nearest nearest = {.word = words[0]};
    for (const struct verb *verb = VERBS; verb < VERBS + COUNT_OF(VERBS); verb++) {
        if (text_equal(verb->name, words[0]))
            return run_verb(verb, words + 1);
        nearest_offer(&nearest, verb->name);
    }
    return refuse_word("verb", &nearest);
}
