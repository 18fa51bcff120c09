/* Looks a name up in a forked child, since the resolver blocks. */
#pragma once

#include "../endpoint.h"
#include "../processes.h"

struct lookup_answer {
    int error; /* for gai_strerror */
    struct endpoints endpoints;
};

/* The child writes one lookup_answer to `answer_fd`, a pipe, and exits. */
int lookup_start(struct daemon *daemon, struct process *process, const struct process_kind *kind,
                 const struct address_spec *address, int answer_fd);
