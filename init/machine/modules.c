/* Loads kernel modules as modprobe does, from the lists that depmod leaves in /lib/modules. */
#include "parts.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    KERNEL_DECOMPRESSES = 4 /* MODULE_INIT_COMPRESSED_FILE, which older headers lack */
};

struct request {
    char folder[128];
    char name[PATH_MAX];
    const char *parameters;
    struct origin origin;
    struct error *error;
};

static int insert(const struct request *request, const char *file, const char *parameters)
{
    char text[PATH_MAX];
    struct buffer path = BUFFER_OVER(text);
    buffer_format(&path, "%s%s", *file == '/' ? "" : request->folder, file);
    int fd = open(buffer_text(&path), O_RDONLY | O_CLOEXEC);
    int code = errno;
    const char *hint = "";
    if (fd >= 0) {
        int flags = text_ends_with(file, ".ko") ? 0 : KERNEL_DECOMPRESSES;
        code = syscall(SYS_finit_module, fd, parameters, flags) ? errno : 0;
        close(fd);
        if (code == ENOENT)
            hint = " (it needs a module that is not loaded)";
        else if (flags && (code == EINVAL || code == EOPNOTSUPP))
            hint = " (can this kernel decompress it?)";
    }
    if (!code || code == EEXIST)
        return 0;
    return error_at(request->error, request->origin, "cannot load module %s: %s%s",
                    buffer_text(&path), strerror(code), hint);
}

/* Whether the line starts with a path to NAME.ko. A dash and an underscore are the same. */
static bool line_is_about(const char *line, const char *name)
{
    const char *at = line + strcspn(line, ":\n");
    while (at > line && at[-1] != '/')
        at--;
    for (; *name; name++, at++)
        if (*at != *name && !(*at && strchr("-_", *at) && strchr("-_", *name)))
            return false;
    return text_starts_with(at, ".ko");
}

/* The module's line in one of the lists, for the caller to free; NULL if there is none. */
static char *find_line(const struct request *request, const char *list)
{
    char path[sizeof request->folder + 32];
    snprintf(path, sizeof path, "%s%s", request->folder, list);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *line = NULL;
    size_t size = 0;
    bool found = false;
    while (!found && getline(&line, &size, file) > 0)
        found = line_is_about(line, request->name);
    fclose(file);
    if (found)
        return line;
    free(line);
    return NULL;
}

/* "MODULE: NEEDED NEEDED...", in which each needs only those that follow it. */
static int insert_line(const struct request *request, char *line)
{
    line[strcspn(line, "\r\n")] = '\0';
    for (char *space; (space = strrchr(line, ' ')); *space = '\0')
        if (space[1] && insert(request, space + 1, ""))
            return -EINVAL;
    line[strcspn(line, ":")] = '\0';
    return insert(request, line, request->parameters);
}

static bool is_in_kernel(const struct request *request)
{
    char *line = find_line(request, "modules.builtin");
    bool listed = line != NULL;
    free(line);
    char text[PATH_MAX];
    struct buffer path = BUFFER_OVER(text);
    buffer_string(&path, "/sys/module/");
    for (const char *at = request->name; *at; at++)
        buffer_char(&path, *at == '-' ? '_' : *at);
    return listed || (*request->name && !access(buffer_text(&path), F_OK));
}

int module_load(const char *module, struct origin origin, struct error *error)
{
    int length = (int)strcspn(module, " \t");
    struct request request = {.parameters = module + length, .origin = origin, .error = error};
    snprintf(request.name, sizeof request.name, "%.*s", length, module);
    if (*module == '/')
        return insert(&request, request.name, request.parameters);
    struct utsname system = {0};
    uname(&system);
    snprintf(request.folder, sizeof request.folder, "/lib/modules/%s/", system.release);
    char *line = find_line(&request, "modules.dep");
    if (line) {
        int result = insert_line(&request, line);
        free(line);
        return result;
    }
    if (is_in_kernel(&request))
        return 0;
    return error_at(error, origin, "module %s is neither built in nor listed in %smodules.dep",
                    request.name, request.folder);
}
