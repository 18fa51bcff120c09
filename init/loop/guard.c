#include "loop/guard.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id /* glibc has the field, but not its documented name */
#define sigev_notify_thread_id _sigev_un._tid
#endif

static void on_alarm_after_stranger(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
}

/* Which handler is installed is the note that an alarm came from elsewhere. */
static void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)context;
    struct sigaction noted = {.sa_sigaction = on_alarm_after_stranger, .sa_flags = SA_SIGINFO};
    if (info->si_code != SI_TIMER)
        sigaction(number, &noted, NULL);
}

static void mask_alarm(int how)
{
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(how, &alarm_only, NULL);
}

void guard_begin(struct guard *guard)
{
    /* Aimed at the thread, its signal cannot merge with one that is sent to the process. */
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    event.sigev_notify_thread_id = gettid();
    guard->is_up = timer_create(CLOCK_MONOTONIC, &event, &guard->timer) == 0;
    if (!guard->is_up)
        return;
    struct sigaction interrupt = {.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO};
    sigaction(SIGALRM, &interrupt, &guard->before);
    mask_alarm(SIG_UNBLOCK);
    /* It repeats, since its first signal could come before the call has begun. */
    struct timespec period = {.tv_nsec = MILLISECOND};
    timer_settime(guard->timer, 0, &(struct itimerspec){period, period}, NULL);
}

void guard_end(struct guard *guard)
{
    if (!guard->is_up)
        return;
    int error = errno;
    timer_delete(guard->timer); /* while unblocked, so that its last signal is used up */
    mask_alarm(SIG_BLOCK);
    struct sigaction after;
    sigaction(SIGALRM, &guard->before, &after);
    if (after.sa_sigaction == on_alarm_after_stranger)
        kill(getpid(), SIGALRM);
    errno = error;
}

ssize_t guarded_write(int fd, const char *bytes, size_t length)
{
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0)
        return -EAGAIN;
    struct guard guard;
    guard_begin(&guard);
    ssize_t taken = write(fd, bytes, length);
    guard_end(&guard);
    return taken < 0 ? -errno : taken;
}

ssize_t guarded_receive(int fd, struct msghdr *message)
{
    struct guard guard;
    guard_begin(&guard);
    ssize_t length = recvmsg(fd, message, MSG_CMSG_CLOEXEC);
    guard_end(&guard);
    return length;
}

/* It is emptied first, because a ring may hold the last reference, and drop that later. */
void guarded_close(struct loop *loop, struct watch *watch, int type)
{
    if (watch->fd < 0)
        return;
    struct guard guard;
    guard_begin(&guard);
    char bytes[4096];
    ssize_t least = type == SOCK_DGRAM ? 0 : 1;
    if (shutdown(watch->fd, SHUT_RD) == 0)
        while (recv(watch->fd, bytes, sizeof bytes, MSG_DONTWAIT) >= least)
            continue;
    watch_close(loop, watch);
    guard_end(&guard);
}
