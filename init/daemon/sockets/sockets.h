/*
 * The sockets of `listen`. Each address is bound once, and is shared by every spec that names it,
 * so it outlives restarts, reloads and changes of scale.
 */
#pragma once

#include "../tree/worker.h"

/* Fills spec->setup->sockets. */
int sockets_hold(struct daemon *daemon, const struct worker_spec *spec, struct arena *arena,
                 struct error *error);

/* Safe after a sockets_hold that failed, or was never called. */
void sockets_let_go(struct daemon *daemon, const struct worker_spec *spec);

/* Adds them to a spawn, with $LISTEN_FDS. */
int sockets_lend(struct daemon *daemon, struct worker *worker, struct spawn *spawn);

/* At the very end: removes the paths that were bound. */
void sockets_close(struct daemon *daemon);
