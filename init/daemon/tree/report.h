/* What bonsai says about the tree on stderr. */
#pragma once

#include "core/core.h"

struct daemon;
struct worker;

enum {
    REPORT_QUOTATION_SIZE = 8192
};

void report_observe(struct daemon *daemon, const struct notice *notice);
void report_started(struct daemon *daemon, const struct worker *worker);
void report_stop_request(struct daemon *daemon, int signal_number, uint64_t delay);

/* Before a non-zero exit: the chain of causes, also for /dev/termination-log, and the last lines.
 */
void report_causes(struct daemon *daemon);

/* How the node's last life ended, with what only the daemon knows: "exited with status 1". */
void report_describe_end(struct buffer *out, const struct node *node);

/* The last lines of a worker's last life, each after a newline. */
void report_quote_last_lines(struct buffer *out, const struct node *node);
