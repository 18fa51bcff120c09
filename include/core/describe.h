/* The core's decisions in words, for reports and for --what-if. */
#pragma once

#include "base/buffer.h"
#include "core/core.h"

/* How the node's last life ended: "exited with status 1", "gave up: ...". */
void describe_end(struct buffer *out, const struct node *node);

/* What follows a NOTICE_CONCLUDED: "; restarting in 200ms (8 of 10 retries left)", or nothing. */
void describe_sequel(struct buffer *out, const struct notice *notice, uint64_t now);
