/*
 * Plays a script against the real core and the real YAML reader, with pretend processes, and tells
 * in words what the core did. traces/README.md describes the language.
 */
#pragma once

#include "base/buffer.h"
#include "core/core.h"

struct player {
    struct core core;
    uint64_t now;
    struct buffer said;      /* the answer to the last line */
    const char *next_file;   /* what `reload` reads */
    uint64_t failing;        /* which allocation of the next open, add or plan fails, if any */
    uint32_t nodes, configs; /* that exist */
    uint64_t heard_at;       /* the time that the answer has come to */
    char report[256];        /* the last end that had consequences, in the core's words */
    struct config *rescaled[4];
    uint32_t rescaled_count;
};

/* Returns a negative errno, with the cause in `said`. Close it either way. */
int player_open(struct player *player, const char *yaml);

/* Carries out one line, then pulls actions until there are none. */
const char *player_play(struct player *player, const char *line);

/* False if a node or a config has leaked. */
bool player_close(struct player *player);
