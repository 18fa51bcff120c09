#include "locate.h"

#include "base/text.h"
#include "os/files.h"
#include "os/peer.h"
#include "os/rendezvous.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_TABLE_BYTES = 64 << 20
};

static bool owns_folder_of(const char *path, uid_t uid)
{
    char copy[RENDEZVOUS_NAME_SIZE];
    struct stat status;
    snprintf(copy, sizeof copy, "%s", path);
    return stat(dirname(copy), &status) == 0 && status.st_uid == uid;
}

/* Any user can listen on a free name, and would be sent our commands and our environment. */
static bool is_believable(const char *name, const struct peer *peer)
{
    bool is_path = *name != '@';
    if (!peer->pid && !is_path)
        return false;
    return peer->uid == 0 || peer->uid == geteuid() || peer->pid == 1 ||
           (peer->pid && peer_descends_from(getpid(), peer->pid) > 0) ||
           (is_path && (owns_folder_of(name, peer->uid) || peer_is_init(peer->pid)));
}

/* A `pid` other than 0 must be the listener's. */
static int reach(const char *name, pid_t pid, struct error *error)
{
    int fd = rendezvous_connect(name);
    if (fd < 0)
        return error_system(error, -fd, "cannot reach bonsai at %s", name);
    struct peer peer = {0};
    if (peer_of(fd, &peer) == 0 && (!pid || peer.pid == pid) && is_believable(name, &peer))
        return fd;
    close(fd);
    if (!peer.pid && *name == '@')
        return error_set(error, EPERM, "%s belongs to another PID namespace", name);
    return error_set(error, EPERM, "%s belongs to a process of the user %u, which is not trusted",
                     name, peer.uid);
}

struct search {
    uint64_t namespace;
    int fd;
    pid_t pid;
    bool is_busy;
    struct buffer found; /* their names */
    unsigned count;
};

static void consider(struct search *search, const char *name, pid_t pid)
{
    /* A killed bonsai's listener outlasts it for a moment. */
    if (kill(pid, 0) < 0 && errno == ESRCH)
        return;
    struct error error;
    int fd = search->pid == 1 || search->pid == pid ? -EEXIST : reach(name, pid, &error);
    search->is_busy |= fd == -EAGAIN;
    if (fd < 0)
        return;
    if (search->fd >= 0)
        close(search->fd);
    search->fd = fd;
    search->pid = pid;
    buffer_format(&search->found, "%s%s", search->count++ ? ", " : "", name);
}

static void consider_init(struct search *search, uint64_t namespace)
{
    char text[RENDEZVOUS_NAME_SIZE];
    struct buffer name = BUFFER_OVER(text);
    rendezvous_name(&name, namespace, 1);
    consider(search, buffer_text(&name), 1);
}

/* The table lists each connection under its listener's name too, but without this flag. */
#define LISTENING " 00010000 "

static void consider_listed(struct search *search)
{
    CLEANUP(buffer_free) struct buffer table = {0};
    if (files_read("/proc/net/unix", MOST_TABLE_BYTES, 0, &table) < 0 || !*buffer_text(&table))
        return;
    for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
        char *name = strstr(line, " " RENDEZVOUS_PREFIX), *end;
        if (!name++ || !strstr(line, LISTENING))
            continue;
        uint64_t namespace = strtoull(name + strlen(RENDEZVOUS_PREFIX), &end, 10);
        pid_t pid = *end == '/' ? (pid_t)strtol(end + 1, NULL, 10) : 0;
        if (pid > 0 && (namespace == search->namespace || !namespace))
            consider(search, name, pid);
    }
}

/* PID 1 if that is a bonsai, else the only one in our PID namespace. */
static int discover(struct error *error)
{
    char names[512];
    struct search search = {rendezvous_namespace(), -1, .found = BUFFER_OVER(names)};
    consider_init(&search, search.namespace);
    consider_init(&search, 0);
    if (search.pid != 1)
        consider_listed(&search);
    if (search.pid == 1 || (search.count == 1 && !search.is_busy))
        return search.fd;
    if (search.fd >= 0)
        close(search.fd);
    if (search.count > 1)
        return error_set(error, ENOTUNIQ,
                         "several bonsais run here; set " RENDEZVOUS_VARIABLE " to one of: %s",
                         buffer_text(&search.found));
    if (search.is_busy)
        return error_set(error, EAGAIN, "bonsai accepts no connection");
    return error_set(error, ENOENT,
                     "cannot reach bonsai: none that this user can trust runs a tree in this PID "
                     "namespace, and " RENDEZVOUS_VARIABLE " is not set");
}

int locate_bonsai(struct error *error)
{
    const char *name = getenv(RENDEZVOUS_VARIABLE);
    return name && *name ? reach(name, 0, error) : discover(error);
}
