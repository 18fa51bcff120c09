#include "os/signal_source.h"

#include "os/raw.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <ucontext.h>
#include <unistd.h>

/* The masks are the kernel's own, because the C library's leave out the signals that it reserves.
 */
#define FAULTS                                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGABRT))

/* The others whose default is a core dump. */
#define DUMPS (SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGXCPU) | SIGNAL_BIT(SIGXFSZ))

/* A signal handler can reach nothing else. Set once, before any handler is installed. */
static crash_handler *crashed;
static char crash_stack[64 * 1024];

static void change_mask(int how, uint64_t signals)
{
    raw_syscall(SYS_rt_sigprocmask, how, &signals, NULL, sizeof signals);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    long self = raw_syscall(SYS_getpid);
    if (info->si_code > 0 || info->si_pid == self)
        crashed(number);
    /* Someone sent it, so it is to be forwarded: block it, and queue it again for the descriptor.
     */
    sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
    raw_syscall(SYS_kill, self, number);
}

/* For a child before its exec. Until Linux 5.16 its core dump would kill all who share its memory.
 */
IN_CHILD static void end_without_dump(int number)
{
    raw_syscall(SYS_exit_group, 128 + number);
}

void signal_source_claim(crash_handler *on_crash)
{
    change_mask(SIG_SETMASK, UINT64_MAX);
    crashed = on_crash;
    sigaltstack(&(stack_t){.ss_sp = crash_stack, .ss_size = sizeof crash_stack}, NULL);
    struct sigaction fault = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&fault.sa_mask);
    const uint64_t default_action[4] = {0};
    for (int number = 1; number <= SIGNAL_MAX; number++) {
        if (FAULTS & SIGNAL_BIT(number))
            sigaction(number, &fault, NULL);
        else if (DUMPS & SIGNAL_BIT(number))
            sigaction(number, &(struct sigaction){.sa_handler = end_without_dump}, NULL);
        else
            raw_syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    }
    /* Not just unblocking: musl's first sigaction has unblocked the signals that it reserves. */
    change_mask(SIG_SETMASK, ~FAULTS);
}

int signal_source_open(void)
{
    uint64_t all = UINT64_MAX;
    return (int)raw_syscall(SYS_signalfd4, -1, &all, sizeof all, SFD_NONBLOCK | SFD_CLOEXEC);
}

int signal_source_read(int fd, struct received_signal signals[SIGNAL_BATCH])
{
    struct signalfd_siginfo batch[SIGNAL_BATCH];
    ssize_t length = read(fd, batch, sizeof batch);
    if (length < 0)
        return -errno;
    int count = 0;
    for (ssize_t i = 0; i < length / (ssize_t)sizeof *batch; i++) {
        int number = (int)batch[i].ssi_signo, sender = (int)batch[i].ssi_pid;
        if (FAULTS & SIGNAL_BIT(number))
            change_mask(SIG_UNBLOCK, SIGNAL_BIT(number));
        if ((number != SIGPIPE && number != SIGXFSZ) || sender != getpid())
            signals[count++] = (struct received_signal){number, sender};
    }
    return count;
}

void signal_source_suspend(void)
{
    kill(0, SIGTSTP);
    change_mask(SIG_UNBLOCK, SIGNAL_BIT(SIGTSTP));
    change_mask(SIG_BLOCK, SIGNAL_BIT(SIGTSTP));
}

void signal_source_release(void)
{
    change_mask(SIG_SETMASK, 0);
}
