/* A Procfile, with foreman's meaning and Heroku's `release`. */
#include "base/text.h"
#include "builder.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define MAX_ENTRIES 500
#define DEFAULT_PORT "5000"
#define PORT_STEP 100

struct procfile {
    struct builder builder;
    struct origin origin;
    struct doc *entries; /* a map of names to commands */
    int64_t base_port;
    bool port_is_variable;
};

static void read_line(struct procfile *procfile, char *line, struct origin origin)
{
    struct builder *builder = &procfile->builder;
    size_t length = 0;
    while (isalnum((unsigned char)line[length]) || line[length] == '_' || line[length] == '-')
        length++;
    const char *command = length && line[length] == ':' ? trim_blanks(line + length + 1) : "";
    if (!*command) {
        line = trim_blanks(line);
        if (*line && *line != '#')
            build_warn(builder, origin,
                       "this line is skipped: an entry is NAME: COMMAND, at the "
                       "start of a line, named with letters, digits, _ and -");
        return;
    }
    line[length] = '\0';
    if (build_find(builder, procfile->entries, line))
        build_warn(builder, origin, "%s is given again, and this one counts", line);
    struct doc *entry = build_entry(builder, procfile->entries, line, DOC_SCALAR, origin);
    entry->text = command;
    entry->origin = origin;
    if (procfile->entries->count > MAX_ENTRIES)
        build_fail(builder, origin, "a Procfile may have at most %d entries", MAX_ENTRIES);
}

/* Returns its variables, or NULL if there is no such file. */
static const struct doc *read_env_file(struct procfile *procfile, const char *path)
{
    struct doc *variables;
    if (procfile->builder.status)
        return NULL;
    int status = env_file_read(procfile->builder.reader, path, procfile->origin, &variables);
    /* .env is also a usual name for a Python virtual environment. */
    if (status == -ENOENT || status == -EISDIR)
        return NULL;
    return build_check(&procfile->builder, status) ? variables : NULL;
}

static void find_base_port(struct procfile *procfile, const struct doc *variables)
{
    const struct reader *reader = procfile->builder.reader;
    const struct doc *own = variables ? doc_find(variables, "PORT") : NULL;
    procfile->port_is_variable = reader->printing && !own;
    const char *port = own                ? own->text
                       : reader->printing ? NULL
                                          : reader_variable(reader->host, "PORT", strlen("PORT"));
    if (!text_to_integer(port && *port ? port : DEFAULT_PORT, 0, 65535, &procfile->base_port))
        build_fail(&procfile->builder, own ? own->origin : procfile->origin,
                   "PORT must be a number from 0 to 65535");
}

static void put_defaults(struct procfile *procfile, struct doc *root)
{
    struct builder *builder = &procfile->builder;
    struct origin origin = procfile->origin;
    int folder_length = (int)(text_base_name(origin.file) - origin.file);
    const char *env_file = build_format(builder, "%.*s.env", folder_length, origin.file);
    const struct doc *variables = read_env_file(procfile, env_file);
    find_base_port(procfile, variables);

    struct doc *defaults = build_node(builder, root, "defaults", DOC_MAP, origin);
    if (folder_length)
        build_literal(builder, defaults, "directory",
                      build_copy(builder, origin.file, (size_t)MAX(folder_length - 1, 1)), origin);
    /* A relative env_file is found from the folder of the file that names it. */
    if (variables)
        build_literal(builder, defaults, "env_file", env_file[0] == '/' ? env_file : ".env",
                      origin);
    build_scalar(builder, defaults, "stop_timeout", "5s", origin);
    build_scalar(builder, defaults, "stop_group", "true", origin);
}

static const char *port_of(struct procfile *procfile, const struct doc *entry)
{
    int64_t offset = 0;
    /* `release` is over before the others start, and must not push `web` off the platform's port.
     */
    for (const struct doc *other = procfile->entries->first; other != entry; other = other->next)
        offset += text_equal(other->key, "release") ? 0 : PORT_STEP;
    if (procfile->port_is_variable && !offset)
        return "${PORT:-" DEFAULT_PORT "}";
    if (procfile->port_is_variable)
        build_warn(&procfile->builder, procfile->origin,
                   "not carried over: only the first entry's PORT follows $PORT");
    return build_format(&procfile->builder, "%" PRId64, procfile->base_port + offset);
}

static void put_entry(struct procfile *procfile, const struct doc *entry, struct doc *children)
{
    struct builder *builder = &procfile->builder;
    struct origin origin = entry->origin;
    struct doc *worker = build_node(builder, children, NULL, DOC_MAP, origin);
    build_scalar(builder, worker, "name", entry->key, origin);
    build_scalar(builder, worker, "command", entry->text, origin);
    if (text_equal(entry->key, "release")) {
        build_scalar(builder, worker, "ready", "exit", origin);
    } else {
        build_scalar(builder, worker, "significant", "true", origin);
        build_scalar(builder, worker, "restart", "temporary", origin);
    }
    struct doc *env = build_node(builder, worker, "env", DOC_MAP, origin);
    build_scalar(builder, env, "PORT", port_of(procfile, entry), origin);
    build_scalar(builder, env, "PS", build_format(builder, "%s.1", entry->key), origin);
}

static struct doc *translate(struct procfile *procfile)
{
    struct builder *builder = &procfile->builder;
    struct origin origin = procfile->origin;
    const struct doc *release = build_find(builder, procfile->entries, "release");
    struct doc *root = build_node(builder, NULL, NULL, DOC_MAP, origin), *supervisor = root;
    put_defaults(procfile, root);
    if (release) {
        if (procfile->entries->count > 1)
            build_scalar(builder, root, "auto_shutdown", "any_significant", origin);
        struct doc *phases = build_node(builder, root, "children", DOC_LIST, origin);
        put_entry(procfile, release, phases);
        if (procfile->entries->count == 1)
            return root;
        supervisor = build_node(builder, phases, NULL, DOC_MAP, origin);
        /* No entry has a dot in its name. */
        build_scalar(builder, supervisor, "name", "after.release", origin);
        build_scalar(builder, supervisor, "significant", "true", origin);
        build_scalar(builder, supervisor, "restart", "temporary", origin);
    }
    build_scalar(builder, supervisor, "order", "parallel", origin);
    build_scalar(builder, supervisor, "auto_shutdown", "any_significant", origin);
    struct doc *children = build_node(builder, supervisor, "children", DOC_LIST, origin);
    DOC_EACH(entry, procfile->entries)
        if (entry != release)
            put_entry(procfile, entry, children);
    return root;
}

int procfile_read(struct reader *reader, struct doc **root)
{
    struct procfile procfile = {.builder.reader = reader, .origin = {reader->source->path, 1, 1}};
    struct builder *builder = &procfile.builder;
    char *text = NULL;
    build_check(builder, reader_text(reader, reader->source->path, (struct origin){0}, &text));
    procfile.entries = build_node(builder, NULL, NULL, DOC_MAP, procfile.origin);
    for (struct origin origin = procfile.origin; text && !builder->status; origin.line++)
        read_line(&procfile, strsep(&text, "\n"), origin);
    if (!procfile.entries->count)
        build_fail(builder, procfile.origin, "there is no entry: expected NAME: COMMAND");
    struct doc *translated = builder->status ? NULL : translate(&procfile);
    *root = builder->status ? NULL : translated;
    return build_finish(builder);
}
