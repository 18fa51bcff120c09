#include "endpoint.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>
#include <strings.h>

static void add(struct endpoints *endpoints, union endpoint *endpoint, uint16_t port)
{
    /* Both families have it in the same place. */
    endpoint->v4.sin_port = htons(port);
    if (endpoints->count < COUNT_OF(endpoints->items))
        endpoints->items[endpoints->count++] = *endpoint;
}

static bool add_number(struct endpoints *endpoints, const char *number, uint16_t port)
{
    int family = strchr(number, ':') ? AF_INET6 : AF_INET;
    union endpoint endpoint = {.v6.sin6_family = family};
    void *address = family == AF_INET ? (void *)&endpoint.v4.sin_addr : &endpoint.v6.sin6_addr;
    if (inet_pton(family, number, address) != 1)
        return false;
    add(endpoints, &endpoint, port);
    return true;
}

bool endpoints_parse(const char *host, uint16_t port, struct endpoints *endpoints)
{
    endpoints->count = 0;
    if (host && strcasecmp(host, "localhost") != 0)
        return add_number(endpoints, host, port);
    return add_number(endpoints, "127.0.0.1", port) && add_number(endpoints, "::1", port);
}

int endpoints_look_up(const char *host, uint16_t port, struct endpoints *endpoints)
{
    struct addrinfo *found;
    endpoints->count = 0;
    int result = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (result != 0)
        return result;
    for (const struct addrinfo *at = found; at; at = at->ai_next) {
        union endpoint endpoint = {.v6.sin6_family = 0};
        memcpy(&endpoint, at->ai_addr, MIN(at->ai_addrlen, sizeof endpoint));
        add(endpoints, &endpoint, port);
    }
    freeaddrinfo(found);
    return 0;
}
