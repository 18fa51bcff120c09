/* Turns a host and a port into socket addresses, for probes and for `listen`. */
#pragma once

#include "config/spec.h"

#include <netinet/in.h>
#include <sys/socket.h>

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Best first. Whatever an address does not use is zero, so they compare as bytes. */
struct endpoints {
    union endpoint items[4];
    unsigned count;
};

static inline socklen_t endpoint_size(const union endpoint *endpoint)
{
    return endpoint->any.sa_family == AF_INET ? sizeof endpoint->v4 : sizeof endpoint->v6;
}

/* For a number, `localhost` or no host, which are 127.0.0.1 and ::1. False for any other name. */
bool endpoints_parse(const char *host, uint16_t port, struct endpoints *endpoints);

/* Asks the resolver, and BLOCKS. Returns 0 or an error for gai_strerror. */
int endpoints_look_up(const char *host, uint16_t port, struct endpoints *endpoints);
