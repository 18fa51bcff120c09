#include "control.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

void control_open(struct daemon *daemon)
{
}

void control_close(struct daemon *daemon)
{
}

void control_step(struct daemon *daemon)
{
}

void control_observe(struct daemon *daemon, const struct notice *notice)
{
}

void control_hear_line(struct daemon *daemon, struct worker *worker, enum stream_id stream,
                       const char *line, size_t length)
{
}

int control_connect_task(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    return 0;
}
