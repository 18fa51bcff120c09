/*
 * Descriptors 1 and 2 are shared with whoever started bonsai, so O_NONBLOCK cannot be set on them.
 * Each kind of destination has some other way not to block.
 */
#include "loop/guard.h"
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    WRITE_NOWAIT = 8 /* RWF_NOWAIT, which musl does not name */
};

struct sink *console_sink(struct log *log, enum stream_id stream)
{
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR && !log->console_of[STREAM_STDERR]; id++) {
        struct stat status = {0};
        fstat(STDOUT_FILENO + id, &status);
        struct sink *sink = &log->consoles[STREAM_STDOUT];
        if (!sink_is(sink, &status)) {
            sink = &log->consoles[id];
            sink->log = log;
            sink->queue = log->console_queues[id];
            sink->shown = id == STREAM_STDOUT ? "stdout" : "stderr";
            sink_adopt(sink, STDOUT_FILENO + id, &status);
        }
        log->console_of[id] = sink;
    }
    return log->console_of[stream];
}

/* /dev/tty and /dev/ptmx can lead to another terminal each time they are opened. */
static bool same_terminal(int a, int b)
{
    unsigned first = 0, second = 0;
    return ioctl(a, (int)TIOCGDEV, &first) == 0 && ioctl(b, (int)TIOCGDEV, &second) == 0 &&
           first == second;
}

/* Opening it again gives a description, and so flags, of our own. */
static bool open_privately(struct sink *sink)
{
    int shared = sink->watch.fd;
    if ((fcntl(shared, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return false;
    int fd = open(shared == STDOUT_FILENO ? "/proc/self/fd/1" : "/proc/self/fd/2",
                  O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    if (fstat(fd, &status) < 0 || !sink_is(sink, &status) ||
        (sink->terminal && !same_terminal(shared, fd))) {
        close(fd);
        return false;
    }
    sink->watch.fd = fd;
    return true;
}

static enum method choose_method(struct sink *sink)
{
    if (S_ISSOCK(sink->mode)) {
        int type = SOCK_STREAM;
        getsockopt(sink->watch.fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
        sink->small_writes = type != SOCK_STREAM; /* a datagram that is too large is refused */
        return METHOD_SEND;
    }
    if (!S_ISFIFO(sink->mode) && !sink->terminal)
        return METHOD_WRITE;
    return open_privately(sink) ? METHOD_WRITE : METHOD_NOWAIT;
}

ssize_t sink_put(struct sink *sink, const char *bytes, size_t length)
{
    ssize_t taken = 0;
    switch (sink->method) {
    case METHOD_UNCHOSEN:
        sink->method = choose_method(sink);
        return sink_put(sink, bytes, length);
    case METHOD_WRITE:
        taken = write(sink->watch.fd, bytes, length);
        break;
    case METHOD_SEND:
        taken = send(sink->watch.fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
        break;
    case METHOD_NOWAIT:
        taken = syscall(SYS_pwritev2, sink->watch.fd, &(struct iovec){(void *)bytes, length}, 1L,
                        -1L, -1L, (long)WRITE_NOWAIT);
        if (taken >= 0 || errno == EAGAIN || errno == EPIPE)
            break;
        sink->method = METHOD_GUARDED;
        sink->small_writes = true; /* a pipe that polls as writable has room for that much */
        return sink_put(sink, bytes, length);
    case METHOD_GUARDED:
        return guarded_write(sink->watch.fd, bytes, length);
    }
    return taken < 0 ? -errno : taken;
}
