#include "place.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40
};

struct walk {
    char path[PATH_MAX]; /* what is left to walk starts at `rest` */
    char *rest;
    int links;
    bool movable_link; /* one was followed that `mover` could have put there by renaming it */
    uid_t mover;
};

int place_console(const char *path)
{
    static const char *const NAMES[][2] = {
        {"/dev/stdout", "/dev/stderr"},
        {"/dev/fd/1", "/dev/fd/2"},
        {"/proc/self/fd/1", "/proc/self/fd/2"},
    };
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++)
            if (text_equal(path, NAMES[i][id]))
                return id;
    return -1;
}

static bool trusted(const struct place *place, uid_t owner)
{
    return owner == 0 || owner == place->root_owner || owner == geteuid();
}

/* Whether someone else can add names to the folder. */
static bool folder_is_open(const struct place *place)
{
    const struct stat *folder = &place->folder_status;
    return !trusted(place, folder->st_uid) || (folder->st_mode & (S_IWGRP | S_IWOTH));
}

static int refuse(struct place *place, const char *refusal)
{
    place->refusal = refusal;
    return -EPERM;
}

/* Takes a descriptor straight from open. */
static int enter(struct place *place, int folder)
{
    if (folder < 0)
        return -errno;
    place_close(place);
    place->folder = folder;
    return fstat(folder, &place->folder_status) < 0 ? -errno : 0;
}

static int enter_top(struct place *place, const char *top)
{
    return enter(place, open(top, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

static int judge_link(struct place *place, struct walk *walk, const struct stat *link)
{
    if (++walk->links > MOST_LINKS)
        return -ELOOP;
    if (!folder_is_open(place))
        return 0;
    if (!trusted(place, link->st_uid) || link->st_nlink != 1)
        return refuse(place, "another user could have planted a symbolic link on its path");
    const struct stat *folder = &place->folder_status;
    bool pinned = (folder->st_mode & S_ISVTX) && trusted(place, folder->st_uid);
    if (!pinned && !walk->movable_link) {
        walk->movable_link = true;
        walk->mover = folder->st_uid;
    }
    return 0;
}

/* Puts the link's target in front of what is left to walk. */
static int follow(struct place *place, struct walk *walk, int link)
{
    size_t left = strlen(walk->rest) + 1, room = sizeof walk->path - left;
    char *rest = memmove(walk->path + room, walk->rest, left);
    ssize_t length = readlinkat(link, "", walk->path, room);
    if (length < 0)
        return -errno;
    if ((size_t)length == room)
        return -ENAMETOOLONG;
    memmove(walk->path + length, rest, left);
    walk->rest = walk->path;
    return walk->path[0] == '/' ? enter_top(place, "/") : 0;
}

static bool in_proc(const struct place *place)
{
    struct statfs system;
    return fstatfs(place->folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static int next_name(struct place *place, struct walk *walk)
{
    walk->rest += strspn(walk->rest, "/");
    size_t length = strcspn(walk->rest, "/");
    if (length == 0 || length > NAME_MAX)
        return length ? -ENAMETOOLONG : -EISDIR;
    memcpy(place->name, walk->rest, length);
    place->name[length] = '\0';
    walk->rest += length;
    return 0;
}

/* Walks one name. Returns 1 when the place is found. */
static int step(struct place *place, struct walk *walk)
{
    int result = next_name(place, walk);
    if (result < 0)
        return result;
    bool last = !*walk->rest;
    int fd = openat(place->folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return last && errno == ENOENT ? 1 : -errno;
    struct stat status;
    if (fstat(fd, &status) < 0) {
        result = -errno;
    } else if (S_ISLNK(status.st_mode)) {
        result = judge_link(place, walk, &status);
        place->descriptor = last && in_proc(place);
        if (result == 0)
            result = place->descriptor ? 1 : follow(place, walk, fd);
    } else if (last) {
        result = 1;
    } else {
        return enter(place, fd); /* if it is no folder, the next step says so */
    }
    close(fd);
    return result;
}

int place_find(struct place *place, const char *path)
{
    *place = (struct place){.console = -1, .folder = -1};
    struct walk walk = {.rest = walk.path};
    if (!memccpy(walk.path, path, '\0', sizeof walk.path))
        return -ENAMETOOLONG;
    int result = enter_top(place, "/");
    place->root_owner = place->folder_status.st_uid;
    if (result == 0 && path[0] != '/')
        result = enter_top(place, ".");
    bool discards = false;
    while (result == 0) {
        if (walk.rest == walk.path) {
            place->console = place_console(walk.path);
            if (place->console >= 0)
                return 0;
            discards = text_equal(walk.path, "/dev/null");
        }
        result = step(place, &walk);
    }
    if (result < 0)
        return result;
    /* Renaming one of root's links must gain its mover nothing: it has to end on their ground. */
    if (walk.movable_link && !discards &&
        !(folder_is_open(place) && place->folder_status.st_uid == walk.mover))
        return refuse(place, "another user could have moved a symbolic link onto its path");
    return 0;
}

void place_close(struct place *place)
{
    if (place->folder >= 0)
        close(place->folder);
    place->folder = -1;
}

static int judge_file(struct place *place, const struct stat *file)
{
    if (S_ISDIR(file->st_mode))
        return -EISDIR;
    if (!folder_is_open(place))
        return 0;
    if (file->st_nlink != 1)
        return refuse(place, "it is a hard link that another user could have planted");
    if (!S_ISREG(file->st_mode) && !trusted(place, file->st_uid))
        return refuse(place, "it is not a regular file, and another user could have planted it");
    return 0;
}

/* Judges by the name again: a hard link that is removed once it is open would count as one. */
static int judge_opened(struct place *place, int fd, int lookup, struct stat *status)
{
    struct stat named;
    if (fstat(fd, status) < 0 || fstatat(place->folder, place->name, &named, lookup) < 0)
        return -errno;
    if (named.st_dev != status->st_dev || named.st_ino != status->st_ino)
        return refuse(place, "it was replaced while it was being opened");
    return judge_file(place, &named);
}

int place_open(struct place *place, struct stat *status)
{
    int lookup = place->descriptor ? 0 : AT_SYMLINK_NOFOLLOW;
    int flags = O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    flags |= place->descriptor ? 0 : O_CREAT | O_NOFOLLOW;
    /* Judged before as well, because merely opening a device or a FIFO has effects. */
    bool exists = fstatat(place->folder, place->name, status, lookup) == 0;
    int result = exists ? judge_file(place, status) : 0;
    if (result < 0)
        return result;
    /* Holding both ends of a named FIFO lets its reader come later, or go and come back. */
    flags |= exists && S_ISFIFO(status->st_mode) && !place->descriptor ? O_RDWR : O_WRONLY;
    int fd = openat(place->folder, place->name, flags, 0644);
    if (fd < 0)
        return -errno;
    result = judge_opened(place, fd, lookup, status);
    if (result == 0)
        return fd;
    close(fd);
    return result;
}

const char *place_reason(const struct place *place, int result)
{
    return place->refusal ? place->refusal : strerror(-result);
}
