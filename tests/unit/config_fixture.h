/* A host whose files are strings, and shorthands for loading them. */
#pragma once

#include "base/text.h"
#include "config/config.h"

#include <errno.h>
#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define TOP_FILE "etc/t.yaml"
/* A tree of one worker, w, with these further keys. */
#define WORKER(keys) "children:\n- {name: w, command: x, " keys "}\n"
#define CONFIG_TEST(name) cmocka_unit_test_teardown(name, forget_world)

/* The host's functions take no context, so what they serve has to be here. */
static struct {
    struct {
        const char *path, *text;
        size_t length;
    } files[16];
    size_t file_count;
    struct config *config;
    struct error error;
} world;

static inline void put_bytes(const char *path, const char *text, size_t length)
{
    size_t i = 0;
    while (i < world.file_count && strcmp(world.files[i].path, path) != 0)
        i++;
    world.files[i].path = path;
    world.files[i].text = text;
    world.files[i].length = length;
    world.file_count = MAX(world.file_count, i + 1);
}

static inline void put(const char *path, const char *text)
{
    put_bytes(path, text, strlen(text));
}

static inline int read_file(const char *path, size_t limit, struct buffer *out)
{
    for (size_t i = 0; i < world.file_count; i++) {
        if (strcmp(world.files[i].path, path) != 0)
            continue;
        if (world.files[i].length > limit)
            return -EFBIG;
        buffer_append(out, world.files[i].text, world.files[i].length);
        return 0;
    }
    return -ENOENT;
}

/* In the order in which they were put. */
static inline int glob_files(const char *pattern, struct arena *arena, struct strings *paths)
{
    const char **items = arena_array(arena, world.file_count, sizeof *items);
    *paths = (struct strings){items, 0};
    for (size_t i = 0; items && i < world.file_count; i++)
        if (!fnmatch(pattern, world.files[i].path, FNM_PATHNAME))
            items[paths->count++] = world.files[i].path;
    return items ? 0 : -ENOMEM;
}

static inline uint32_t count_cpus(void)
{
    return 3;
}

static const char *const ENVIRONMENT[] = {"PORT=8080", "EMPTY=", "SECRET=hunter2",
                                          "TRICK=a, b: [c]", NULL};
static const struct config_host HOST = {read_file, glob_files, ENVIRONMENT, "/", "box", count_cpus};
static const struct config_source SOURCE = {.path = TOP_FILE};

static inline int forget_world(void **state)
{
    (void)state;
    config_free(world.config);
    memset(&world, 0, sizeof world);
    return 0;
}

/* Replaces world.config. */
static inline int try_bytes(const char *yaml, size_t length)
{
    config_free(world.config);
    world.config = NULL;
    put_bytes(TOP_FILE, yaml, length);
    return config_load(&HOST, &SOURCE, &world.config, &world.error);
}

static inline const struct config *load(const char *yaml)
{
    if (try_bytes(yaml, strlen(yaml)) != 0) {
        fail_msg("%.300s\nwas refused: %s", yaml, world.error.text);
        __builtin_unreachable();
    }
    return world.config;
}

/* For a test that needs two at once. The caller frees it. */
static inline struct config *load_apart(const char *yaml)
{
    struct config *config = (struct config *)load(yaml);
    world.config = NULL;
    return config;
}

static inline const struct child_spec *child_at(const struct child_spec *parent, uint32_t index)
{
    assert_true(index < parent->supervisor->child_count);
    return &parent->supervisor->children[index];
}

static inline const struct child_spec *first_child(const char *yaml)
{
    return child_at(load(yaml)->root, 0);
}

static inline const struct worker_spec *first_worker(const char *yaml)
{
    return first_child(yaml)->worker;
}

static inline void assert_error_has(const char *part)
{
    if (!strstr(world.error.text, part) || strstr(world.error.text, "hunter2"))
        fail_msg("expected \"%s\" in: %s", part, world.error.text);
}

static inline void assert_refused(const char *yaml, const char *part)
{
    if (try_bytes(yaml, strlen(yaml)) == 0)
        fail_msg("%.300s\nwas accepted", yaml);
    assert_error_has(part);
}

/* `expected` has a bar after each item. */
static inline void assert_items(const char *const *items, size_t count, const char *expected)
{
    char text[1024];
    struct buffer joined = BUFFER_OVER(text);
    for (size_t i = 0; i < count && items[i]; i++)
        buffer_format(&joined, "%s|", items[i]);
    assert_string_equal(buffer_text(&joined), expected);
}

static inline void assert_argv(const struct command_spec *command, const char *expected)
{
    assert_items(command->argv, SIZE_MAX, expected);
}

static inline void assert_env(const struct child_spec *child, const char *expected)
{
    assert_items(child->worker->env.items, child->worker->env.count, expected);
}
