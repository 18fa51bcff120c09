#include "os/descriptors.h"

#include "os/files.h"
#include "os/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 1 << 20,
    SEARCHED_WITHOUT_PROC = 1024
};

int descriptors_open_null(void)
{
    int fd = open("/dev/null", O_RDWR | O_CLOEXEC), ends[2];
    if (fd >= 0)
        return fd;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    close(ends[1]);
    return ends[0];
}

void descriptors_fill_standard(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && errno == EBADF && descriptors_open_null() == fd)
            fcntl(fd, F_SETFD, 0);
}

struct visitor {
    void (*each)(void *context, int fd);
    void *context;
};

static void visit_if_inherited(void *context, int fd)
{
    const struct visitor *visitor = context;
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
        visitor->each(visitor->context, fd);
}

void descriptors_each_inherited(void (*each)(void *context, int fd), void *context)
{
    struct visitor visitor = {each, context};
    if (files_each_number("/proc/self/fd", visit_if_inherited, &visitor) < 0)
        for (int fd = 0; fd < SEARCHED_WITHOUT_PROC; fd++)
            visit_if_inherited(&visitor, fd);
}

size_t descriptors_raise_limit(struct rlimit *original)
{
    struct rlimit limit;
    *original = (struct rlimit){0};
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return MOST_DESCRIPTORS;
    struct rlimit raised = {MIN(limit.rlim_max, MOST_DESCRIPTORS), limit.rlim_max};
    if (raised.rlim_cur <= limit.rlim_cur || setrlimit(RLIMIT_NOFILE, &raised) < 0)
        return MIN(limit.rlim_cur, MOST_DESCRIPTORS);
    *original = limit;
    return raised.rlim_cur;
}

void descriptors_grow(int any_fd, size_t count)
{
    int high = fcntl(any_fd, F_DUPFD_CLOEXEC, (int)count);
    if (high >= 0)
        close(high);
}

static void note_highest(void *context, int fd)
{
    *(int *)context = MAX(*(int *)context, fd);
}

static void close_between(int first, int end)
{
    if (first >= end || raw_syscall(SYS_close_range, first, end - 1, 0) == 0)
        return;
    int highest = SEARCHED_WITHOUT_PROC;
    files_each_number("/proc/self/fd", note_highest, &highest);
    for (int fd = first; fd < end && fd <= highest; fd++)
        close(fd);
}

void descriptors_keep_only(int first, const int *kept, size_t count)
{
    for (;;) {
        int next = INT_MAX;
        for (size_t i = 0; i < count; i++)
            next = kept[i] >= first ? MIN(next, kept[i]) : next;
        close_between(first, next);
        if (next == INT_MAX)
            return;
        first = next + 1;
    }
}
