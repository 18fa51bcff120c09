#include "os/reap.h"

#include "os/raw.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static int collect(idtype_t type, id_t id, int changes, struct reaped *reaped)
{
    siginfo_t info = {0};
    if (waitid(type, id, &info, changes | WNOHANG | __WALL) < 0)
        return -errno;
    /* A child can make us its tracer. Then any signal stops it, and every kind of wait says so. */
    if (info.si_code == CLD_TRAPPED) {
        int held_back = info.si_status == SIGTRAP ? 0 : info.si_status;
        raw_syscall(SYS_ptrace, PTRACE_DETACH, info.si_pid, 0, held_back);
        return type == P_ALL ? collect(type, id, changes, reaped) : 0;
    }
    bool killed = info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED;
    *reaped = (struct reaped){
        .pid = info.si_pid,
        .change = info.si_code == CLD_EXITED ? CHILD_EXITED
                  : killed                   ? CHILD_KILLED
                                             : CHILD_STOPPED,
        .value = info.si_status,
    };
    return info.si_pid != 0;
}

int reap_pidfd(int pidfd, struct reaped *reaped)
{
    return collect(P_PIDFD, (id_t)pidfd, WEXITED, reaped);
}

int reap_pid(pid_t pid, struct reaped *reaped)
{
    return collect(P_PID, (id_t)pid, WEXITED, reaped);
}

int reap_any(struct reaped *reaped)
{
    return collect(P_ALL, 0, WEXITED, reaped);
}

bool reap_is_due(pid_t pid)
{
    struct reaped reaped;
    return collect(P_PID, (id_t)pid, WEXITED | WNOWAIT, &reaped) > 0;
}

int reap_stop(pid_t pid, struct reaped *reaped)
{
    return collect(P_PID, (id_t)pid, WSTOPPED, reaped);
}

int reap_adopt_orphans(void)
{
    return prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ? -errno : 0;
}
