#include "parts.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    KTHREADD = 2,
    /* The kernel's fs.nr_open. It starts init with a hard limit of 4096. */
    MOST_DESCRIPTORS = 1 << 20
};

static const struct mount_spec DEVICES = {"devtmpfs", "/dev", "devtmpfs", "nosuid,mode=755", {0}};

static const struct mount_spec FILE_SYSTEMS[] = {
    {"proc", "/proc", "proc", "nosuid,nodev,noexec", {0}},
    {"sysfs", "/sys", "sysfs", "nosuid,nodev,noexec", {0}},
    {"devpts", "/dev/pts", "devpts", "nosuid,noexec,gid=5,mode=620,ptmxmode=666", {0}},
    {"tmpfs", "/dev/shm", "tmpfs", "nosuid,nodev,mode=1777", {0}},
    {"tmpfs", "/run", "tmpfs", "nosuid,nodev,mode=755", {0}},
    {"cgroup2", "/sys/fs/cgroup", "cgroup2", "nosuid,nodev,noexec", {0}},
};

static const char *const LINKS[][2] = {
    {"/proc/self/fd", "/dev/fd"},
    {"/proc/self/fd/0", "/dev/stdin"},
    {"/proc/self/fd/1", "/dev/stdout"},
    {"/proc/self/fd/2", "/dev/stderr"},
};

static const char *const VARIABLES[][2] = {
    {"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
    {"HOME", "/"},
    {"TERM", "linux"},
};

/*
 * Only the first PID namespace may say what Ctrl-Alt-Del does: any other gets an error, whatever
 * its privileges. Looking for the kernel's threads first spares containers a call that their
 * seccomp profile may punish.
 */
bool machine_is_ours(void)
{
    return getpid() == 1 && getsid(KTHREADD) == 0 && !reboot(RB_DISABLE_CAD);
}

static void report(const struct error *error)
{
    dprintf(STDERR_FILENO, "bonsai: %s\n", error->text);
}

/* The kernel or an initramfs may have been there first. */
static void mount_once(const struct mount_spec *mount)
{
    char above[32];
    snprintf(above, sizeof above, "%s/..", mount->target);
    struct stat target, parent;
    if (!stat(mount->target, &target) && !stat(above, &parent) && target.st_dev != parent.st_dev)
        return;
    struct error error;
    if (mount_apply(mount, &error))
        report(&error);
}

/* The kernel leaves init no descriptors if the root had no /dev/console, and no terminal at all. */
static void take_console(void)
{
    setsid();
    int console = open("/dev/console", O_RDWR | O_NOCTTY);
    if (console < 0 && !isatty(STDERR_FILENO))
        console = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; console >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(console, fd);
    if (console > STDERR_FILENO)
        close(console);
    ioctl(STDIN_FILENO, TIOCSCTTY, 0);
}

static void set_defaults(void)
{
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++)
        setenv(VARIABLES[i][0], VARIABLES[i][1], false);
    struct rlimit descriptors;
    if (!getrlimit(RLIMIT_NOFILE, &descriptors) && descriptors.rlim_max < MOST_DESCRIPTORS) {
        descriptors.rlim_max = MOST_DESCRIPTORS;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    struct utsname system;
    struct error error;
    if (!uname(&system) && text_equal(system.nodename, "(none)") &&
        machine_configure(&(struct machine_spec){.hostname = "localhost"}, &error))
        report(&error);
}

void machine_boot(void)
{
    reboot(RB_DISABLE_CAD);
    mount_once(&DEVICES);
    take_console();
    for (size_t i = 0; i < COUNT_OF(FILE_SYSTEMS); i++)
        mount_once(&FILE_SYSTEMS[i]);
    for (size_t i = 0; i < COUNT_OF(LINKS); i++)
        if (symlink(LINKS[i][0], LINKS[i][1]) && errno != EEXIST)
            dprintf(STDERR_FILENO, "bonsai: cannot make %s: %s\n", LINKS[i][1], strerror(errno));
    struct error error;
    if (interface_configure(&(struct interface_spec){.name = "lo"}, &error))
        report(&error);
    set_defaults();
}
