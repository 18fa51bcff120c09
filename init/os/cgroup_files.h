/* The files of the cgroup file system. Nothing here allocates. */
#pragma once

#include "os/files.h"

/* Each takes a folder's descriptor and a path below it, and may return a negative errno. */
int cgroup_file_write(int folder, const char *path, const char *text);
int cgroup_folder_open(int folder, const char *path);

/* Calls `each` for the processes of that cgroup alone. Returns their number. */
int cgroup_folder_processes(int folder, void (*each)(void *context, int pid), void *context);

/*
 * Opens the v2 cgroup that this process is in, and writes its path to `path`. -ENODEV: cgroup v2 is
 * not mounted. -ESRCH: the mount does not show that cgroup.
 */
int cgroup_folder_own(struct buffer *path);
