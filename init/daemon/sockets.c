#include "sockets.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int sockets_hold(struct daemon *daemon, const struct worker_spec *spec, struct arena *arena,
                 struct error *error)
{
    return 0;
}

void sockets_let_go(struct daemon *daemon, const struct worker_spec *spec)
{
}

int sockets_lend(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    return 0;
}

void sockets_close(struct daemon *daemon)
{
}
