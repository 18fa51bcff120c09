/* Passes once the file has been made or changed in this life. The file itself is never touched. */
#include "check.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static int read_version(const struct check *check, const struct probe_spec *probe,
                        struct file_version *version)
{
    char text[PATH_MAX];
    struct buffer path = BUFFER_OVER(text);
    const char *directory = worker_spec(check->worker)->directory.value;
    if (directory && *probe->text.value != '/')
        buffer_format(&path, "%s/", directory);
    buffer_string(&path, probe->text.value);
    *version = (struct file_version){0};
    if (path.failed)
        return -ENAMETOOLONG;
    struct stat status;
    if (stat(buffer_text(&path), &status) < 0)
        return -errno;
    *version = (struct file_version){status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    return 0;
}

void check_note_old_file(struct check *check, const struct probe_spec *probe)
{
    read_version(check, probe, &check->old_file);
}

static void begin(struct daemon *daemon, struct check *check)
{
    struct file_version version;
    int result = read_version(check, check->probe, &version);
    if (result < 0)
        check_fail_with_error(daemon, check, NULL, -result);
    else if (!memcmp(&version, &check->old_file, sizeof version))
        check_fail(daemon, check, "it was there before this start, and has not changed");
    else
        check_pass(daemon, check);
}

/* It is decided at once, so it is never silent. */
const struct check_kind CHECK_FILE = {.begin = begin};
