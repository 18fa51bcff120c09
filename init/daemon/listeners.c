#include "listeners.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int listeners_reserve(struct daemon *daemon, struct worker *worker, const struct worker_spec *spec)
{
    return 0;
}

void listeners_free(struct daemon *daemon, struct worker *worker)
{
}

int listeners_connect(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    return 0;
}

void listeners_observe(struct daemon *daemon, const struct notice *notice)
{
}
