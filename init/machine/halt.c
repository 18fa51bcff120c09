#include "parts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

/* A process that lives on, or a log file left open, would keep its disk from coming clean. */
static void let_go_of_everything(void)
{
    kill(-1, SIGKILL);
    for (int naps = 0, pid; (pid = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;)
        if (!pid && !machine_keep_waiting(&naps))
            break;
    struct rlimit descriptors;
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) && /* before Linux 5.9 */
        !getrlimit(RLIMIT_NOFILE, &descriptors))
        for (rlim_t fd = STDERR_FILENO + 1; fd < descriptors.rlim_cur; fd++)
            close((int)fd);
    if (chdir("/"))
        return;
}

/* A console that is stopped, or that nobody reads, must not keep the machine up. */
static void announce(int status)
{
    char text[48];
    struct buffer line = BUFFER_OVER(text);
    buffer_string(&line, "bonsai: exit status ");
    buffer_number(&line, (uint8_t)status);
    buffer_char(&line, '\n');
    fcntl(STDERR_FILENO, F_SETFL, O_NONBLOCK);
    int naps = 0;
    while (line.length) {
        ssize_t written = write(STDERR_FILENO, line.data, line.length);
        if (written > 0)
            buffer_consume(&line, (size_t)written);
        else if (errno != EAGAIN || !machine_keep_waiting(&naps))
            return;
    }
    int unsent = 0;
    while (!ioctl(STDERR_FILENO, TIOCOUTQ, &unsent) && unsent)
        if (!machine_keep_waiting(&naps))
            return;
    tcdrain(STDERR_FILENO); /* what is left in the chip */
}

_Noreturn void machine_halt(enum machine_exit how, int status)
{
    static const int COMMANDS[] = {
        [MACHINE_POWEROFF] = RB_POWER_OFF,
        [MACHINE_REBOOT] = RB_AUTOBOOT,
        [MACHINE_HALT] = (int)RB_HALT_SYSTEM,
    };
    /* A child that crashes before its exec still has bonsai's signal handlers. */
    if (!machine_is_ours())
        _exit(status);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    let_go_of_everything();
    announce(status);
    sync();
    mounts_release();
    reboot(COMMANDS[how]);
    /* If init ended, the kernel would panic. */
    for (;;)
        pause();
}
