/*
 * The command line and its variables, bonsai's own and those of each tool that it stands in for.
 * Whichever name it was called by, the rest of bonsai sees only these options.
 */
#pragma once

#include "base/signals.h"
#include "config/config.h"

enum mode {
    MODE_WRAP,
    MODE_TREE,
    MODE_PAUSE,
    MODE_CHECK,
    MODE_PRINT,
    MODE_WHAT_IF,
    MODE_DONE, /* help, a version or a usage error has been printed: exit with `status` */
};

enum placement {
    PLACE_IN_NEW_GROUP,
    PLACE_IN_NEW_SESSION,
    PLACE_UNCHANGED
};

/* How COMMAND is run. */
struct wrap_options {
    enum placement placement;
    bool signal_group;
    uint8_t rewrite[SIGNAL_MAX + 1]; /* what each signal is forwarded as; 0 drops it */
    uint64_t expected[4];            /* bit n: the status n becomes 0 */
    int status_not_found, status_not_executable;
    int status_exec_failed;  /* for any other reason */
    int status_cannot_start; /* there was no process to exec in */
    bool stop_along;         /* after forwarding TSTP, TTIN or TTOU, stop as well */
    bool term_at_end;        /* when COMMAND ends, forward a TERM to what is left of its group */
    bool leave_directory;    /* move to / once COMMAND has started, so as to keep no mount busy */
    bool close_descriptors;  /* close the inherited ones once COMMAND has them */
    bool pass_listen_pid;    /* a $LISTEN_PID that names bonsai is changed to name COMMAND */
};

struct options {
    enum mode mode;
    int status;
    int usage_status; /* for bad usage or a bad file */
    struct config_source source;
    const char *const *command; /* NULL if there is none */
    const char *what_if;
    bool verbose;
    bool warn_of_orphans;
    bool subreaper;           /* adopt orphans when not PID 1 */
    bool warn_unless_reaping; /* say so if neither PID 1 nor a subreaper */
    bool stop_is_success;     /* a tree that was asked to stop exits 0, however the stop went */
    int parent_death_signal;
    struct wrap_options wrap;
    struct arena arena; /* holds the words of $BONSAI_COMMAND */
};

/*
 * May reorder argv, and points into it. As a kernel's init (`in_machine`), unknown words are
 * ignored and $BONSAI_COMMAND is COMMAND. Allocates nothing when wrapping a command.
 */
void options_parse(struct options *options, int argc, char **argv, bool in_machine);
