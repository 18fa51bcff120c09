/* Makes listening sockets, which block and are closed on exec. A failure leaves `bound` alone. */
#pragma once

#include "endpoint.h"
#include "os/users.h"

struct bound_socket {
    int fd;
    dev_t device; /* of a path's file */
    ino_t inode;
};

/* On every address: IPv4 and IPv6, or IPv4 alone where there is no IPv6. */
int socket_bind_port(struct bound_socket *bound, uint16_t port);

/* On the first of these addresses that is this machine's. */
int socket_bind_first(struct bound_socket *bound, const struct endpoints *endpoints);

/*
 * Makes the folders above it, and replaces a socket that nobody listens on. -EEXIST means another
 * kind of file. `owner` may be NULL.
 */
int socket_bind_path(struct bound_socket *bound, const char *path, const struct identity *owner);

/* Whether the file at the path is still this socket's. */
bool socket_is_at(const struct bound_socket *bound, const char *path);

/* With the longest queue that the kernel allows. */
int socket_listen(int fd);
