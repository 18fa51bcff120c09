#include "parts.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/swap.h>
#include <unistd.h>

enum {
    OPTIONS_SIZE = 4096, /* all that the kernel reads */
    TABLE_SIZE = 4 << 20,
    RELEASE_ROUNDS = 3
};

/* The options that are flags. Any other is for the file system. */
static const struct {
    const char *name;
    unsigned long set, clear;
} FLAGS[] = {
    {"defaults", 0, 0},
    {"ro", MS_RDONLY, 0},
    {"rw", 0, MS_RDONLY},
    {"nosuid", MS_NOSUID, 0},
    {"suid", 0, MS_NOSUID},
    {"nodev", MS_NODEV, 0},
    {"dev", 0, MS_NODEV},
    {"noexec", MS_NOEXEC, 0},
    {"exec", 0, MS_NOEXEC},
    {"sync", MS_SYNCHRONOUS, 0},
    {"async", 0, MS_SYNCHRONOUS},
    {"dirsync", MS_DIRSYNC, 0},
    {"noatime", MS_NOATIME, 0},
    {"nodiratime", MS_NODIRATIME, 0},
    {"relatime", MS_RELATIME, 0},
    {"strictatime", MS_STRICTATIME, 0},
    {"lazytime", MS_LAZYTIME, 0},
    {"remount", MS_REMOUNT, 0},
    {"bind", MS_BIND, 0},
    {"rbind", MS_BIND | MS_REC, 0},
    {"auto", 0, 0},
    {"nouser", 0, 0},
    {"_netdev", 0, 0},
};

struct call {
    const char *source, *target;
    unsigned long flags;
    struct buffer data;
    bool may_fail;
};

static bool is_option(const char *option, size_t length, const char *name)
{
    return strlen(name) == length && !memcmp(name, option, length);
}

static void add_option(struct call *call, const char *option, size_t length)
{
    bool nofail = is_option(option, length, "nofail");
    call->may_fail |= nofail;
    /* fstab keeps x- for other programs' notes. */
    if (nofail || text_starts_with(option, "x-"))
        return;
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        if (is_option(option, length, FLAGS[i].name)) {
            call->flags = (call->flags | FLAGS[i].set) & ~FLAGS[i].clear;
            return;
        }
    }
    if (call->data.length)
        buffer_char(&call->data, ',');
    buffer_append(&call->data, option, length);
}

static void add_options(struct call *call, const char *options)
{
    while (*(options += strspn(options, ", "))) {
        size_t length = strcspn(options, ",");
        add_option(call, options, length);
        options += length;
    }
}

/* Returns why the last part could not be made, for when the mount then fails. */
static int make_target(const struct call *call)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", call->target);
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    struct stat source;
    bool is_file =
        call->flags & MS_BIND && !stat(call->source, &source) && !S_ISDIR(source.st_mode);
    int failed = is_file ? mknod(path, S_IFREG | 0644, 0) : mkdir(path, 0755);
    return failed && errno != EEXIST ? -errno : 0;
}

static int mount_as(struct call *call, const char *type)
{
    const char *data = buffer_text(&call->data);
    return mount(call->source, call->target, type, call->flags, *data ? data : NULL) ? -errno : 0;
}

/* Tries each file system for disks that the kernel has. */
static int mount_as_any(struct call *call)
{
    FILE *types = fopen("/proc/filesystems", "re");
    if (!types)
        return -errno;
    int result = -ENODEV;
    call->flags |= MS_SILENT;
    for (char line[64];
         (result == -ENODEV || result == -EINVAL) && fgets(line, sizeof line, types);) {
        line[strcspn(line, "\n")] = '\0';
        if (*line == '\t')
            result = mount_as(call, line + 1);
    }
    fclose(types);
    return result;
}

/* A new bind mount ignores its flags, and `ro` must not be lost. */
static int mount_bind(struct call *call)
{
    int result = mount_as(call, NULL);
    if (result || !(call->flags & ~(unsigned long)(MS_BIND | MS_REC)))
        return result;
    call->flags |= MS_REMOUNT;
    return mount_as(call, NULL);
}

static int make_call(struct call *call, const char *type)
{
    if (call->data.failed)
        return -E2BIG;
    if (call->flags & MS_REMOUNT)
        return mount_as(call, NULL);
    if (call->flags & MS_BIND)
        return mount_bind(call);
    return !type || text_equal(type, "auto") ? mount_as_any(call) : mount_as(call, type);
}

static int attempt(const struct mount_spec *mount, struct call *call, struct error *error)
{
    /* Some drivers find their disks a moment after they are loaded. */
    for (int naps = 0; text_starts_with(call->source, "/dev/") && access(call->source, F_OK);)
        if (!machine_keep_waiting(&naps))
            return error_at(error, mount->origin,
                            "cannot mount %s: there is no %s (is its driver in 'modules'?)",
                            mount->target, call->source);
    int unmade = make_target(call);
    int result = make_call(call, mount->type);
    if (result == -ENOENT && unmade)
        return error_at(error, mount->origin, "cannot make %s to mount on: %s", mount->target,
                        strerror(-unmade));
    if (!result)
        return 0;
    bool by_tag = result == -ENOENT && *call->source != '/' && strchr(call->source, '=');
    const char *reason = by_tag ? "name the device, such as /dev/vda, not its UUID or label"
                         : result == -ENODEV ? "the kernel lacks this type of file system"
                         : result == -EINVAL ? "wrong type, bad option or damaged file system"
                                             : strerror(-result);
    return error_at(error, mount->origin, "cannot mount %s: %s", mount->target, reason);
}

int mount_apply(const struct mount_spec *mount, struct error *error)
{
    char data[OPTIONS_SIZE];
    struct call call = {mount->source ? mount->source : "none", mount->target,
                        text_equal(mount->type, "bind") ? MS_BIND : 0, .data = BUFFER_OVER(data)};
    add_options(&call, mount->options ? mount->options : "");
    int result = attempt(mount, &call, error);
    if (!result || !call.may_fail)
        return result;
    dprintf(STDERR_FILENO, "bonsai: warning: %s\n", error->text);
    return 0;
}

/* The first word of a line of a kernel's table, in which a space is written \040. */
static const char *first_word(char *line)
{
    char *out = line;
    for (const char *in = line; *in && *in != ' '; in++) {
        if (in[0] == '\\' && in[1] && in[2] && in[3]) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return line;
}

/* Read-only first: that leaves a disk clean even if something keeps it mounted. */
static bool release(const char *target)
{
    bool clean = !mount(NULL, target, NULL, MS_REMOUNT | MS_RDONLY, NULL);
    if (text_equal(target, "/") || text_equal(target, "/proc"))
        return clean;
    return !umount2(target, UMOUNT_NOFOLLOW) || clean;
}

static bool release_mount(char *line)
{
    char *space = strchr(line, ' ');
    return space && release(first_word(space + 1));
}

/* Emptying a swap partition would only cost time. */
static bool release_swap(char *line)
{
    return !strstr(line, " file\t") || !swapoff(first_word(line));
}

/* Newest first. Returns whether all went. */
static bool release_listed(const char *path, bool (*release_line)(char *line), char *table)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t length = 0;
    ssize_t got;
    while ((got = read(fd, table + length, TABLE_SIZE - 1 - length)) > 0)
        length += (size_t)got;
    close(fd);
    bool all = got == 0;
    while (length) {
        table[--length] = '\0';
        while (length && table[length - 1] != '\n')
            length--;
        all &= release_line(table + length);
    }
    return all;
}

static bool release_all(void)
{
    char *table = mmap(NULL, TABLE_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table == MAP_FAILED)
        return false;
    /* A swap file keeps its disk writable, and is looked up by a path that unmounting may cut. */
    release_listed("/proc/swaps", release_swap, table);
    return release_listed("/proc/self/mounts", release_mount, table);
}

void mounts_release(void)
{
    for (int round = 0; round < RELEASE_ROUNDS && !release_all(); round++) {
    }
    release("/");
}
