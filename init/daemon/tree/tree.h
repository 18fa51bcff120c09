/* Joins the core to the kernel: carries out its actions, and passes its notices to each feature. */
#pragma once

#include "base/slab.h"
#include "core/core.h"
#include "leftovers.h"
#include "log/log.h"
#include "os/spawn.h"

struct daemon;

enum {
    MOST_INHERITED = 64
};

struct tree {
    struct config *config; /* the file as last read */
    struct arena arena;
    struct slab workers;
    struct strings env;    /* ours, without what is set for each spawn */
    struct list unspawned; /* workers that wait for room among the spawns in flight */
    struct leftovers leftovers;
    struct cgroups *cgroups;
    const char *pid_file;    /* the one that was written, whatever a reload has said since */
    struct config *released; /* freed when the step is over, since the log may still name them */
    uint64_t forwarded;      /* the signals that some worker may want */
    size_t descriptor_room;
    uint32_t worker_count;
    uint32_t marker_nonce, marker_serial;
    int null;
    int open_stdin; /* a pipe that never ends, or -1 */
    int inherited[MOST_INHERITED];
    unsigned inherited_count;
    enum spawn_placement placement;
    enum machine_exit on_exit;
    bool reload_due;
};

/* Reads the file and prepares everything. Nothing starts before the first tree_step. */
int tree_open(struct daemon *daemon, struct error *error);

/* Removes what the tree put outside this process, even if it was only partly opened. */
void tree_close(struct daemon *daemon);

/* Does a bounded part of what the core asks for. */
void tree_step(struct daemon *daemon);
uint64_t tree_deadline(const struct daemon *daemon);

/* core_apply, at the loop's time. Never from inside a notice. */
int tree_apply(struct daemon *daemon, const struct event *event);

/* Takes over the settings of a file that has just been read, and its reference. */
void tree_adopt_config(struct daemon *daemon, struct config *config);

/* After a config's workers have joined the tree. */
void tree_make_room(struct daemon *daemon, const struct config *config);

/* COMMAND gets the descriptors that bonsai was started with, which workers do not. */
void tree_prepare_command(struct daemon *daemon, struct spawn *spawn);
void tree_close_inherited(struct daemon *daemon);

log_tap tree_hear_line;
