/* The tools that bonsai answers as, and their flags. options.c reads a command line by these. */
#pragma once

#include "compat/options.h"

enum tool {
    TOOL_BONSAI = 1 << 0,
    TOOL_TINI = 1 << 1,
    TOOL_DUMB_INIT = 1 << 2,
    TOOL_CATATONIT = 1 << 3,
    TOOL_SUPERVISORD = 1 << 4,
};

/* One command line while it is read. */
struct invocation {
    struct options *options;
    const struct personality *personality;
    const char *name;
    bool in_machine;
    bool has_one_argument;
    uint64_t rewritten; /* the signals that a flag has given a meaning */
};

struct personality {
    const char *names[3];
    enum tool tool;
    int usage_status;
    const char *usage; /* the top of the help, with "%s" for the name */
    const char *version;
    int help_descriptor, version_descriptor;
    bool permutes;    /* takes flags from after the command too, as glibc's getopt does */
    bool abbreviates; /* takes any unambiguous start of a long flag */
    bool subreaper;
    uint64_t dropped_signals;
    struct wrap_options wrap;
    /* Once the flags are read: applies the tool's variables and settles the mode. */
    void (*finish)(struct invocation *invocation);
};

/* Any name that is not another tool's is bonsai's. */
const struct personality *personality_find(const char *name);

struct flag {
    char letter;       /* or 0 */
    unsigned tools;    /* those that take it */
    const char *word;  /* the long form without its dashes, or NULL */
    const char *value; /* what the help calls its value; NULL if it takes none */
    /* NULL if the flag changes nothing. Returns NULL, or what the value should have been. */
    const char *(*apply)(struct invocation *invocation, const char *value);
    const char *help; /* NULL: not listed */
};

/* The tool's flags in turn: pass NULL for the first. Returns NULL after the last. */
const struct flag *flag_next(enum tool tool, const struct flag *previous);

/* Each prints, and sets MODE_DONE with the right status. */
void usage_help(struct invocation *invocation);
void usage_print(struct invocation *invocation, int descriptor, const char *line);
void usage_error(struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);
