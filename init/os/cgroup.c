/*
 * A cgroup that hands out controllers may hold no process itself, hence:
 *
 *     BASE/                 where bonsai started
 *         bonsai/           or bonsai.2 and so on, beside another bonsai
 *             init/         bonsai
 *             worker-NAME/  the prefix keeps any name clear of the control files
 */
#include "os/cgroup.h"

#include "cgroup_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SUBTREE_CONTROL "cgroup.subtree_control"

enum {
    MOST_NEIGHBOURS = 1000,
    DEEPEST = 32,
    CPU_PERIOD_US = 100000,
    SHORTEST_QUOTA_US = 1000,
    MOST_CPUS = 1 << 20,
    MOST_PIDS = 1 << 22,
    LEAF_PATH_SIZE = NAME_MAX + 64
};

enum controller {
    MEMORY,
    CPU,
    PIDS,
    CONTROLLERS
};

static const char *const CONTROLLER_NAMES[] = {[MEMORY] = "memory", [CPU] = "cpu", [PIDS] = "pids"};

struct cgroups {
    int base, tree;
    char tree_name[24];
    int refusal[CONTROLLERS]; /* a negative errno, if the controller is not available */
    bool added[CONTROLLERS];  /* to the base, by bonsai */
};

static int switch_controller(int folder, char sign, enum controller controller)
{
    char text[16];
    snprintf(text, sizeof text, "%c%s", sign, CONTROLLER_NAMES[controller]);
    return cgroup_file_write(folder, SUBTREE_CONTROL, text);
}

static bool has_controller(int folder, enum controller controller)
{
    char text[256], *rest;
    files_peek_at(folder, SUBTREE_CONTROL, text, sizeof text);
    for (char *word = strtok_r(text, " \n", &rest); word; word = strtok_r(NULL, " \n", &rest))
        if (!strcmp(word, CONTROLLER_NAMES[controller]))
            return true;
    return false;
}

/* The cpu controller makes `nice` count only within a worker, so it waits to be needed. */
static void enable_controllers(struct cgroups *cgroups)
{
    for (enum controller each = 0; each < CONTROLLERS; each++) {
        bool present = has_controller(cgroups->base, each);
        int result = present ? 0 : switch_controller(cgroups->base, '+', each);
        cgroups->added[each] = !present && !result;
        if (!result && each != CPU)
            result = switch_controller(cgroups->tree, '+', each);
        cgroups->refusal[each] = result;
    }
}

static int make_tree(struct cgroups *cgroups)
{
    for (int number = 1; number <= MOST_NEIGHBOURS; number++) {
        char *name = cgroups->tree_name;
        snprintf(name, sizeof cgroups->tree_name, number == 1 ? "bonsai" : "bonsai.%d", number);
        if (!mkdirat(cgroups->base, name, 0755))
            return cgroups->tree = cgroup_folder_open(cgroups->base, name);
        if (errno != EEXIST)
            break;
    }
    *cgroups->tree_name = '\0';
    return -errno;
}

static int move_in(struct cgroups *cgroups)
{
    int result = make_tree(cgroups);
    if (result < 0)
        return result;
    if (mkdirat(cgroups->tree, "init", 0755))
        return -errno;
    return cgroup_file_write(cgroups->tree, "init/cgroup.procs", "0");
}

static int explain(int result, const char *path, struct error *error)
{
    const char *start = "cgroups are not available";
    if (result == -ENODEV)
        return error_set(error, ENODEV, "%s: cgroup v2 is not mounted at /sys/fs/cgroup", start);
    if (result == -ESRCH)
        return error_set(error, ESRCH, "%s: /proc/self/cgroup does not lead to bonsai under %s",
                         start, path);
    if (result == -EROFS)
        return error_set(error, EROFS, "%s: %s is mounted read-only", start, path);
    if (result == -EACCES || result == -EPERM)
        return error_set(error, -result, "%s: %s is not delegated to this user", start, path);
    return error_system(error, -result, "%s: %s", start, path);
}

int cgroups_open(struct cgroups **cgroups, struct error *error)
{
    struct cgroups *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    char text[PATH_MAX];
    struct buffer path = BUFFER_OVER(text);
    opened->tree = -1;
    opened->base = cgroup_folder_own(&path);
    int result = opened->base < 0 ? opened->base : move_in(opened);
    if (result) {
        cgroups_close(opened);
        return explain(result, buffer_text(&path), error);
    }
    enable_controllers(opened);
    *cgroups = opened;
    return 0;
}

int cgroups_check(const struct cgroups *cgroups, const struct resources_spec *resources,
                  struct error *error)
{
    const bool wanted[] = {[MEMORY] = resources->memory != 0,
                           [CPU] = resources->cpu > 0,
                           [PIDS] = resources->pids != 0};
    for (enum controller each = 0; each < CONTROLLERS; each++) {
        int code = -cgroups->refusal[each];
        if (!wanted[each] || !code)
            continue;
        const char *reason = code == EBUSY    ? "other processes share bonsai's cgroup"
                             : code == ENOENT ? "it is not delegated to bonsai's cgroup"
                                              : strerror(code);
        return error_set(error, code, "'resources' needs the %s controller, but %s",
                         CONTROLLER_NAMES[each], reason);
    }
    return 0;
}

/* What to do at each cgroup of a subtree, deepest first. */
struct walk {
    void (*each)(void *context, int pid);
    void *context;
    bool removes;
    int processes, error;
};

static void walk_from(struct walk *walk, int parent, const char *name, int depth);

/* Takes a count of processes, or a negative errno. A cgroup that is not there holds none. */
static void tally(struct walk *walk, int result)
{
    if (result >= 0)
        walk->processes += result;
    else if (result != -ENOENT)
        walk->error = result;
}

static void walk_children(struct walk *walk, int folder, int depth)
{
    _Alignas(struct dirent) char records[1024]; /* opendir would allocate */
    long length;
    while ((length = syscall(SYS_getdents64, folder, records, sizeof records)) > 0) {
        for (long at = 0; at < length;) {
            const struct dirent *entry = (const void *)(records + at);
            at += entry->d_reclen;
            if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
                strcmp(entry->d_name, "..") != 0)
                walk_from(walk, folder, entry->d_name, depth + 1);
        }
    }
    tally(walk, length < 0 ? -errno : 0);
}

static void walk_from(struct walk *walk, int parent, const char *name, int depth)
{
    int folder = cgroup_folder_open(parent, name);
    if (folder < 0) {
        tally(walk, folder);
        return;
    }
    struct stat status;
    if (depth < DEEPEST && (fstat(folder, &status) < 0 || status.st_nlink > 2))
        walk_children(walk, folder, depth);
    if (walk->removes)
        unlinkat(parent, name, AT_REMOVEDIR);
    else
        tally(walk, cgroup_folder_processes(folder, walk->each, walk->context));
    close(folder);
}

/* Only the kernel's root cgroup takes bonsai back while it still hands out controllers. */
static void move_out(const struct cgroups *cgroups)
{
    if (cgroup_file_write(cgroups->base, "cgroup.procs", "0") != -EBUSY)
        return;
    for (enum controller each = 0; each < CONTROLLERS; each++) {
        switch_controller(cgroups->tree, '-', each);
        if (cgroups->added[each])
            switch_controller(cgroups->base, '-', each);
    }
    cgroup_file_write(cgroups->base, "cgroup.procs", "0");
}

void cgroups_close(struct cgroups *cgroups)
{
    if (!cgroups)
        return;
    if (cgroups->tree >= 0) {
        move_out(cgroups);
        close(cgroups->tree);
    }
    if (*cgroups->tree_name)
        walk_from(&(struct walk){.removes = true}, cgroups->base, cgroups->tree_name, 0);
    if (cgroups->base >= 0)
        close(cgroups->base);
    free(cgroups);
}

struct leaf_path {
    char text[LEAF_PATH_SIZE];
};

/* A name that had to be cut is still too long for the kernel, and so never means another leaf. */
static const char *leaf_path(struct leaf_path *path, const char *name, const char *file)
{
    snprintf(path->text, sizeof path->text, "worker-%s/%s", name, file);
    return path->text;
}

static int leaf_write(const struct cgroups *cgroups, const char *name, const char *file,
                      const char *text)
{
    struct leaf_path path;
    return cgroup_file_write(cgroups->tree, leaf_path(&path, name, file), text);
}

/* A limit of 0 lifts the one that an earlier configuration may have set. */
static int set_limit(const struct cgroups *cgroups, const char *name, const char *file,
                     uint64_t limit)
{
    char text[24];
    snprintf(text, sizeof text, "%llu", (unsigned long long)limit);
    int result = leaf_write(cgroups, name, file, limit ? text : "max");
    return !limit && result == -ENOENT ? 0 : result;
}

static int set_limits(const struct cgroups *cgroups, const char *name,
                      const struct resources_spec *resources)
{
    uint64_t quota = 0;
    if (resources->cpu > 0) {
        quota = (uint64_t)(MIN(resources->cpu, MOST_CPUS) * CPU_PERIOD_US + 0.5);
        quota = MAX(quota, SHORTEST_QUOTA_US);
        if (!has_controller(cgroups->tree, CPU))
            switch_controller(cgroups->tree, '+', CPU);
    }
    /* Otherwise a worker at its limit goes on growing in swap. No such file means no swap. */
    int result = leaf_write(cgroups, name, "memory.swap.max", resources->memory ? "0" : "max");
    if (!result || result == -ENOENT)
        result = set_limit(cgroups, name, "memory.max", resources->memory);
    if (!result)
        result = set_limit(cgroups, name, "cpu.max", quota);
    if (!result)
        result = set_limit(cgroups, name, "pids.max", MIN(resources->pids, (uint32_t)MOST_PIDS));
    return result;
}

int cgroup_prepare(const struct cgroups *cgroups, const char *name,
                   const struct resources_spec *resources)
{
    if (strchr(name, '/'))
        return -EINVAL;
    struct leaf_path path;
    bool fresh = !mkdirat(cgroups->tree, leaf_path(&path, name, ""), 0755);
    if (!fresh && errno != EEXIST)
        return -errno;
    if (!fresh || resources->memory || resources->cpu > 0 || resources->pids) {
        int result = set_limits(cgroups, name, resources);
        if (result)
            return result;
    }
    int fd = openat(cgroups->tree, leaf_path(&path, name, "cgroup.procs"), O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int cgroup_each(const struct cgroups *cgroups, const char *name,
                void (*each)(void *context, int pid), void *context)
{
    struct leaf_path path;
    struct walk walk = {.each = each, .context = context};
    walk_from(&walk, cgroups->tree, leaf_path(&path, name, ""), 0);
    return walk.processes ? walk.processes : walk.error;
}

static void kill_process(void *context, int pid)
{
    (void)context;
    kill(pid, SIGKILL);
}

void cgroup_kill(const struct cgroups *cgroups, const char *name)
{
    if (!leaf_write(cgroups, name, "cgroup.kill", "1"))
        return;
    /* Before Linux 5.14. Frozen, the processes cannot fork faster than they are killed. */
    leaf_write(cgroups, name, "cgroup.freeze", "1");
    cgroup_each(cgroups, name, kill_process, NULL);
    leaf_write(cgroups, name, "cgroup.freeze", "0");
}

uint32_t cgroup_oom_kills(const struct cgroups *cgroups, const char *name)
{
    static const char KEY[] = "\noom_kill ";
    struct leaf_path path;
    char events[512];
    files_peek_at(cgroups->tree, leaf_path(&path, name, "memory.events"), events, sizeof events);
    const char *line = strstr(events, KEY);
    return line ? (uint32_t)strtoul(line + strlen(KEY), NULL, 10) : 0;
}

void cgroup_remove(const struct cgroups *cgroups, const char *name)
{
    struct leaf_path path;
    walk_from(&(struct walk){.removes = true}, cgroups->tree, leaf_path(&path, name, ""), 0);
}
