#include "cgroup_files.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

int cgroup_file_write(int folder, const char *path, const char *text)
{
    int fd = openat(folder, path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = write(fd, text, strlen(text)) < 0 ? -errno : 0;
    close(fd);
    return result;
}

int cgroup_folder_open(int folder, const char *path)
{
    int fd = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int cgroup_folder_processes(int folder, void (*each)(void *context, int pid), void *context)
{
    int fd = openat(folder, "cgroup.procs", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    char text[1024];
    int count = 0, pid = 0;
    ssize_t length;
    while ((length = read(fd, text, sizeof text)) > 0) {
        for (ssize_t i = 0; i < length; i++) {
            if (text[i] != '\n') {
                pid = 10 * pid + (text[i] - '0');
                continue;
            }
            /* A process of another PID namespace shows as 0, which to kill() is bonsai's group. */
            if (pid)
                each(context, pid);
            count += pid != 0;
            pid = 0;
        }
    }
    int result = length < 0 && !count ? -errno : count;
    close(fd);
    return result;
}

static const char *find_mount(void)
{
    static const char *const PLACES[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        struct statfs system;
        if (!statfs(PLACES[i], &system) && system.f_type == CGROUP2_SUPER_MAGIC)
            return PLACES[i];
    }
    return NULL;
}

static void notice_self(void *context, int pid)
{
    int *wanted = context;
    if (pid == *wanted)
        *wanted = 0;
}

int cgroup_folder_own(struct buffer *path)
{
    const char *mount = find_mount();
    if (!mount)
        return -ENODEV;
    buffer_string(path, mount);
    char memberships[8192] = "\n";
    int result = (int)files_peek("/proc/self/cgroup", memberships + 1, sizeof memberships - 1);
    const char *own = strstr(memberships, "\n0::/");
    if (!own)
        return result < 0 && result != -ENOENT ? result : -ESRCH;
    own = strchr(own, '/');
    if (!text_starts_with(own, "/\n"))
        buffer_append(path, own, strcspn(own, "\n"));
    int folder = cgroup_folder_open(AT_FDCWD, buffer_text(path));
    if (folder < 0)
        return folder == -ENOENT ? -ESRCH : folder;
    /* The path and the mount can be those of different cgroup namespaces. */
    int missing = getpid();
    cgroup_folder_processes(folder, notice_self, &missing);
    if (missing)
        close(folder);
    return missing ? -ESRCH : folder;
}
