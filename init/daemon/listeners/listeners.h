/* Feeds supervisord's event listeners: the workers whose spec has `events`. */
#pragma once

#include "../tree/worker.h"

int listeners_reserve(struct daemon *daemon, struct worker *worker, const struct worker_spec *spec);
void listeners_free(struct daemon *daemon, struct worker *worker);

/* Before any spawn: replaces a listener's stdin and stdout with the protocol's pipes. */
int listeners_connect(struct daemon *daemon, struct worker *worker, struct spawn *spawn);

void listeners_observe(struct daemon *daemon, const struct notice *notice);
