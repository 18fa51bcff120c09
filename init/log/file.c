/* Log files: one sink for each, and rotation. */
#include "place.h"
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct sink *find_sink(struct log *log, const struct stat *status)
{
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++)
        if (sink_is(console_sink(log, id), status))
            return console_sink(log, id);
    LIST_EACH(at, &log->files)
        if (sink_is(CONTAINER_OF(at, struct sink, link), status))
            return CONTAINER_OF(at, struct sink, link);
    return NULL;
}

static struct sink *new_sink(struct log *log, const struct expanded *file, bool regular)
{
    size_t path_size = strlen(file->value) + 1, shown_size = strlen(file->written) + 1;
    struct sink *sink = malloc(sizeof *sink + path_size + shown_size);
    if (!sink)
        return NULL;
    char *texts = (char *)(sink + 1);
    *sink = (struct sink){
        .log = log,
        .method = METHOD_WRITE,
        .queue = regular ? log->file_queue : sparse_map(QUEUE_SIZE),
        .path = memcpy(texts, file->value, path_size),
        .shown = memcpy(texts + path_size, file->written, shown_size),
    };
    if (!sink->queue) {
        free(sink);
        return NULL;
    }
    list_append(&log->files, &sink->link);
    return sink;
}

static int open_at(struct log *log, struct place *place, const struct expanded *file,
                   struct sink **sink)
{
    /* Looked for first, since a socket that is our stdout can be named but not opened. */
    struct stat status;
    if (place->descriptor && fstatat(place->folder, place->name, &status, 0) == 0 &&
        (*sink = find_sink(log, &status)))
        return 0;
    int fd = place_open(place, &status);
    if (fd < 0)
        return fd;
    *sink = find_sink(log, &status);
    if (*sink || !(*sink = new_sink(log, file, S_ISREG(status.st_mode)))) {
        close(fd);
        return *sink ? 0 : -ENOMEM;
    }
    sink_adopt(*sink, fd, &status);
    (*sink)->rotatable = S_ISREG(status.st_mode) && !place->descriptor;
    return 0;
}

int file_open(struct log *log, const struct log_spec *spec, struct sink **sink, struct error *error)
{
    CLEANUP(place_close) struct place place;
    int result = place_find(&place, spec->file.value);
    if (result == 0 && place.console >= 0)
        *sink = console_sink(log, place.console);
    else if (result == 0)
        result = open_at(log, &place, &spec->file, sink);
    if (result < 0)
        error_at(error, spec->origin, "cannot open the log file %s: %s", spec->file.written,
                 place_reason(&place, result));
    return result;
}

void file_free(struct sink *sink)
{
    sink_stop(sink);
    close(sink->watch.fd);
    if (sink->queue != sink->log->file_queue)
        munmap(sink->queue, QUEUE_SIZE);
    list_remove(&sink->log->files, &sink->link);
    free(sink);
}

/* NAME for 0, else NAME.NUMBER. */
static const char *numbered(char name[static NAME_MAX + 12], const char *base, uint32_t number)
{
    snprintf(name, NAME_MAX + 12, number ? "%s.%u" : "%s", base, number);
    return name;
}

/* Renaming follows no link, so whatever was planted at these names is only moved or replaced. */
static int shift_names(const struct place *place, uint32_t keep)
{
    char from[NAME_MAX + 12], to[NAME_MAX + 12];
    struct stat status;
    uint32_t gap = 1;
    while (gap < keep && fstatat(place->folder, numbered(to, place->name, gap), &status,
                                 AT_SYMLINK_NOFOLLOW) == 0)
        gap++;
    for (; gap > 0; gap--)
        if (renameat(place->folder, numbered(from, place->name, gap - 1), place->folder,
                     numbered(to, place->name, gap)) < 0)
            return -errno;
    return 0;
}

/* Moves on to whatever file the path names, after rotating if `keep` is not 0. */
static int replace_file(struct sink *sink, struct place *place, uint32_t keep)
{
    int result = place_find(place, sink->path);
    if (result < 0 || place->console >= 0)
        return result < 0 ? result : -ESPIPE;
    /* If another program has moved our file away, the one at its name is not ours to rotate. */
    struct stat status;
    if (keep && fstatat(place->folder, place->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        sink_is(sink, &status))
        result = shift_names(place, keep);
    int fd = result < 0 ? result : place_open(place, &status);
    if (fd < 0)
        return fd;
    if (!S_ISREG(status.st_mode)) {
        close(fd);
        place->refusal = "it is no longer a regular file";
        return -ESPIPE;
    }
    close(sink->watch.fd);
    sink_adopt(sink, fd, &status);
    return 0;
}

void file_reopen(struct sink *sink)
{
    if (!sink->rotatable)
        return;
    CLEANUP(place_close) struct place place;
    int result = replace_file(sink, &place, 0);
    if (result < 0)
        log_message(sink->log, "cannot reopen %s: %s; still writing to the old file", sink->shown,
                    place_reason(&place, result));
}

static void rotate(struct sink *sink, uint32_t keep)
{
    CLEANUP(place_close) struct place place = {.folder = -1};
    int result;
    if (keep)
        result = replace_file(sink, &place, keep);
    else
        result = ftruncate(sink->watch.fd, 0) < 0 ? -errno : 0;
    if (result < 0 && !sink->complained_of_rotation)
        log_message(sink->log, "cannot rotate %s: %s; still writing to the old file", sink->shown,
                    place_reason(&place, result));
    sink->complained_of_rotation = result < 0;
    /* After a failure, that makes the next try come one file's worth later. */
    if (result < 0 || !keep)
        sink->size = 0;
}

/* How many bytes of whole lines fit in the file. An empty one takes a line however long. */
static size_t fitting(const struct sink *sink, uint64_t max_size)
{
    const char *bytes = sink->queue + sink->start;
    size_t length = sink_queued(sink);
    uint64_t room = max_size > sink->size ? max_size - sink->size : 0;
    if (length <= room)
        return length;
    const char *newline = memrchr(bytes, '\n', room);
    if (newline)
        return (size_t)(newline - bytes) + 1;
    return sink->size ? 0 : MIN(line_length(bytes, length) + 1, length);
}

size_t file_make_room(struct sink *sink, const struct lane *lane)
{
    if (!lane->max_size)
        return sink_queued(sink);
    /* Another program may have truncated it. */
    struct stat status;
    if (!fitting(sink, lane->max_size) && fstat(sink->watch.fd, &status) == 0)
        sink->size = (uint64_t)status.st_size;
    if (!fitting(sink, lane->max_size))
        rotate(sink, lane->keep);
    size_t length = fitting(sink, lane->max_size);
    return length ? length : sink_queued(sink);
}
