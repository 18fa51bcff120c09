/*
 * Finds and opens a log file without letting a less privileged user choose where the bytes go. The
 * path is walked a name at a time, on descriptors, so nothing can be swapped after it was judged.
 * Nothing here allocates.
 */
#pragma once

#include "log/log.h"

#include <limits.h>
#include <sys/stat.h>

/* Where a path leads: to bonsai's own stdout or stderr, or to a name in a folder. */
struct place {
    int console; /* a stream_id, or -1 */
    int folder;
    struct stat folder_status;
    char name[NAME_MAX + 1];
    bool descriptor;     /* the name is one of /proc's links to an open file */
    uid_t root_owner;    /* who owns "/": root, as a user namespace shows it */
    const char *refusal; /* why a call failed, where the errno would not say */
};

/* The stream that a name such as /dev/stdout stands for, or -1. */
int place_console(const char *path);

/* Call place_close afterwards, whatever the result. */
int place_find(struct place *place, const char *path);
void place_close(struct place *place);

/* Opens the file for appending, creating it if need be, and returns a non-blocking descriptor. */
int place_open(struct place *place, struct stat *status);

/* The words for a failure of place_find or place_open. */
const char *place_reason(const struct place *place, int result);
