#include "socket_bind.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

int socket_listen(int fd)
{
    return listen(fd, INT_MAX) < 0 ? -errno : 0;
}

/* Takes over the socket, whatever happens. */
static int bind_and_listen(struct bound_socket *bound, int fd, const void *address, socklen_t size)
{
    int result = bind(fd, (const struct sockaddr *)address, size) < 0 ? -errno : socket_listen(fd);
    if (result < 0)
        close(fd);
    else
        bound->fd = fd;
    return result;
}

static int bind_endpoint(struct bound_socket *bound, const union endpoint *endpoint, int v6_only)
{
    int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (endpoint->any.sa_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &v6_only, sizeof v6_only);
    return bind_and_listen(bound, fd, endpoint, endpoint_size(endpoint));
}

static bool is_not_ours(int result)
{
    return result == -EAFNOSUPPORT || result == -EADDRNOTAVAIL;
}

int socket_bind_port(struct bound_socket *bound, uint16_t port)
{
    union endpoint every = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
    int result = bind_endpoint(bound, &every, false);
    every.any.sa_family = AF_INET;
    return is_not_ours(result) ? bind_endpoint(bound, &every, false) : result;
}

int socket_bind_first(struct bound_socket *bound, const struct endpoints *endpoints)
{
    int result = -EADDRNOTAVAIL;
    for (unsigned i = 0; i < endpoints->count && is_not_ours(result); i++)
        result = bind_endpoint(bound, &endpoints->items[i], true);
    return result;
}

/* Nothing has run yet that could have made them. A failure shows when the socket is bound. */
static void make_parents(struct sockaddr_un address)
{
    for (char *at = address.sun_path + 1; (at = strchr(at, '/')); *at++ = '/') {
        *at = '\0';
        mkdir(address.sun_path, 0755);
    }
}

static int remove_stale(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return -EEXIST;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    bool stale =
        connect(fd, (const struct sockaddr *)address, sizeof *address) < 0 && errno == ECONNREFUSED;
    close(fd);
    if (!stale)
        return -EADDRINUSE;
    return unlink(address->sun_path) < 0 ? -errno : 0;
}

/* Like a port on loopback it is open to all, unless its folder says otherwise. */
static int bind_open_to_all(struct bound_socket *bound, const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    mode_t mask = umask(0);
    make_parents(*address);
    umask(0111);
    int result = bind_and_listen(bound, fd, address, sizeof *address);
    umask(mask);
    return result;
}

int socket_bind_path(struct bound_socket *bound, const char *path, const struct identity *owner)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int result = remove_stale(&address);
    if (result < 0 || (result = bind_open_to_all(bound, &address)) < 0)
        return result;
    if (owner)
        (void)!lchown(path, owner->uid, owner->gid);
    struct stat status = {0};
    lstat(path, &status);
    bound->device = status.st_dev;
    bound->inode = status.st_ino;
    return 0;
}

bool socket_is_at(const struct bound_socket *bound, const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && status.st_dev == bound->device &&
           status.st_ino == bound->inode;
}
