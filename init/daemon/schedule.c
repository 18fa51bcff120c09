#include "schedule.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int schedule_reserve(struct daemon *daemon, struct worker *worker, const struct worker_spec *spec)
{
    return 0;
}

void schedule_free(struct daemon *daemon, struct worker *worker)
{
}

void schedule_observe(struct daemon *daemon, struct worker *worker, const struct notice *notice)
{
}

uint64_t schedule_time_left(const struct daemon *daemon, const struct worker *worker)
{
    return 0;
}
