#include "personality.h"

#include "base/text.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_FILE "/etc/bonsai.yaml"

#define FAULT_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) |          \
     SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define BACKGROUND_SIGNALS (SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void require_command(struct invocation *invocation)
{
    if (invocation->options->mode == MODE_WRAP && !invocation->options->command)
        usage_error(invocation, "no command to run");
}

static bool take_machine_command(struct invocation *invocation)
{
    struct options *options = invocation->options;
    const char *line = variable("BONSAI_COMMAND");
    if (!line || options->command)
        return true;
    struct error error;
    bool shell_stays;
    if (config_command(&options->arena, line, &options->command, &shell_stays, &error) < 0) {
        usage_error(invocation, "$BONSAI_COMMAND: %s", error.text);
        return false;
    }
    options->wrap.signal_group |= shell_stays;
    return true;
}

static const char *default_file(void)
{
    const char *path = variable("BONSAI_CONFIG");
    return path ? path : exists(DEFAULT_FILE) ? DEFAULT_FILE : NULL;
}

static void finish_bonsai(struct invocation *invocation)
{
    struct options *options = invocation->options;
    struct config_source *source = &options->source;
    if (options->mode == MODE_PAUSE) {
        if (options->command || source->path)
            usage_error(invocation, "-P starts nothing, so it takes no command or file");
        return;
    }
    if (!source->path && !options->command)
        source->path = default_file();
    if (invocation->in_machine && !take_machine_command(invocation))
        return;

    /* Every entry is significant, yet under foreman to die of the stop is no failure. */
    options->stop_is_success = source->path && config_format_of(source) == FORMAT_PROCFILE;

    bool wants_file =
        options->mode != MODE_WRAP || source->format != FORMAT_BY_NAME || source->exit_on_fatal;
    if (source->path)
        options->mode = options->mode == MODE_WRAP ? MODE_TREE : options->mode;
    else if (!options->command)
        usage_error(invocation, "nothing to run: give a command or -f FILE, set $BONSAI_CONFIG, "
                                "or write " DEFAULT_FILE);
    else if (wants_file)
        usage_error(invocation, "these options need a file: did you mean -f %s?",
                    options->command[0]);
}

static void finish_tini(struct invocation *invocation)
{
    struct options *options = invocation->options;
    options->subreaper |= getenv("TINI_SUBREAPER") != NULL;
    options->wrap.signal_group |= getenv("TINI_KILL_PROCESS_GROUP") != NULL;
    options->warn_unless_reaping = !options->subreaper;
    const char *verbosity = getenv("TINI_VERBOSITY");
    if (verbosity) {
        long level = strtol(verbosity, NULL, 10);
        options->verbose = level > 1;
        options->warn_of_orphans &= level > 0;
        options->warn_unless_reaping &= level > 0;
    }
    require_command(invocation);
}

static void finish_dumb_init(struct invocation *invocation)
{
    static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    struct wrap_options *wrap = &invocation->options->wrap;
    invocation->options->verbose |= text_equal(getenv("DUMB_INIT_DEBUG"), "1");
    if (text_equal(getenv("DUMB_INIT_SETSID"), "0"))
        wrap->placement = PLACE_UNCHANGED;
    wrap->signal_group = wrap->placement == PLACE_IN_NEW_SESSION;
    /* A new session's group is orphaned, and the kernel lets only STOP stop such a one. */
    for (size_t i = 0; wrap->signal_group && i < COUNT_OF(job_control); i++)
        if (!(invocation->rewritten & SIGNAL_BIT(job_control[i])))
            wrap->rewrite[job_control[i]] = SIGSTOP;
    require_command(invocation);
}

static void finish_catatonit(struct invocation *invocation)
{
    invocation->options->verbose = getenv("CATATONIT_DEBUG") != NULL;
    if (invocation->options->mode == MODE_PAUSE)
        invocation->options->command = NULL;
    if (getenv("CATATONIT_LOG"))
        usage_error(invocation, "$CATATONIT_LOG is reserved: unset it");
    else
        require_command(invocation);
}

static void finish_supervisord(struct invocation *invocation)
{
    /* supervisord looks under its own prefix first, which is one of two in an image. */
    static const char *const search_path[] = {
        "/usr/local/etc/supervisord.conf",
        "/usr/etc/supervisord.conf",
        "supervisord.conf",
        "etc/supervisord.conf",
        "/etc/supervisord.conf",
        "/etc/supervisor/supervisord.conf",
    };
    struct options *options = invocation->options;
    options->source.format = FORMAT_SUPERVISORD;
    options->stop_is_success = true;
    options->mode = options->mode == MODE_WRAP ? MODE_TREE : options->mode;
    for (size_t i = 0; !options->source.path && i < COUNT_OF(search_path); i++)
        if (exists(search_path[i]))
            options->source.path = search_path[i];
    if (options->command)
        usage_error(invocation, "unexpected argument '%s'", options->command[0]);
    else if (!options->source.path)
        usage_error(invocation, "found no supervisord.conf in ., ./etc, /etc or /etc/supervisor: "
                                "name one with -c FILE");
}

#define WRAPPER_USAGE                                                                              \
    "Usage: %s [OPTION...] [--] COMMAND [ARG...]\n\n"                                              \
    "Runs COMMAND, passes signals on to it, reaps orphans and exits with its status.\n"

static const struct personality personalities[] = {
    {
        .names = {"bonsai"},
        .tool = TOOL_BONSAI,
        .usage =
            "Usage: bonsai [OPTION...] [--] COMMAND [ARG...]   wrap one command\n"
            "       bonsai -f FILE                             run a tree\n"
            "       bonsai -f FILE -- COMMAND [ARG...]         run a tree, then COMMAND\n"
            "       bonsai                                     $BONSAI_CONFIG or " DEFAULT_FILE
            "\n\n"
            "An init for containers and small machines: it passes signals on, reaps orphans,\n"
            "and keeps a tree of processes running. FILE is YAML, a supervisord file (*.conf,\n"
            "*.ini) or a Procfile. bonsaictl talks to a running tree. See bonsai(8).\n",
        .version = "bonsai " BONSAI_VERSION,
        .help_descriptor = STDOUT_FILENO,
        .version_descriptor = STDOUT_FILENO,
        .usage_status = 2,
        .subreaper = true,
        .wrap = {.status_not_found = 127,
                 .status_not_executable = 126,
                 .status_exec_failed = 126,
                 .status_cannot_start = 1,
                 .leave_directory = true,
                 .close_descriptors = true,
                 .pass_listen_pid = true},
        .finish = finish_bonsai,
    },
    {
        .names = {"tini", "tini-static", "docker-init"},
        .tool = TOOL_TINI,
        .usage =
            WRAPPER_USAGE "Reads $TINI_SUBREAPER, $TINI_KILL_PROCESS_GROUP and $TINI_VERBOSITY.\n",
        .version = "tini version " BONSAI_VERSION "_bonsai", /* the shape that Docker parses */
        .help_descriptor = STDOUT_FILENO,
        .version_descriptor = STDOUT_FILENO,
        .permutes = true,
        .dropped_signals = FAULT_SIGNALS | BACKGROUND_SIGNALS,
        .usage_status = 1,
        .wrap = {.status_not_found = 127,
                 .status_not_executable = 126,
                 .status_exec_failed = 1,
                 .status_cannot_start = 1},
        .finish = finish_tini,
    },
    {
        .names = {"dumb-init"},
        .tool = TOOL_DUMB_INIT,
        .usage = WRAPPER_USAGE "Reads $DUMB_INIT_DEBUG and $DUMB_INIT_SETSID.\n",
        .version = "dumb-init v" BONSAI_VERSION "_bonsai",
        .help_descriptor = STDERR_FILENO,
        .version_descriptor = STDERR_FILENO,
        .abbreviates = true,
        .usage_status = 1,
        .wrap = {.placement = PLACE_IN_NEW_SESSION,
                 .status_not_found = 2,
                 .status_not_executable = 2,
                 .status_exec_failed = 2,
                 .status_cannot_start = 1,
                 .stop_along = true,
                 .term_at_end = true,
                 .leave_directory = true},
        .finish = finish_dumb_init,
    },
    {
        .names = {"catatonit", "podman-init"},
        .tool = TOOL_CATATONIT,
        .usage = WRAPPER_USAGE "Reads $CATATONIT_DEBUG.\n",
        .version = "tini version " BONSAI_VERSION "_bonsai",
        .help_descriptor = STDERR_FILENO,
        .version_descriptor = STDOUT_FILENO,
        .permutes = true,
        .abbreviates = true,
        .dropped_signals = FAULT_SIGNALS | BACKGROUND_SIGNALS | SIGNAL_BIT(SIGTSTP),
        .usage_status = 1,
        .subreaper = true,
        .wrap = {.status_not_found = 1,
                 .status_not_executable = 1,
                 .status_exec_failed = 1,
                 .status_cannot_start = 1,
                 .leave_directory = true,
                 .close_descriptors = true,
                 .pass_listen_pid = true},
        .finish = finish_catatonit,
    },
    {
        .names = {"supervisord"},
        .tool = TOOL_SUPERVISORD,
        .usage = "Usage: %s [OPTION...]\n\n"
                 "Runs the programs of a supervisord file, in the foreground. Flags that concern\n"
                 "supervisord's own log or its life as a daemon are accepted and change nothing.\n",
        .version = "4.2.5+bonsai." BONSAI_VERSION,
        .help_descriptor = STDOUT_FILENO,
        .version_descriptor = STDOUT_FILENO,
        .abbreviates = true,
        .usage_status = 2,
        .subreaper = true,
        .finish = finish_supervisord,
    },
};

const struct personality *personality_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(personalities); i++)
        for (size_t k = 0; k < COUNT_OF(personalities[i].names); k++)
            if (text_equal(name, personalities[i].names[k]))
                return &personalities[i];
    return &personalities[0];
}
