#include "parts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NAP (10 * MILLISECOND)
#define PATIENCE (5 * SECOND)

bool machine_keep_waiting(int *naps)
{
    *naps += 1;
    if ((uint64_t)*naps > PATIENCE / NAP)
        return false;
    nanosleep(&(struct timespec){.tv_nsec = NAP}, NULL);
    return true;
}

int machine_write_file(const char *path, int flags, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0644);
    if (fd < 0)
        return -errno;
    int result = write(fd, text, strlen(text)) < 0 ? -errno : 0;
    close(fd);
    return result;
}

/* As for sysctl(8), a name whose first separator is a slash keeps its dots: net/ipv4/conf/eth0.1 */
static int set_sysctl(const char *setting, struct origin origin, struct error *error)
{
    int length = (int)strcspn(setting, "=");
    bool dotted = setting[strcspn(setting, "./")] == '.';
    char text[PATH_MAX];
    struct buffer path = BUFFER_OVER(text);
    buffer_string(&path, "/proc/sys/");
    for (int i = 0; i < length; i++) {
        char letter = setting[i];
        buffer_char(&path, !dotted ? letter : letter == '.' ? '/' : letter == '/' ? '.' : letter);
    }
    const char *value = setting[length] ? setting + length + 1 : "";
    int result = path.failed || strstr(buffer_text(&path), "..")
                     ? -ENOENT
                     : machine_write_file(buffer_text(&path), 0, *value ? value : "\n");
    if (!result)
        return 0;
    return error_at(error, origin, "cannot set sysctl %.*s: %s", length, setting,
                    result == -ENOENT ? "this kernel has no such setting" : strerror(-result));
}

int machine_configure(const struct machine_spec *spec, struct error *error)
{
    int result = 0;
    for (uint32_t i = 0; !result && i < spec->modules.count; i++)
        result = module_load(spec->modules.items[i], spec->modules.origin, error);
    for (uint32_t i = 0; !result && i < spec->mount_count; i++)
        result = mount_apply(&spec->mounts[i], error);
    if (!result && spec->hostname && sethostname(spec->hostname, strlen(spec->hostname)))
        result = error_system(error, errno, "cannot set the hostname");
    for (uint32_t i = 0; !result && i < spec->sysctl.count; i++)
        result = set_sysctl(spec->sysctl.items[i], spec->sysctl.origin, error);
    for (uint32_t i = 0; !result && i < spec->interface_count; i++)
        result = interface_configure(&spec->interfaces[i], error);
    return result ? result : resolver_configure(spec, error);
}
