#include "os/family.h"

#include "os/files.h"
#include "os/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Deeper processes are reached later, as orphans. */
enum {
    DEEPEST = 32
};

#define MARKER_TAG (UINT64_C(1) << 62)

bool family_is_visible(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 &&
           strtol(self, NULL, 10) == getpid() && access("/proc/thread-self/children", R_OK) == 0;
}

struct listing {
    pid_t parent;
    family_visit *visit;
    void *context;
    int result;
};

static void list_children_of_thread(void *context, int thread)
{
    struct listing *listing = context;
    char text[4096]; /* the kernel walks the list from its start for each read */
    snprintf(text, sizeof text, "/proc/%d/task/%d/children", listing->parent, thread);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        listing->result = -errno;
        return;
    }
    pid_t pid = 0;
    for (ssize_t length; (length = read(fd, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < length; i++) {
            if (text[i] != ' ') {
                pid = 10 * pid + text[i] - '0';
                continue;
            }
            listing->visit(listing->context, pid);
            pid = 0;
        }
    }
    close(fd);
}

int family_each_child(pid_t parent, family_visit *visit, void *context)
{
    struct listing listing = {parent, visit, context, 0};
    if (parent == getpid()) {
        list_children_of_thread(&listing, parent);
        return listing.result;
    }
    char threads[32];
    snprintf(threads, sizeof threads, "/proc/%d/task", parent);
    return files_each_number(threads, list_children_of_thread, &listing);
}

size_t family_listed_length(pid_t pid)
{
    size_t length = strlen("0 ");
    while (pid /= 10)
        length++;
    return length;
}

bool family_may_have_orphans(size_t known)
{
    int fd = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return true;
    char more;
    bool has_more = pread(fd, &more, 1, (off_t)known) != 0;
    close(fd);
    return has_more;
}

/* The number after a label in one of a process's files, or 0. */
static uint64_t read_field(pid_t pid, const char *file, const char *label)
{
    char path[40], text[1536];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    const char *found = files_peek(path, text, sizeof text) > 0 ? strstr(text, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

uint64_t family_marker(pid_t pid)
{
    uint64_t limit = read_field(pid, "limits", "\nMax file locks");
    return limit & MARKER_TAG ? limit : 0;
}

uint64_t family_make_marker(uint32_t nonce, uint32_t serial)
{
    return MARKER_TAG | (uint64_t)(nonce >> 2) << 32 | serial;
}

int family_signal(pid_t pid, int signal_number)
{
    if (kill(pid, signal_number) < 0)
        return -errno;
    if (signal_number != SIGKILL && signal_number != SIGSTOP)
        kill(pid, SIGCONT);
    return 0;
}

static bool exists(pid_t pid)
{
    return kill(pid, 0) == 0 || errno != ESRCH;
}

bool family_group_survives(pid_t leader)
{
    return exists(-leader) && kill(leader, 0) < 0 && errno == ESRCH;
}

struct descent {
    pid_t parent;
    int depth;
    int signal_number;
    family_filter *filter;
    void *context;
};

static void descend(void *context, pid_t pid)
{
    const struct descent *above = context;
    /* The pidfd pins the process, and the look at its parent then shows that it is the same one. */
    int pidfd = (int)raw_syscall(SYS_pidfd_open, pid, 0);
    if (above->depth == 0 || read_field(pid, "status", "\nPPid:") == (uint64_t)above->parent) {
        struct descent below = *above;
        below.parent = pid;
        if (++below.depth < DEEPEST)
            family_each_child(pid, descend, &below);
        if (!above->filter || above->filter(above->context, pid)) {
            long sent = raw_syscall(SYS_pidfd_send_signal, pidfd, above->signal_number);
            if (sent == 0)
                raw_syscall(SYS_pidfd_send_signal, pidfd, SIGCONT);
            else if (sent != -ESRCH && pidfd != -ESRCH)
                family_signal(pid, above->signal_number);
        }
    }
    if (pidfd >= 0)
        close(pidfd);
}

void family_signal_tree(pid_t child, int signal_number, family_filter *filter, void *context)
{
    descend(&(struct descent){0, 0, signal_number, filter, context}, child);
}

int family_open_counter(void)
{
    return open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
}

pid_t family_last_pid(int counter)
{
    char text[16] = "";
    return pread(counter, text, sizeof text - 1, 0) > 0 ? (pid_t)strtol(text, NULL, 10) : -1;
}
