/* Tells the core when a scheduled worker is due. */
#pragma once

#include "../tree/worker.h"

int schedule_reserve(struct daemon *daemon, struct worker *worker, const struct worker_spec *spec);
void schedule_free(struct daemon *daemon, struct worker *worker);

/* Only for a worker with extras. */
void schedule_observe(struct daemon *daemon, struct worker *worker, const struct notice *notice);

/* How long until its next run, or FOREVER. */
uint64_t schedule_time_left(const struct daemon *daemon, const struct worker *worker);
