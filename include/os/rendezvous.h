/*
 * Where bonsai and bonsaictl meet: a Unix socket with a path, or with an abstract name, which is
 * written with a leading @ and needs no file system.
 */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

#define RENDEZVOUS_VARIABLE "BONSAI_SOCKET"
/* The names that bonsai picks: the prefix, then PID-NAMESPACE/PID, perhaps with /SUFFIX. */
#define RENDEZVOUS_PREFIX "@bonsai/"

enum {
    RENDEZVOUS_NAME_SIZE = 109
};

/* The number of our PID namespace, or 0 if neither /proc nor the kernel will tell. */
uint64_t rendezvous_namespace(void);

void rendezvous_name(struct buffer *out, uint64_t namespace, pid_t pid);

/* Each returns a non-blocking socket, or a negative errno. Anyone may connect to a listener. */
int rendezvous_listen(const char *name);
int rendezvous_connect(const char *name);
