/* Reads configuration files into specs. This room is pure: it sees the world through a host. */
#pragma once

#include "base/buffer.h"
#include "config/spec.h"

enum config_format {
    FORMAT_BY_NAME,
    FORMAT_YAML,
    FORMAT_SUPERVISORD,
    FORMAT_PROCFILE
};

struct config_host {
    /* Appends the file to `out`. Returns a negative errno: -EFBIG if it is over `limit` bytes. */
    int (*read)(const char *path, size_t limit, struct buffer *out);
    /* The matching paths, sorted, in the arena. No match is no error. */
    int (*glob)(const char *pattern, struct arena *arena, struct strings *paths);
    const char *const *environment; /* NAME=VALUE, ending with NULL */
    const char *directory;          /* the current one, absolute */
    const char *hostname;
    uint32_t (*cpus)(void); /* for `replicas: cpus` */
};

struct config_source {
    const char *path;
    enum config_format format;
    bool exit_on_fatal; /* supervisord files: a program that is given up on ends the tree */
    struct {
        const char *user, *pidfile, *minfds, *minprocs;
        bool expects_daemon;
    } supervisord; /* its command line, which overrides [supervisord] */
};

/* Never FORMAT_BY_NAME. */
enum config_format config_format_of(const struct config_source *source);

int config_load(const struct config_host *host, const struct config_source *source,
                struct config **config, struct error *error);

/*
 * Writes the file as native YAML, with its includes in place and its variables unexpanded. It needs
 * no variable to be set, and no env file or profile to exist.
 */
int config_print(const struct config_host *host, const struct config_source *source,
                 struct buffer *out, struct error *error);

/*
 * Binds one child, given as YAML, under a supervisor's `defaults`. `file` names it in errors.
 * That its names are free in the running tree is for the caller to check. Here and in
 * config_scale, the new config takes a reference on its base, where it has one.
 */
int config_load_child(const struct config_host *host, const struct child_spec *supervisor,
                      const char *file, const char *yaml, size_t length, struct config **config,
                      struct error *error);

/* The same group of replicas with another size. */
int config_scale(const struct config_host *host, const struct child_spec *group, uint32_t count,
                 struct config **config, struct error *error);

/* A command line as the `command` key runs it: split into words, or handed to /bin/sh. */
int config_command(struct arena *arena, const char *line, const char *const **argv,
                   bool *shell_stays, struct error *error);

/* Frees this config alone, whatever its count of references. Its base is the caller's to release.
 */
void config_free(struct config *config);

enum change {
    CHANGE_NONE,
    CHANGE_LIVE,
    CHANGE_RESTART
};

/*
 * How two versions of one child differ, its own children aside. Appends the keys that differ to
 * `keys`, unless that is NULL: "command, env". Allocates nothing else.
 */
enum change config_compare(const struct child_spec *before, const struct child_spec *after,
                           struct buffer *keys);
