/* Which name the control socket has, and accepting on it. */
#include "server.h"

#include "base/text.h"
#include "os/rendezvous.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define ACCEPT_PAUSE (100 * MILLISECOND)

enum {
    TURN_ACCEPTS = 8,
    DYING_MILLISECONDS = 1000,
};

static void on_listener(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    struct daemon *daemon = daemon_of_loop(loop);
    for (int i = 0; i < TURN_ACCEPTS; i++) {
        int fd = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            client_admit(daemon, fd);
            continue;
        }
        /* A shortage shows even when nobody is calling, so only the first try proves a caller. */
        if (i == 0 && errno != EAGAIN && !clients_make_room(daemon->control)) {
            watch_stop(loop, watch);
            timer_set(loop, &daemon->control->pause, loop->now + ACCEPT_PAUSE);
        }
        return;
    }
}

static void resume(struct loop *loop, struct timer *timer)
{
    if (watch_start(loop, &CONTAINER_OF(timer, struct control, pause)->listener, WATCH_READ) < 0)
        timer_set(loop, timer, loop->now + ACCEPT_PAUSE);
}

/*
 * A killed bonsai's ring keeps its listener open for a moment longer. A live one greets at once;
 * the dead one's hangs up when it goes.
 */
static bool is_abandoned(const char *name)
{
    int fd = rendezvous_connect(name);
    if (fd >= 0) {
        poll(&(struct pollfd){fd, POLLIN, 0}, 1, DYING_MILLISECONDS);
        close(fd);
        fd = rendezvous_connect(name);
    }
    if (fd >= 0)
        close(fd);
    return fd == -ECONNREFUSED;
}

static bool remove_socket(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) && unlink(path) == 0;
}

static int listen_at(const char *name)
{
    int fd = rendezvous_listen(name);
    if (fd == -EADDRINUSE && is_abandoned(name) && (*name == '@' || remove_socket(name)))
        fd = rendezvous_listen(name);
    return fd;
}

static int listen_at_path(struct control *control, const char *path)
{
    int fd = listen_at(path);
    if (fd < 0)
        return fd;
    /* Our children need it in full, since they may be in other folders. */
    struct stat status;
    control->path = *path == '/' ? strdup(path) : realpath(path, NULL);
    control->inode = lstat(path, &status) == 0 ? status.st_ino : 0;
    if (control->path && *path != '/')
        setenv(RENDEZVOUS_VARIABLE, control->path, 1);
    return fd;
}

static int listen_at_own_name(const struct daemon *daemon)
{
    char text[RENDEZVOUS_NAME_SIZE];
    struct buffer name = BUFFER_OVER(text);
    rendezvous_name(&name, rendezvous_namespace(), getpid());
    int fd = rendezvous_listen(buffer_text(&name));
    if (fd == -EADDRINUSE) {
        /* Anyone in the network namespace can take a name that it can guess. */
        buffer_char(&name, '/');
        buffer_number(&name, access_secret(daemon));
        fd = rendezvous_listen(buffer_text(&name));
    }
    /* An inherited name would lead our children to another bonsai. */
    if (fd < 0 || setenv(RENDEZVOUS_VARIABLE, buffer_text(&name), 1) < 0)
        unsetenv(RENDEZVOUS_VARIABLE);
    return fd;
}

static int listen_as_asked(struct daemon *daemon)
{
    const char *name = getenv(RENDEZVOUS_VARIABLE);
    /* A name of our own kind is that of the bonsai that started us. */
    if (!name || !*name || text_starts_with(name, RENDEZVOUS_PREFIX))
        return -ENOENT;
    int fd = *name == '@' ? listen_at(name) : listen_at_path(daemon->control, name);
    if (fd < 0)
        log_message(daemon->log,
                    "warning: cannot listen on %s (" RENDEZVOUS_VARIABLE
                    "): %s; using the default socket",
                    name, strerror(-fd));
    return fd;
}

void listen_open(struct daemon *daemon)
{
    struct control *control = daemon->control;
    int fd = listen_as_asked(daemon);
    if (fd < 0)
        fd = listen_at_own_name(daemon);
    control->listener = (struct watch){.ready = on_listener, .fd = MAX(fd, -1)};
    control->pause.fire = resume;
    if (fd < 0)
        log_message(daemon->log, "warning: no control socket: %s", strerror(-fd));
    else
        resume(&daemon->loop, &control->pause);
}

void listen_close(struct daemon *daemon)
{
    struct control *control = daemon->control;
    struct stat status;
    /* A ring keeps the socket open for a moment after we have exited, and callers would queue. */
    if (control->listener.fd >= 0) {
        watch_stop(&daemon->loop, &control->listener);
        timer_stop(&daemon->loop, &control->pause);
        shutdown(control->listener.fd, SHUT_RDWR);
    }
    if (control->path && lstat(control->path, &status) == 0 && status.st_ino == control->inode)
        unlink(control->path);
}
