#include "files.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#define DIVIDER "\n=== "
#define SECRET_IS "SECRET="

enum {
    MOST_FILES = 16
};

/* The host's functions take no context, so what they serve has to be here. */
static struct {
    struct {
        char path[128];
        struct input content;
    } files[MOST_FILES + 1];
    size_t count;
    char secret[32]; /* as an entry of the environment */
} served;

/*
 * libFuzzer learns a fixed value from the comparisons that it sees, so each input gets its own. It
 * is no name or number, and the same in any letter case.
 */
static void choose_secret(struct input input)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < input.length; i++)
        hash = (hash + (unsigned char)input.bytes[i]) * 0x01000193;
    snprintf(served.secret, sizeof served.secret, SECRET_IS "%05u+%05u", hash >> 16, hash & 0xffff);
}

static void add(struct input path, struct input content)
{
    struct buffer name = BUFFER_OVER(served.files[served.count].path);
    buffer_append(&name, path.bytes, path.length);
    buffer_text(&name);
    served.files[served.count++].content = content;
}

void files_add(const char *path, struct input content)
{
    add((struct input){path, strlen(path)}, content);
}

void files_serve_one(const char *path, struct input content)
{
    served.count = 0;
    choose_secret(content);
    files_add(path, content);
}

void files_serve(const char *top, struct input input)
{
    struct input path = {top, strlen(top)};
    served.count = 0;
    choose_secret(input);
    for (const char *end; served.count + 1 < MOST_FILES &&
                          (end = memmem(input.bytes, input.length, DIVIDER, strlen(DIVIDER)));) {
        add(path, input_take(&input, (size_t)(end - input.bytes) + 1));
        input_take(&input, strlen(DIVIDER) - 1);
        end = memchr(input.bytes, '\n', input.length);
        path = input_take(&input, end ? (size_t)(end - input.bytes) : input.length);
        input_take(&input, 1);
    }
    add(path, input);
}

static int read_file(const char *path, size_t limit, struct buffer *out)
{
    for (size_t i = 0; i < served.count; i++) {
        const struct input *content = &served.files[i].content;
        if (strcmp(served.files[i].path, path) != 0)
            continue;
        if (content->length > limit)
            return -EFBIG;
        buffer_append(out, content->bytes, content->length);
        return 0;
    }
    return -ENOENT;
}

static int glob_files(const char *pattern, struct arena *arena, struct strings *paths)
{
    const char **items = arena_array(arena, served.count, sizeof *items);
    *paths = (struct strings){items, 0};
    for (size_t i = 0; items && i < served.count; i++)
        if (!fnmatch(pattern, served.files[i].path, FNM_PATHNAME))
            items[paths->count++] = served.files[i].path;
    return items ? 0 : -ENOMEM;
}

static uint32_t count_cpus(void)
{
    return 3;
}

static const char *const ENVIRONMENT[] = {
    "N=2", "WORD=web", "YES=true", "EMPTY=", "TRICK=a, b: [c] ${N}", served.secret, NULL};

const struct config_host FILES_HOST = {read_file, glob_files, ENVIRONMENT, "/", "box", count_cpus};

void files_require_discreet(const char *text)
{
    REQUIRE(!text || !strstr(text, served.secret + strlen(SECRET_IS)), "%s", text);
}

void files_require_located(const struct error *error)
{
    const char *colon = strchr(error->text, ':');
    while (colon && !(isdigit((unsigned char)colon[1]) && colon[1] != '0'))
        colon = strchr(colon + 1, ':');
    /* A long enough file name leaves no room for the rest. */
    REQUIRE(colon || strlen(error->text) == sizeof error->text - 1, "%s", error->text);
    files_require_discreet(error->text);
}
