/* The child's side of a spawn: one straight sequence that fails closed. See os/raw.h. */
#include "lane.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/close_range.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

IN_CHILD static _Noreturn void fail(struct lane *lane, enum spawn_fault fault, long error,
                                    const char *step)
{
    lane->report->result.error = (int)-error;
    lane->report->result.step = step;
    lane->report->result.fault = fault;
    for (;;)
        raw_syscall(SYS_exit_group, fault == SPAWN_EXEC_FAILED && error == -ENOENT ? 127 : 126);
}

IN_CHILD static long must(struct lane *lane, long result, const char *step)
{
    if (result < 0)
        fail(lane, SPAWN_SETUP_FAILED, result, step);
    return result;
}

IN_CHILD static void place(struct lane *lane, long pid)
{
    int terminal = lane->spawn.terminal;
    if (lane->spawn.placement == SPAWN_IN_NEW_SESSION) {
        must(lane, raw_syscall(SYS_setsid), "start a session");
        if (terminal >= 0)
            raw_syscall(SYS_ioctl, terminal, TIOCSCTTY, 0);
    } else if (lane->spawn.placement == SPAWN_IN_NEW_GROUP) {
        must(lane, raw_syscall(SYS_setpgid, 0, 0), "start a process group");
        /* TTOU is still blocked, so a group in the background may do this. */
        int group = (int)pid;
        if (terminal >= 0)
            raw_syscall(SYS_ioctl, terminal, TIOCSPGRP, &group);
    }
}

IN_CHILD static void arrange_descriptors(struct lane *lane)
{
    const char *step = "pass on a descriptor";
    struct spawn_descriptor *all = lane->spawn.descriptors;
    unsigned count = lane->spawn.descriptor_count;
    int sources[SPAWN_MOST_DESCRIPTORS], above = 0;
    for (unsigned i = 0; i < count; i++)
        above = MAX(above, all[i].to + 1);
    /* First move aside whatever a later step could overwrite. */
    for (unsigned i = 0; i < count; i++) {
        sources[i] = all[i].from;
        if (all[i].to == SPAWN_JOIN_CGROUP)
            must(lane, raw_syscall(SYS_write, sources[i], "0", 1), "join its cgroup");
        else if (sources[i] < above && sources[i] != all[i].to)
            sources[i] =
                must(lane, raw_syscall(SYS_fcntl, sources[i], F_DUPFD_CLOEXEC, above), step);
    }
    for (unsigned i = 0; i < count; i++) {
        if (all[i].to != SPAWN_JOIN_CGROUP && sources[i] != all[i].to)
            must(lane, raw_syscall(SYS_dup3, sources[i], all[i].to, 0), step);
        else if (all[i].to > 2)
            must(lane, raw_syscall(SYS_fcntl, all[i].to, F_SETFD, 0), step);
    }
}

IN_CHILD int file_version_read(const char *directory, const char *path,
                               struct file_version *version)
{
    long folder = AT_FDCWD;
    if (directory && *path != '/' &&
        (folder = raw_syscall(SYS_openat, AT_FDCWD, directory, O_PATH | O_CLOEXEC)) < 0)
        return (int)folder;
    struct stat status;
    long result = raw_syscall(SYS_newfstatat, folder, path, &status, 0);
    if (folder != AT_FDCWD)
        raw_syscall(SYS_close, folder);
    if (result == 0) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the kernel has filled it */
        version->inode = status.st_ino;
        version->seconds = status.st_ctim.tv_sec;
        version->nanoseconds = status.st_ctim.tv_nsec;
    }
    return (int)result;
}

IN_CHILD static void write_decimal(char *out, long number)
{
    int digits = 1;
    for (long rest = number; rest >= 10; rest /= 10)
        digits++;
    out[digits] = '\0';
    for (; digits; number /= 10)
        out[--digits] = (char)('0' + number % 10);
}

/* As execvp does, runs a file that has no #! line with the shell. */
IN_CHILD static long execute(struct lane *lane, const char *file)
{
    const char *const *argv = lane->spawn.argv;
    long error = raw_syscall(SYS_execve, file, argv, lane->words);
    if (error != -ENOEXEC)
        return error;
    size_t first = lane->spawn.env.count + lane->spawn.variable_count + 1, at = first;
    /* Volatile, so that the compiler makes no call to memcpy of this. */
    const char *volatile *words = lane->words;
    words[at++] = "sh";
    words[at++] = file;
    while (at < LANE_WORDS && (words[at++] = *++argv)) {
    }
    long shell =
        *argv ? error : raw_syscall(SYS_execve, "/bin/sh", lane->words + first, lane->words);
    return shell == -ENOENT || shell == -EACCES ? error : shell;
}

IN_CHILD __attribute__((noinline)) static long search_path(struct lane *lane)
{
    char file[PATH_MAX];
    long worst = -ENOENT;
    const char *path = lane->spawn.path ? lane->spawn.path : DEFAULT_PATH;
    while (program_next_candidate(&path, lane->spawn.argv[0], file, sizeof file)) {
        long error = execute(lane, file);
        if (error == -EACCES)
            worst = error;
        else if (error != -ENOENT && error != -ENOTDIR)
            return error;
    }
    return worst;
}

IN_CHILD static long run_program(struct lane *lane)
{
    const char *program = lane->spawn.argv[0];
    if (program_is_path(program))
        return execute(lane, program);
    return *program ? search_path(lane) : -ENOENT;
}

IN_CHILD int lane_run(void *argument)
{
    struct lane *lane = argument;
    struct lane_report *report = lane->report;
    const struct spawn *spawn = &lane->spawn;
    const char *step;
    long error;

    long pid = raw_syscall(SYS_getpid);
    __atomic_store_n(&report->lock, (uint32_t)pid | FUTEX_WAITERS, __ATOMIC_RELEASE);
    bool robust = raw_syscall(SYS_set_robust_list, &report->head, sizeof report->head) == 0;

    /* Until this has worked, the descriptor table is bonsai's own. */
    if (lane->shares_descriptors)
        must(lane,
             raw_syscall(SYS_close_range, lane->highest_descriptor + 1, ~0U, CLOSE_RANGE_UNSHARE),
             "copy the descriptors");
    place(lane, pid);
    arrange_descriptors(lane);
    if (lane->file_limit.rlim_cur)
        must(lane, raw_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &lane->file_limit), "limit files");
    /* Where this is refused, the process group is all the evidence there is. */
    if (spawn->marker)
        raw_syscall(SYS_prlimit64, 0, RLIMIT_LOCKS, ((uint64_t[]){spawn->marker, UINT64_MAX}));
    if (spawn->umask >= 0)
        raw_syscall(SYS_umask, spawn->umask);
    if (spawn->own_pid)
        write_decimal(spawn->own_pid, pid);
    if (spawn->noted_file)
        file_version_read(spawn->directory, spawn->noted_file, &report->result.noted);

    if (spawn->confinement && (error = confinement_drop(spawn->confinement, &step)) < 0)
        fail(lane, SPAWN_CONFINEMENT_FAILED, error, step);
    /* As its own user, so that it gets into no folder that it could not enter by itself. */
    if (spawn->directory)
        must(lane, raw_syscall(SYS_chdir, spawn->directory), SPAWN_STEP_DIRECTORY);
    if (!spawn->inherits_descriptors &&
        (error = program_check_behind_shell(AT_FDCWD, spawn->argv, spawn->path)) < 0)
        fail(lane, SPAWN_EXEC_FAILED, error, SPAWN_STEP_RUN);
    uint64_t no_signals = 0;
    must(lane, raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, NULL, sizeof no_signals),
         "unblock signals");
    if (spawn->confinement && (error = confinement_seal(spawn->confinement, &step)) < 0)
        fail(lane, SPAWN_CONFINEMENT_FAILED, error, step);

    report->result.fault = SPAWN_OK;
    /* Emulators have no robust futexes, and share no memory either: this is as close as it gets. */
    if (!robust && !lane->shares_memory)
        __atomic_store_n(&report->lock, FUTEX_OWNER_DIED, __ATOMIC_RELEASE);
    error = run_program(lane);
    /* Under a filter, another system call could be fatal. */
    bool is_there = error == -ENOENT && !spawn->confinement &&
                    program_check(AT_FDCWD, spawn->argv[0], spawn->path) == 0;
    fail(lane, SPAWN_EXEC_FAILED, error, is_there ? SPAWN_STEP_INTERPRET : SPAWN_STEP_RUN);
}
