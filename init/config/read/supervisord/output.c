/* A program's stdout_* and stderr_* keys, as `log` and `stderr_log`. */
#include "supervisord.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_KEPT_FILES 1000 /* the most that `keep` takes */

struct stream {
    const char *console; /* bonsai's own stream of this kind */
    const char *logfile, *maxbytes, *backups, *events_enabled;
};

#define STREAM(name)                                                                               \
    {                                                                                              \
        "/dev/" name, name "_logfile", name "_logfile_maxbytes", name "_logfile_backups",          \
            name "_events_enabled"                                                                 \
    }
static const struct stream standard_output = STREAM("stdout"), standard_error = STREAM("stderr");

struct destination {
    const char *format;
    const char *file; /* NULL: the console's stream of the same kind */
    const char *max_size, *keep;
    const struct doc *source;
};

static const struct special_file {
    const char *name, *format, *console;
} special_files[] = {
    {"AUTO", "prefix", NULL},
    {"syslog", "prefix", NULL},
    {"NONE", "none", NULL},
    {"OFF", "none", NULL},
    {"/dev/null", "none", NULL},
    {"/dev/stdout", "raw", "/dev/stdout"},
    {"/dev/fd/1", "raw", "/dev/stdout"},
    {"/proc/self/fd/1", "raw", "/dev/stdout"},
    {"/proc/1/fd/1", "raw", "/dev/stdout"},
    {"/dev/stderr", "raw", "/dev/stderr"},
    {"/dev/fd/2", "raw", "/dev/stderr"},
    {"/proc/self/fd/2", "raw", "/dev/stderr"},
    {"/proc/1/fd/2", "raw", "/dev/stderr"},
};

static const struct special_file *find_special(const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(special_files); i++)
        if (strcasecmp(path, special_files[i].name) == 0)
            return &special_files[i];
    return NULL;
}

static void warn_of_special_variable(struct builder *builder, const char *path,
                                     const struct doc *source)
{
    if (text_equal(marks_skip_first(path), "") || find_special(marks_resolve(builder, path)))
        build_warn(builder, source->origin,
                   "not carried over: %s=%s is now always a path, even if it comes to AUTO or NONE",
                   source->key, source->text);
}

static struct destination read_destination(const struct scope *scope, const struct stream *stream)
{
    struct builder *builder = &scope->translation->builder;
    struct value path = value_get(scope, stream->logfile);
    /* supervisord expands a log's path twice. */
    const char *file = path.text ? expand_text(scope, path.text, path.source) : "AUTO";
    const char *max_size = value_convert(scope, value_get(scope, stream->maxbytes), VALUE_SIZE);
    const char *keep = value_convert(scope, value_get(scope, stream->backups), VALUE_COUNT);
    const struct special_file *special = find_special(file);
    if (special)
        return (struct destination){
            .format = special->format,
            .file = text_equal(special->console, stream->console) ? NULL : special->console,
            .source = path.source};
    if (has_marks(builder, file))
        warn_of_special_variable(builder, file, path.source);
    if (keep && strtol(keep, NULL, 10) > MAX_KEPT_FILES)
        keep = build_format(builder, "%d", MAX_KEPT_FILES);
    if (!*file)
        return (struct destination){.format = "none", .source = path.source};
    return (struct destination){"raw", file, max_size ? max_size : "50MB", keep ? keep : "10",
                                path.source};
}

static struct destination find_destination(const struct scope *scope, const struct stream *stream)
{
    struct destination destination = read_destination(scope, stream);
    if (!scope->translation->prefixes_log_events || !value_is_true(scope, stream->events_enabled))
        return destination;
    if (destination.max_size)
        build_warn(&scope->translation->builder, destination.source->origin,
                   "%s is not written: for supervisor_stdout, this output goes to the console",
                   stream->logfile);
    return (struct destination){.format = "prefix", .source = destination.source};
}

static void put_destination(const struct scope *scope, struct doc *worker, const char *key,
                            const struct destination *destination)
{
    struct builder *builder = &scope->translation->builder;
    struct origin origin = destination->source->origin;
    if (!destination->file) {
        build_scalar(builder, worker, key, destination->format, origin);
        return;
    }
    struct doc *log = build_node(builder, worker, key, DOC_MAP, origin);
    build_scalar(builder, log, "format", destination->format, origin);
    value_put(scope, log, "file", destination->file, destination->source);
    if (destination->max_size)
        value_put(scope, log, "max_size", destination->max_size, scope->section);
    if (destination->max_size && !text_equal(destination->max_size, "0"))
        value_put(scope, log, "keep", destination->keep, scope->section);
}

void output_translate(const struct scope *scope, struct doc *worker)
{
    struct builder *builder = &scope->translation->builder;
    struct destination output = find_destination(scope, &standard_output);
    struct destination errors = find_destination(scope, &standard_error);
    bool merged = value_is_true(scope, "redirect_stderr");
    if (section_kind(scope->section) == SECTION_LISTENER) {
        if (merged)
            build_fail(builder, scope->section->origin,
                       "a listener cannot have redirect_stderr: its stdout carries the protocol");
        output = errors;
    }
    if (!text_equal(output.format, "prefix"))
        put_destination(scope, worker, "log", &output);
    if (merged)
        build_scalar(builder, worker, "stderr_log", "merge", scope->section->origin);
    else if (!text_equal(output.format, errors.format) || !text_equal(output.file, errors.file))
        put_destination(scope, worker, "stderr_log", &errors);
}

bool output_is_prefixing_listener(const struct scope *scope)
{
    const struct doc *handler = value_source(scope, "result_handler");
    const struct doc *command = value_source(scope, "command");
    return (handler && text_starts_with(handler->text, "supervisor_stdout:")) ||
           (command && text_equal(text_base_name(command->text), "supervisor_stdout"));
}
