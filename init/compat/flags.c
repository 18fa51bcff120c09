#include "personality.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#define FLAG_ACTION(name)                                                                          \
    static const char *name(struct invocation *invocation,                                         \
                            __attribute__((unused)) const char *value)

/* For the flags that only store something in the options. */
#define FLAG_SETS(name, field, to)                                                                 \
    FLAG_ACTION(name)                                                                              \
    {                                                                                              \
        invocation->options->field = (to);                                                         \
        return NULL;                                                                               \
    }

FLAG_SETS(set_verbose, verbose, true)
FLAG_SETS(set_subreaper, subreaper, true)
FLAG_SETS(set_warn_of_orphans, warn_of_orphans, true)
FLAG_SETS(set_signal_group, wrap.signal_group, true)
FLAG_SETS(set_single_child, wrap.placement, PLACE_UNCHANGED)
FLAG_SETS(set_file, source.path, value)
FLAG_SETS(set_exit_on_fatal, source.exit_on_fatal, true)
FLAG_SETS(set_user, source.supervisord.user, value)
FLAG_SETS(set_pidfile, source.supervisord.pidfile, value)
FLAG_SETS(set_minfds, source.supervisord.minfds, value)
FLAG_SETS(set_minprocs, source.supervisord.minprocs, value)
FLAG_SETS(set_nodaemon, source.supervisord.expects_daemon, false)

FLAG_ACTION(show_help)
{
    usage_help(invocation);
    return NULL;
}

FLAG_ACTION(show_version)
{
    const struct personality *personality = invocation->personality;
    usage_print(invocation, personality->version_descriptor, personality->version);
    return NULL;
}

/* Or `tini app --version` would pass for a successful run of app. */
FLAG_ACTION(show_version_if_alone)
{
    if (invocation->has_one_argument)
        return show_version(invocation, value);
    usage_error(invocation, "--version stands alone; if it is meant for the command, put -- "
                            "before that");
    return NULL;
}

FLAG_ACTION(show_licence)
{
    usage_print(invocation, STDOUT_FILENO,
                "bonsai " BONSAI_VERSION " is free software under the MIT licence.");
    return NULL;
}

static const char *choose_mode(struct invocation *invocation, enum mode mode)
{
    struct options *options = invocation->options;
    if (options->mode == MODE_WRAP || options->mode == mode)
        options->mode = mode;
    else
        usage_error(invocation, "give only one of --check, --print, --what-if and -P");
    return NULL;
}

FLAG_ACTION(choose_pause)
{
    return choose_mode(invocation, MODE_PAUSE);
}

FLAG_ACTION(choose_check)
{
    return choose_mode(invocation, MODE_CHECK);
}

FLAG_ACTION(choose_print)
{
    return choose_mode(invocation, MODE_PRINT);
}

FLAG_ACTION(choose_what_if)
{
    invocation->options->what_if = value;
    return choose_mode(invocation, MODE_WHAT_IF);
}

FLAG_ACTION(set_format)
{
    static const char *const names[] = {[FORMAT_YAML] = "yaml",
                                        [FORMAT_SUPERVISORD] = "supervisord",
                                        [FORMAT_PROCFILE] = "procfile"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i] && strcasecmp(names[i], value) == 0) {
            invocation->options->source.format = (enum config_format)i;
            return NULL;
        }
    }
    return "yaml, supervisord or procfile";
}

FLAG_ACTION(set_parent_death_signal)
{
    bool full_name_only = invocation->personality->tool == TOOL_TINI;
    int number = signal_parse(value);
    if (!number || (full_name_only && !text_starts_with(value, "SIG")))
        return "a signal such as SIGTERM";
    invocation->options->parent_death_signal = number;
    return NULL;
}

FLAG_ACTION(add_expected)
{
    int64_t status;
    if (!text_to_integer(value, 0, 255, &status))
        return "an exit status from 0 to 255";
    invocation->options->wrap.expected[status / 64] |= UINT64_C(1) << (status % 64);
    return NULL;
}

/* dumb-init knows only the numbers below the real-time signals. Returns -1 for anything else. */
static int rewritten_signal(const struct invocation *invocation, const char *text)
{
    int64_t number;
    if (text_to_integer(text, 0, 31, &number))
        return (int)number;
    int named = invocation->personality->tool == TOOL_DUMB_INIT ? 0 : signal_parse(text);
    return named ? named : -1;
}

FLAG_ACTION(add_rewrite)
{
    char storage[32];
    struct buffer first = BUFFER_OVER(storage);
    const char *colon = strchrnul(value, ':');
    buffer_append(&first, value, (size_t)(colon - value));
    int from = rewritten_signal(invocation, buffer_text(&first));
    int to = *colon ? rewritten_signal(invocation, colon + 1) : -1;
    if (from <= 0 || to < 0)
        return "two signals such as 15:3, or 15:0 to drop one";
    invocation->options->wrap.rewrite[from] = (uint8_t)to;
    invocation->rewritten |= SIGNAL_BIT(from);
    return NULL;
}

FLAG_ACTION(set_log_level)
{
    invocation->options->verbose = strcasecmp(value, "debug") == 0 ||
                                   strcasecmp(value, "trace") == 0 ||
                                   strcasecmp(value, "blather") == 0;
    return NULL;
}

enum {
    BONSAI = TOOL_BONSAI,
    TINI = TOOL_TINI,
    DUMB_INIT = TOOL_DUMB_INIT,
    CATATONIT = TOOL_CATATONIT,
    SUPERVISORD = TOOL_SUPERVISORD,
};

/* In the order of the help. */
static const struct flag flags[] = {
    {'f', BONSAI, "file", "FILE", set_file, "run the tree in FILE"},
    {'c', SUPERVISORD, "configuration", "FILE", set_file, "run the programs in FILE"},
    {0, BONSAI, "format", "FORMAT", set_format, "yaml, supervisord or procfile, whatever its name"},
    {0, BONSAI | SUPERVISORD, "check", NULL, choose_check, "validate it and draw the tree"},
    {0, BONSAI | SUPERVISORD, "print", NULL, choose_print, "print it as native YAML"},
    {0, BONSAI, "what-if", "NAME", choose_what_if, "show what follows if NAME keeps crashing"},
    {0, BONSAI | SUPERVISORD, "exit-on-fatal", NULL, set_exit_on_fatal,
     "exit when a supervisord program becomes FATAL"},
    {'P', BONSAI | CATATONIT, NULL, NULL, choose_pause, "start nothing: reap until TERM or INT"},

    {'g', BONSAI | TINI | CATATONIT, NULL, NULL, set_signal_group,
     "signal COMMAND's whole process group"},
    {'c', BONSAI | DUMB_INIT, "single-child", NULL, set_single_child,
     "give COMMAND no group or session of its own"},
    {'r', BONSAI | DUMB_INIT, "rewrite", "FROM:TO", add_rewrite,
     "forward signal FROM as TO; 0 drops it"},
    {'e', BONSAI | TINI, NULL, "STATUS", add_expected, "exit 0 when COMMAND exits with STATUS"},
    {'p', BONSAI | TINI, NULL, "SIGNAL", set_parent_death_signal,
     "receive SIGNAL when the parent process dies"},
    {'w', BONSAI | TINI, NULL, NULL, set_warn_of_orphans, "warn of each orphan that is reaped"},
    {'s', TINI, NULL, NULL, set_subreaper, "adopt orphans even when not PID 1"},
    {'s', BONSAI, NULL, NULL, NULL, NULL},

    {'n', SUPERVISORD, "nodaemon", NULL, set_nodaemon, "stay in the foreground, as it always does"},
    {'u', SUPERVISORD, "user", "USER", set_user, "run the programs as USER"},
    {'j', SUPERVISORD, "pidfile", "FILE", set_pidfile, "write the process id to FILE"},
    {'i', SUPERVISORD, "identifier", "NAME", NULL, NULL},
    {'a', SUPERVISORD, "minfds", "N", set_minfds, "let the programs open at least N files"},
    {0, SUPERVISORD, "minprocs", "N", set_minprocs, "let them run at least N processes"},
    {'e', SUPERVISORD, "loglevel", "LEVEL", set_log_level, "debug or below says more"},
    /* These concern only supervisord's own log, its AUTO logs, or its life as a daemon. */
    {'s', SUPERVISORD, "silent", NULL, NULL, NULL},
    {'l', SUPERVISORD, "logfile", "FILE", NULL, NULL},
    {'y', SUPERVISORD, "logfile_maxbytes", "SIZE", NULL, NULL},
    {'z', SUPERVISORD, "logfile_backups", "N", NULL, NULL},
    {'q', SUPERVISORD, "childlogdir", "FOLDER", NULL, NULL},
    {'k', SUPERVISORD, "nocleanup", NULL, NULL, NULL},
    {'t', SUPERVISORD, "strip_ansi", NULL, NULL, NULL},
    {'d', SUPERVISORD, "directory", "FOLDER", NULL, NULL},
    {'m', SUPERVISORD, "umask", "MASK", NULL, NULL},
    {0, SUPERVISORD, "profile_options", "LIST", NULL, NULL},

    {'v', BONSAI | DUMB_INIT, "verbose", NULL, set_verbose, "say what happens, on stderr"},
    {'v', TINI, NULL, NULL, set_verbose, "say what happens, on stderr"},
    {'V', BONSAI | DUMB_INIT | CATATONIT, "version", NULL, show_version, "print the version"},
    {'v', SUPERVISORD, "version", NULL, show_version, "print the version"},
    {0, TINI, "version", NULL, show_version_if_alone, "print the version"},
    {'l', BONSAI | TINI, NULL, NULL, show_licence, "print the licence"},
    {'L', CATATONIT, NULL, NULL, show_licence, "print the licence"},
    {'L', BONSAI, NULL, NULL, show_licence, NULL},
    {'h', BONSAI | DUMB_INIT | SUPERVISORD, "help", NULL, show_help, "print this"},
    {'h', TINI | CATATONIT, NULL, NULL, show_help, "print this"},
};

const struct flag *flag_next(enum tool tool, const struct flag *previous)
{
    for (const struct flag *flag = previous ? previous + 1 : flags; flag < flags + COUNT_OF(flags);
         flag++)
        if (flag->tools & tool)
            return flag;
    return NULL;
}
