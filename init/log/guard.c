#include "guard.h"

#include "base/units.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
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

/* The timer repeats, since its first signal could come before the write has begun. */
static ssize_t write_under(timer_t timer, int fd, const char *bytes, size_t length)
{
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    struct sigaction before, after = {.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO};
    sigaction(SIGALRM, &after, &before);
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    struct timespec period = {.tv_nsec = MILLISECOND};
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);

    ssize_t taken = write(fd, bytes, length);
    taken = taken < 0 ? -errno : taken;

    timer_delete(timer); /* while unblocked, so that its last signal is used up */
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    sigaction(SIGALRM, &before, &after);
    if (after.sa_sigaction == on_alarm_after_stranger)
        kill(getpid(), SIGALRM);
    return taken;
}

ssize_t guarded_write(int fd, const char *bytes, size_t length)
{
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 0)
        return -EAGAIN;
    /* Aimed at the thread, its signal cannot merge with one that is sent to the process. */
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    event.sigev_notify_thread_id = gettid();
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        return write_under(timer, fd, bytes, length);
    /* With no timer to be had, poll's word has to do. */
    ssize_t taken = write(fd, bytes, length);
    return taken < 0 ? -errno : taken;
}
