/* A snapshot for programs to read. */
#pragma once

#include "../snapshot.h"

/* An array of nodes, on one line. It may write to stdout on the way. */
void figures_write_json(struct buffer *out, const struct snapshot *snapshot);

/* "12.345". */
void figures_write_seconds(struct buffer *out, uint64_t duration);
