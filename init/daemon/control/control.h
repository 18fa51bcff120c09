/* The server that bonsaictl talks to. These are all the calls that the rest of the daemon makes. */
#pragma once

#include "../tree/worker.h"

/*
 * Listens, and sets $BONSAI_SOCKET in our own environment, before the children's is made from it.
 * A failure is a warning: the tree runs without.
 */
void control_open(struct daemon *daemon);

/* At the very end, even if it was never opened. */
void control_close(struct daemon *daemon);

/* Once a turn, after the core has had its say. Unlike a notice, this may call into the core. */
void control_step(struct daemon *daemon);

void control_observe(struct daemon *daemon, const struct notice *notice);
void control_hear_line(struct daemon *daemon, struct worker *worker, enum stream_id stream,
                       const char *line, size_t length);

/* Before each spawn of a ROLE_TASK: gives it its stdout and stderr. */
int control_connect_task(struct daemon *daemon, struct worker *worker, struct spawn *spawn);
