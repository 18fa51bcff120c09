/* This machine, as the config room sees it. */
#pragma once

#include "config/config.h"

#include <limits.h>

struct host {
    struct config_host config;
    char directory[PATH_MAX];
    char hostname[256];
};

/* Only `may_wait` reads from pipes, as in `bonsai -f <(generate)`: a running tree cannot wait. */
void host_init(struct host *host, bool may_wait);
