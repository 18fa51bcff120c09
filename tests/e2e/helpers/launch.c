/* Runs a program in fresh namespaces, the way a container runtime does, for harness.py.
 *
 *   launch REPORT_FD [-n] [-t] [-s SCRIPT] [-d SYSCALL:ERRNO]... [-u UID] -- PATH ARGV0 [ARG...]
 *
 *   -n  run it as an ordinary process, under a stand-in PID 1 that outlives it
 *   -t  make its standard input its controlling terminal
 *   -s  run a shell script in the namespaces first
 *   -d  make a system call fail
 *   -u  run it as this user and group
 *
 * REPORT_FD gets "pid N", as seen from outside, and later "status N", as wait(2) gives it. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <net/if.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct plan {
    int report;
    bool ordinary, terminal;
    const char *script;
    scmp_filter_ctx filter;
    uid_t uid;
    char **command;
};

static void must(bool worked, const char *step)
{
    if (worked)
        return;
    fprintf(stderr, "launch: %s: %s\n", step, strerror(errno));
    _exit(125);
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static void deny(struct plan *plan, char *rule)
{
    const char *name = strsep(&rule, ":");
    if (!plan->filter) {
        plan->filter = seccomp_init(SCMP_ACT_ALLOW);
        /* As under a runtime, the filter comes without no_new_privs. */
        must(seccomp_attr_set(plan->filter, SCMP_FLTATR_CTL_NNP, 0) == 0, "seccomp");
    }
    must(rule && seccomp_rule_add(plan->filter, SCMP_ACT_ERRNO(number(rule)),
                                  seccomp_syscall_resolve_name(name), 0) == 0,
         name);
}

static struct plan read_plan(int argc, char **argv)
{
    struct plan plan = {.report = number(argv[1])};
    optind = 2;
    for (int option; (option = getopt(argc, argv, "+nts:d:u:")) != -1;) {
        must(option != '?', "usage");
        plan.ordinary |= option == 'n';
        plan.terminal |= option == 't';
        if (option == 's')
            plan.script = optarg;
        if (option == 'd')
            deny(&plan, optarg);
        if (option == 'u')
            plan.uid = (uid_t)number(optarg);
    }
    plan.command = argv + optind;
    return plan;
}

static void write_file(const char *path, const char *format, unsigned id)
{
    int file = open(path, O_WRONLY);
    must(file >= 0 && dprintf(file, format, id) > 0, path);
    close(file);
}

static void enter_namespaces(void)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (uid != 0) {
        must(unshare(CLONE_NEWUSER) == 0, "creating a user namespace");
        write_file("/proc/self/setgroups", "deny", 0);
        write_file("/proc/self/uid_map", "0 %u 1", uid);
        write_file("/proc/self/gid_map", "0 %u 1", gid);
    }
    must(unshare(CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC) == 0,
         "creating namespaces");
    must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "making mounts private");

    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int control = socket(AF_INET, SOCK_DGRAM, 0);
    must(control >= 0 && ioctl(control, SIOCSIFFLAGS, &loopback) == 0, "bringing lo up");
    close(control);
}

/* Nothing under test may touch this machine's /run or cgroups. */
static void mount_filesystems(void)
{
    must(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0, "/proc");
    must(mount("tmpfs", "/run", "tmpfs", 0, "mode=755") == 0, "/run");
    must(mount("tmpfs", "/sys/fs/cgroup", "tmpfs", MS_RDONLY, NULL) == 0 || errno == ENOENT,
         "/sys/fs/cgroup");
}

static void run_script(const char *script)
{
    int status = -1;
    pid_t shell = fork();
    if (shell == 0) {
        execl("/bin/sh", "sh", "-ec", script, NULL);
        must(false, "/bin/sh");
    }
    must(shell > 0 && waitpid(shell, &status, 0) == shell, "fork");
    errno = ECANCELED;
    must(status == 0, "the set-up script");
}

static void become_program(const struct plan *plan)
{
    /* Until it is replaced, /proc is still that of the outer namespace. */
    char pid[16] = "";
    must(readlink("/proc/self", pid, sizeof(pid) - 1) > 0, "/proc/self");
    mount_filesystems();
    must(setsid() > 0, "setsid");
    if (plan->terminal)
        must(ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0, "taking the terminal");
    if (plan->script)
        run_script(plan->script);
    if (plan->filter)
        must(seccomp_load(plan->filter) == 0, "loading the filter");
    if (plan->uid)
        must(setgroups(0, NULL) == 0 && setgid(plan->uid) == 0 && setuid(plan->uid) == 0, "setuid");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dprintf(plan->report, "pid %s\n", pid);
    close(plan->report);
    execvp(plan->command[0], plan->command + 1);
    must(false, plan->command[0]);
}

/* Keeps no copy of the program's descriptors, so that its peers see them close. */
static void report_exit(const struct plan *plan, pid_t program)
{
    dup2(plan->report, 0);
    closefrom(1);
    int status = 0;
    for (pid_t ended = 0; ended != program && ended >= 0;)
        ended = wait(&status);
    dprintf(0, "status %d\n", status);
}

static pid_t fork_bound(void)
{
    pid_t child = fork();
    must(child >= 0, "fork");
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

static void stand_in_for_init(const struct plan *plan)
{
    pid_t program = fork_bound();
    if (program == 0)
        become_program(plan);
    report_exit(plan, program);
    signal(SIGCHLD, SIG_IGN);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    must(argc >= 5, "usage");
    struct plan plan = read_plan(argc, argv);
    enter_namespaces();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pid_t init = fork_bound();
    if (init == 0 && plan.ordinary)
        stand_in_for_init(&plan);
    if (init == 0)
        become_program(&plan);
    report_exit(&plan, init);
    return 0;
}
