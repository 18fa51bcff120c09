#include "monitor.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int monitor_reserve(struct daemon *daemon, struct worker *worker, const struct worker_spec *spec)
{
    return 0;
}

void monitor_free(struct daemon *daemon, struct worker *worker)
{
}

int monitor_connect(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    return 0;
}

void monitor_await_ready(struct daemon *daemon, struct worker *worker)
{
}

void monitor_drain(struct daemon *daemon, struct worker *worker)
{
}

void monitor_observe(struct daemon *daemon, struct worker *worker, const struct notice *notice)
{
}

void monitor_hear_line(struct daemon *daemon, struct worker *worker, const char *line,
                       size_t length)
{
}

const char *monitor_trouble(const struct worker *worker)
{
    return 0;
}

bool monitor_is_ailing(const struct worker *worker)
{
    return 0;
}

const char *monitor_status(const struct worker *worker)
{
    return 0;
}
