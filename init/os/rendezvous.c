#include "os/rendezvous.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* PIDFD_GET_PID_NAMESPACE, from Linux 6.11. */
#define GET_PID_NAMESPACE _IO(0xff, 5)

#ifndef SO_PASSRIGHTS
#define SO_PASSRIGHTS 83 /* from Linux 6.16 */
#endif

enum {
    BACKLOG = 1024
};

uint64_t rendezvous_namespace(void)
{
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0)
        return status.st_ino;
    int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
    if (self < 0)
        return 0;
    int namespace = ioctl(self, GET_PID_NAMESPACE, 0);
    close(self);
    if (namespace < 0)
        return 0;
    uint64_t number = fstat(namespace, &status) == 0 ? status.st_ino : 0;
    close(namespace);
    return number;
}

void rendezvous_name(struct buffer *out, uint64_t namespace, pid_t pid)
{
    buffer_string(out, RENDEZVOUS_PREFIX);
    buffer_number(out, namespace);
    buffer_char(out, '/');
    buffer_number(out, (uint64_t)pid);
}

typedef int socket_step(int fd, const struct sockaddr *address, socklen_t length);

static int open_socket(const char *name, socket_step *step)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    if (length >= sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path, name, length);
    if (*name == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (step(fd, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + length) == 0)
        return fd;
    int error = errno;
    close(fd);
    return -error;
}

static int bind_and_listen(int fd, const struct sockaddr *address, socklen_t length)
{
    /* Each client's socket inherits this, and so tells who wrote each message. */
    if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0)
        return -1;
    /* To drop a descriptor that was sent to us can block. Where the kernel can, it refuses them. */
    setsockopt(fd, SOL_SOCKET, SO_PASSRIGHTS, &(int){0}, sizeof(int));
    mode_t mask = umask(0111);
    int result = bind(fd, address, length);
    umask(mask);
    return result < 0 ? result : listen(fd, BACKLOG);
}

static int connect_to(int fd, const struct sockaddr *address, socklen_t length)
{
    return connect(fd, address, length);
}

int rendezvous_listen(const char *name)
{
    return open_socket(name, bind_and_listen);
}

int rendezvous_connect(const char *name)
{
    return open_socket(name, connect_to);
}
