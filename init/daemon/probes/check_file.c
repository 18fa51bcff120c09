/* Passes once the file has been made or changed in this life. The file itself is never touched. */
#include "../daemon.h"
#include "check.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Any other answer is a negative errno. */
enum {
    CHANGED,
    UNCHANGED
};

static _Noreturn void answer_in_child(const struct check *check, int fd)
{
    const char *directory = worker_spec(check->worker)->directory.value;
    for (char question; read(fd, &question, 1) == 1;) {
        struct file_version version;
        int answer = file_version_read(directory, check->probe->text.value, &version);
        if (answer == 0)
            answer = memcmp(&version, &check->lookout.old, sizeof version) ? CHANGED : UNCHANGED;
        if (write(fd, &answer, sizeof answer) < 0)
            break;
    }
    _exit(0);
}

static void lose_lookout(struct daemon *daemon, struct check *check, int error)
{
    process_abandon(daemon, &check->lookout.process);
    watch_close(&daemon->loop, &check->lookout.socket);
    if (check->probe)
        check_fail_with_error(daemon, check, "look at it", error);
}

static void on_answer(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    struct daemon *daemon = daemon_of_loop(loop);
    struct check *check = CONTAINER_OF(watch, struct check, lookout.socket);
    int answer;
    ssize_t length = recv(watch->fd, &answer, sizeof answer, MSG_DONTWAIT);
    if (length != sizeof answer) {
        if (length >= 0 || errno != EAGAIN)
            lose_lookout(daemon, check, length < 0 ? errno : EPIPE);
        return;
    }
    /* One for an earlier try may be from before the change. */
    if (--check->lookout.unanswered || !check->probe)
        return;
    if (answer < 0)
        check_fail_with_error(daemon, check, NULL, -answer);
    else if (answer == UNCHANGED)
        check_fail(daemon, check, "it was there before this start, and has not changed");
    else
        check_pass(daemon, check);
}

static void on_ended(struct daemon *daemon, struct process *process, const struct reaped *reaped)
{
    (void)reaped;
    lose_lookout(daemon, CONTAINER_OF(process, struct check, lookout.process), EPIPE);
}

static const struct process_kind LOOKOUT = {.ended = on_ended};

static int post_lookout(struct daemon *daemon, struct check *check)
{
    struct lookout *lookout = &check->lookout;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    check->was_costly = true;
    lookout->socket = (struct watch){.ready = on_answer, .fd = ends[0]};
    lookout->unanswered = 0;
    pid_t pid = process_fork(daemon, &lookout->process, &LOOKOUT, ends[1]);
    if (pid == 0)
        answer_in_child(check, ends[1]);
    close(ends[1]);
    return pid < 0 ? pid : watch_start(&daemon->loop, &lookout->socket, WATCH_READ);
}

static void begin(struct daemon *daemon, struct check *check)
{
    struct lookout *lookout = &check->lookout;
    int result = lookout->process.pid ? 0 : post_lookout(daemon, check);
    if (result == 0 && send(lookout->socket.fd, "?", 1, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        result = -errno;
    if (result < 0)
        lose_lookout(daemon, check, -result);
    else
        lookout->unanswered++;
}

static const char *silence(const struct check *check)
{
    (void)check;
    return "its file system did not answer";
}

const struct check_kind CHECK_FILE = {.begin = begin, .silence = silence};
