/* Finding a program. A child in flight does that too, so the rules of os/raw.h apply. */
#include "lane.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

IN_CHILD bool program_next_candidate(const char **path, const char *program, char *out, size_t size)
{
    while (*path) {
        const char *from = *path;
        size_t length = 0;
        for (; *from && *from != ':'; from++)
            out[MIN(length, size - 1)] = *from, length++;
        *path = *from ? from + 1 : NULL;
        if (length)
            out[MIN(length, size - 1)] = '/', length++;
        for (from = program; length < size; from++)
            if (!(out[length++] = *from))
                return true;
    }
    return false;
}

IN_CHILD bool program_is_path(const char *program)
{
    /* Volatile here and below, so that the compiler makes no library call of a loop. */
    for (const volatile char *at = program; *at; at++)
        if (*at == '/')
            return true;
    return false;
}

IN_CHILD static int check_file(int directory, const char *file)
{
    struct stat status;
    status.st_mode = 0;
    long error = raw_syscall(SYS_newfstatat, directory, file, &status, 0);
    if (error < 0)
        return (int)error;
    return S_ISREG(status.st_mode) && status.st_mode & 0111 ? 0 : -EACCES;
}

IN_CHILD __attribute__((noinline)) int program_check(int directory, const char *program,
                                                     const char *path)
{
    if (program_is_path(program) || !*program)
        return check_file(directory, program);
    char file[PATH_MAX];
    int worst = -ENOENT;
    for (path = path ? path : DEFAULT_PATH;
         program_next_candidate(&path, program, file, sizeof file);) {
        int result = check_file(directory, file);
        if (result == 0)
            return 0;
        worst = result == -EACCES ? result : worst;
    }
    return worst;
}

/* What follows the prefix, or NULL. */
IN_CHILD static const char *after(const char *text, const volatile char *prefix)
{
    for (; text && *prefix; prefix++)
        text = *text == *prefix ? text + 1 : NULL;
    return text;
}

IN_CHILD static bool is_plain(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '-' && letter <= '9') || letter == '_';
}

IN_CHILD int program_check_behind_shell(int directory, const char *const *argv, const char *path)
{
    const char *rest =
        after(argv[0], "/bin/sh") && after(argv[1], "-c") ? after(argv[2], "exec ") : NULL;
    if (!rest || *rest == '-')
        return 0;
    char program[256];
    size_t length = 0;
    for (; is_plain(rest[length]) && length < sizeof program - 1; length++)
        program[length] = rest[length];
    program[length] = '\0';
    return length && (!rest[length] || rest[length] == ' ')
               ? program_check(directory, program, path)
               : 0;
}

int spawn_check_program(const char *const *argv, const char *path, const char *directory)
{
    /* A folder that is not there yet matters only to a relative name, which then fails. */
    int folder = directory ? open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC) : AT_FDCWD;
    int result = program_check(folder, argv[0], path);
    if (result == 0)
        result = program_check_behind_shell(folder, argv, path);
    if (folder >= 0)
        close(folder);
    return result;
}
