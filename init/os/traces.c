/* The weaker evidence of os/family.h, for a process whose marker is gone. */
#include "base/text.h"
#include "os/family.h"
#include "os/raw.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ENVIRONMENT = 1 << 20
};

static uint64_t marker_in_environment(int folder)
{
    static const char LABEL[] = "\0" FAMILY_MARKER_VARIABLE "=";
    int fd = openat(folder, "environ", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    char text[4096];
    uint64_t marker = 0;
    size_t matched = 1;
    bool is_whole = false;
    for (size_t total = 0; total < MOST_ENVIRONMENT && !is_whole; total += sizeof text) {
        ssize_t length = read(fd, text, sizeof text);
        if (length <= 0)
            break;
        for (ssize_t i = 0; i < length && !is_whole; i++) {
            if (matched < sizeof LABEL - 1)
                matched = text[i] == LABEL[matched] ? matched + 1 : text[i] == '\0';
            else if (text[i] >= '0' && text[i] <= '9')
                marker = 10 * marker + (uint64_t)(text[i] - '0');
            else
                is_whole = true;
        }
    }
    close(fd);
    return marker;
}

static uint64_t pipe_at(int folder, const char *link)
{
    /* Not stat, which would ask whichever file system the descriptor is on. */
    char target[32] = "";
    bool is_pipe = readlinkat(folder, link, target, sizeof target - 1) > 0 &&
                   text_starts_with(target, "pipe:[");
    return is_pipe ? strtoull(target + strlen("pipe:["), NULL, 10) : 0;
}

static struct family_traces read_traces(int folder)
{
    return (struct family_traces){marker_in_environment(folder),
                                  {pipe_at(folder, "fd/1"), pipe_at(folder, "fd/2")}};
}

/* A container's root may not look into another user's process, but may act as that user. */
static struct family_traces read_traces_as(int folder, const struct stat *owner)
{
    int dumpable = prctl(PR_GET_DUMPABLE), parent_death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &parent_death_signal);
    long gid = raw_syscall(SYS_setfsgid, owner->st_gid),
         uid = raw_syscall(SYS_setfsuid, owner->st_uid);
    struct family_traces traces = read_traces(folder);
    raw_syscall(SYS_setfsuid, uid);
    raw_syscall(SYS_setfsgid, gid);
    /* The change has reset both. */
    prctl(PR_SET_DUMPABLE, dumpable == 1);
    prctl(PR_SET_PDEATHSIG, parent_death_signal);
    return traces;
}

struct family_traces family_find_traces(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return (struct family_traces){0};
    struct family_traces traces = read_traces(folder);
    struct stat owner;
    if (!traces.marker && fstat(folder, &owner) == 0 && owner.st_uid != geteuid() && geteuid() == 0)
        traces = read_traces_as(folder, &owner);
    close(folder);
    return traces;
}
