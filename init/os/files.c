#include "os/files.h"

#include "base/text.h"
#include "os/raw.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static int read_all(int fd, size_t limit, uint64_t patience, struct buffer *out)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    bool is_pipe = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    if (is_pipe && !patience)
        return -ESPIPE;
    if ((uint64_t)status.st_size > limit)
        return -EFBIG;
    for (size_t start = out->length, expected = (size_t)status.st_size + 1;; expected = 4096) {
        struct pollfd readable = {.fd = fd, .events = POLLIN};
        if (!S_ISREG(status.st_mode) && poll(&readable, 1, (int)(patience / MILLISECOND)) == 0)
            return -ETIMEDOUT;
        if (out->capacity - out->length < 2 && !buffer_reserve(out, expected))
            return -ENOMEM;
        ssize_t length = read(fd, out->data + out->length, out->capacity - out->length - 1);
        if (length <= 0)
            return length < 0 ? -errno : 0;
        out->length += (size_t)length;
        if (out->length - start > limit)
            return -EFBIG;
    }
}

int files_read(const char *path, size_t limit, uint64_t patience, struct buffer *out)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = read_all(fd, limit, patience, out);
    close(fd);
    return result;
}

/* A folder that is not there has no matches. One that cannot be read would lose some silently. */
static int is_fatal_to_glob(const char *path, int error)
{
    (void)path;
    return error != ENOENT && error != ENOTDIR;
}

int files_glob(const char *pattern, struct arena *arena, struct strings *paths)
{
    glob_t found = {0};
    int status = glob(pattern, 0, is_fatal_to_glob, &found);
    int result = status == GLOB_ABORTED ? -EACCES : status == GLOB_NOSPACE ? -ENOMEM : 0;
    size_t count = status ? 0 : found.gl_pathc;
    const char **items = arena_array(arena, count, sizeof *items);
    for (size_t i = 0; items && i < count; i++)
        if (!(items[i] = arena_string(arena, found.gl_pathv[i])))
            result = -ENOMEM;
    globfree(&found);
    *paths = (struct strings){items, (uint32_t)count};
    return items ? result : -ENOMEM;
}

ssize_t files_peek_at(int folder, const char *path, char *text, size_t size)
{
    *text = '\0';
    int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    ssize_t length = read(fd, text, size - 1);
    text[MAX(length, 0)] = '\0';
    length = length < 0 ? -errno : length;
    close(fd);
    return length;
}

ssize_t files_peek(const char *path, char *text, size_t size)
{
    return files_peek_at(AT_FDCWD, path, text, size);
}

int files_write(const char *path, int flags, const char *text, size_t length)
{
    int fd = open(path, flags | O_WRONLY | O_TRUNC | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0644);
    if (fd < 0)
        return -errno;
    int result = write(fd, text, length) < 0 ? -errno : 0;
    close(fd);
    return result;
}

int files_each_number(const char *folder, void (*each)(void *context, int number), void *context)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    struct dirent entries[4] = {0}; /* opendir would allocate */
    long length;
    while ((length = raw_syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0) {
        for (const char *at = (char *)entries; at < (char *)entries + length;) {
            const struct dirent *entry = (const struct dirent *)at;
            int64_t number;
            if (text_to_integer(entry->d_name, 0, INT_MAX, &number))
                each(context, (int)number);
            at += entry->d_reclen;
        }
    }
    close(fd);
    return (int)length;
}
