#include "os/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int terminal_open(void)
{
    int terminal = open("/dev/tty", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0 || errno == ENXIO)
        return terminal;
    /* An image may have no /dev/tty. tcgetpgrp works on the controlling terminal alone. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (tcgetpgrp(fd) >= 0)
            return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return -1;
}

bool terminal_belongs_to(int terminal, pid_t group)
{
    return terminal >= 0 && tcgetpgrp(terminal) == group;
}

void terminal_give(int terminal, pid_t group)
{
    tcsetpgrp(terminal, group);
}
