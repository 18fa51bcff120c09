#include "lookup.h"

#include "../daemon.h"
#include "os/raw.h"

#include <errno.h>
#include <unistd.h>

static _Noreturn void answer(const struct address_spec *address, int fd)
{
    /* Its copies would keep our pipes and connections open for as long as the resolver takes. */
    raw_syscall(SYS_close_range, 0, fd - 1, 0);
    raw_syscall(SYS_close_range, fd + 1, ~0U, 0);
    struct lookup_answer found = {0};
    found.error = endpoints_look_up(address->host, address->port, &found.endpoints);
    _exit(write(fd, &found, sizeof found) < 0);
}

int lookup_start(struct daemon *daemon, struct process *process, const struct process_kind *kind,
                 const struct address_spec *address, int answer_fd)
{
    pid_t pid = fork();
    if (pid < 0)
        return -errno;
    if (pid == 0)
        answer(address, answer_fd);
    /* It needs no pidfd: SIGCHLD finds it in the table. */
    *process = (struct process){.pidfd.fd = -1, .kind = kind, .pid = pid};
    table_add(&daemon->processes.table, &process->by_pid, (uint32_t)pid);
    daemon->processes.childless = false;
    return 0;
}
