#include "os/peer.h"

#include "os/files.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SELF = 0,
    STATUS_SIZE = 8192,
    MOST_ANCESTORS = 256,
};

int peer_of(int socket, struct peer *peer)
{
    struct ucred credentials;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials,
                   &(socklen_t){sizeof credentials}) < 0)
        return -errno;
    *peer = (struct peer){credentials.pid, credentials.uid, credentials.gid};
    return 0;
}

int peer_identity(int socket, const struct peer *peer, struct arena *arena,
                  struct identity *identity)
{
    socklen_t size = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) < 0 && errno != ERANGE)
        return -errno;
    gid_t *groups = arena_allocate(arena, size + sizeof *groups);
    if (!groups)
        return -ENOMEM;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return -errno;
    *identity = (struct identity){
        .uid = peer->uid, .gid = peer->gid, .groups = groups, .group_count = size / sizeof *groups};
    return 0;
}

struct path {
    char text[48];
};

static struct path path_of(pid_t pid, const char *file)
{
    struct path path;
    if (pid == SELF)
        snprintf(path.text, sizeof path.text, "/proc/self/%s", file);
    else
        snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, file);
    return path;
}

static bool read_file(pid_t pid, const char *file, char *text, size_t size)
{
    struct path path = path_of(pid, file);
    return files_peek(path.text, text, size) >= 0;
}

/* The last number on a line of a status file, or -1. `field` starts with a newline. */
static long field_of(const char *status, const char *field)
{
    const char *line = strstr(status, field), *end = line ? strchr(line + 1, '\n') : NULL;
    const char *tab = end ? memrchr(line, '\t', (size_t)(end - line)) : NULL;
    return tab ? strtol(tab, NULL, 10) : -1;
}

/* A /proc that shows another PID namespace would describe strangers. */
static bool read_own_status(char status[STATUS_SIZE])
{
    return read_file(SELF, "status", status, STATUS_SIZE) && field_of(status, "\nPid:") == getpid();
}

static bool read_capabilities(pid_t pid, uint64_t *permitted)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, pid};
    struct __user_cap_data_struct data[2] = {0};
    bool found = syscall(SYS_capget, &header, data) == 0;
    *permitted = (uint64_t)data[1].permitted << 32 | data[0].permitted;
    return found;
}

/* Anyone can have every capability in a user namespace of its own making. */
static bool is_in_lower_namespace(pid_t pid)
{
    struct path own_path = path_of(SELF, "ns/user"), its_path = path_of(pid, "ns/user");
    struct stat own, its;
    if (stat(own_path.text, &own) < 0)
        return false;
    if (stat(its_path.text, &its) == 0)
        return its.st_ino != own.st_ino;
    /* We may not look, as at a process above us. Only the topmost namespace maps every user. */
    char own_map[256], its_map[256];
    return !read_file(SELF, "uid_map", own_map, sizeof own_map) ||
           !read_file(pid, "uid_map", its_map, sizeof its_map) ||
           (strcmp(own_map, its_map) != 0 && !strstr(its_map, " 4294967295\n"));
}

enum peer_standing peer_standing(pid_t pid)
{
    uint64_t own, its;
    if (!read_capabilities(SELF, &own) || !read_capabilities(pid, &its) || own & ~its)
        return PEER_LESSER;
    char status[STATUS_SIZE];
    if (!read_own_status(status))
        return PEER_UNSURE;
    long own_mode = field_of(status, "\nSeccomp:");
    long own_filters = field_of(status, "\nSeccomp_filters:");
    long own_pledge = field_of(status, "\nNoNewPrivs:");
    if (!read_file(pid, "status", status, sizeof status))
        return PEER_UNSURE;
    long mode = field_of(status, "\nSeccomp:"), filters = field_of(status, "\nSeccomp_filters:");
    bool cut_short = (mode < 0 && own_mode >= 0) || (filters < 0 && own_filters >= 0);
    if (cut_short || mode > own_mode || filters > own_filters ||
        field_of(status, "\nNoNewPrivs:") > own_pledge || (own && is_in_lower_namespace(pid)))
        return PEER_LESSER;
    /* Before Linux 5.9 filters are not counted. */
    return mode > 0 && filters < 0 ? PEER_UNSURE : PEER_EQUAL;
}

int peer_descends_from(pid_t pid, pid_t ancestor)
{
    char status[STATUS_SIZE];
    if (!read_own_status(status))
        return -ENOENT;
    for (int i = 0; i < MOST_ANCESTORS; i++) {
        if (pid <= 0 || pid == ancestor)
            return pid == ancestor;
        if (!read_file(pid, "status", status, sizeof status))
            return -ESRCH;
        pid = (pid_t)field_of(status, "\nPPid:");
    }
    return -ELOOP;
}

bool peer_is_init(pid_t pid)
{
    char status[STATUS_SIZE];
    return pid == 1 ||
           (pid > 0 && read_own_status(status) && read_file(pid, "status", status, sizeof status) &&
            field_of(status, "\nNSpid:") == 1);
}
