/* Watches one worker's readiness and health, for every kind of `ready` but `exec` and `exit`. */
#pragma once

#include "../tree/worker.h"

/* Allocates what a life by this spec needs. It is called again for each reload, even a failed one.
 */
int monitor_reserve(struct daemon *daemon, struct worker *worker, const struct worker_spec *spec);
void monitor_free(struct daemon *daemon, struct worker *worker);

/* Before each spawn: adds the readiness descriptor, or $NOTIFY_SOCKET. */
int monitor_connect(struct daemon *daemon, struct worker *worker, struct spawn *spawn);

/* The program has been started, and its `ready` is not `exec`. */
void monitor_await_ready(struct daemon *daemon, struct worker *worker,
                         const struct spawn_result *start);

/*
 * Its process has been reaped: takes in whatever it said first. False if that takes a while; the
 * monitor then calls leftovers_examine itself.
 */
bool monitor_drain(struct daemon *daemon, struct worker *worker);

/* Starts and stops the checks as the worker's state changes. Only for a worker with extras. */
void monitor_observe(struct daemon *daemon, struct worker *worker, const struct notice *notice);

void monitor_hear_line(struct daemon *daemon, struct worker *worker, const char *line,
                       size_t length);

/* What the last check tried and what came back, if it failed; else NULL. */
const char *monitor_trouble(const struct worker *worker);

/* Whether its last health check failed, though perhaps not yet `failures` times. */
bool monitor_is_ailing(const struct worker *worker);

/* The STATUS= that it last sent, or NULL. */
const char *monitor_status(const struct worker *worker);
