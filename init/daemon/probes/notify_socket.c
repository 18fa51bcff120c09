#include "notify_socket.h"

#include "../tree/setup.h"
#include "loop/guard.h"
#include "os/family.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

int notify_socket_open(struct spawn *spawn)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    /* Given no name, the kernel picks one that is free in the whole network namespace. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address.sun_family) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address - 1}) < 0) {
        int error = errno;
        close(fd);
        return -error;
    }
    spawn_setenv(spawn, "NOTIFY_SOCKET=@%s", address.sun_path + 1);
    return fd;
}

/* The user that it was started as, or the one that it has since become by itself. */
static bool is_its_user(const struct worker *worker, uid_t uid)
{
    const struct identity *identity = confinement_identity(worker_spec(worker)->setup->confinement);
    if (uid == (identity ? identity->uid : getuid()))
        return true;
    char path[24];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d", worker->process.pid);
    return uid != 0 && stat(path, &status) == 0 && status.st_uid == uid;
}

static bool is_its_own(const struct daemon *daemon, const struct worker *worker,
                       const struct ucred *sender)
{
    /* A process outside our PID namespace has no pid here. */
    if (sender->pid <= 0)
        return false;
    if (sender->pid == worker->process.last_pid ||
        family_marker(sender->pid) == worker_marker(daemon, worker))
        return true;
    pid_t group = getpgid(sender->pid);
    if (group >= 0 || errno != ESRCH)
        return group == worker->process.last_pid;
    /*
     * A helper that sends and exits can be gone before we look. What is known of it is that it had
     * this life's address, and its user: one who could do as it liked with the worker anyway.
     */
    return is_its_user(worker, sender->uid);
}

int notify_socket_receive(const struct daemon *daemon, const struct worker *worker, int fd,
                          char bytes[NOTIFY_MOST_BYTES], struct notify_message *message)
{
    /* With room for nothing else, the kernel closes passed descriptors, as BARRIER=1 expects. */
    struct ucred sender;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof sender)];
    struct msghdr header = {.msg_iov = &(struct iovec){bytes, NOTIFY_MOST_BYTES},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    ssize_t length = guarded_receive(fd, &header);
    if (length < 0)
        return -errno;
    const struct cmsghdr *first = CMSG_FIRSTHDR(&header);
    if (header.msg_flags & MSG_TRUNC || !first || first->cmsg_type != SCM_CREDENTIALS)
        return 0;
    memcpy(&sender, CMSG_DATA(first), sizeof sender);
    return notify_message_parse(bytes, (size_t)length, message) &&
           is_its_own(daemon, worker, &sender);
}
