/* Which sections and keys there are, and what to say about those that have no effect. */
#include "supervisord.h"

#include "base/text.h"

#include <string.h>

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define STREAM_KEYS(stream)                                                                        \
    stream "_logfile", stream "_logfile_maxbytes", stream "_logfile_backups",                      \
        stream "_capture_maxbytes", stream "_events_enabled", stream "_syslog"
#define PROGRAM_KEYS                                                                               \
    "command", "process_name", "numprocs", "numprocs_start", "priority", "autostart",              \
        "autorestart", "startsecs", "startretries", "exitcodes", "stopsignal", "stopwaitsecs",     \
        "stopasgroup", "killasgroup", "user", "redirect_stderr", "environment", "directory",       \
        "umask", "serverurl", STREAM_KEYS("stdout"), STREAM_KEYS("stderr")

static const struct section_type {
    const char *name;
    enum {
        NAME_NEVER,
        NAME_OPTIONAL,
        NAME_ALWAYS
    } named;
    enum section_kind kind;
    const char *const *keys; /* NULL: any */
    const char *warning, *refusal;
} section_types[] = {
    {"program", NAME_ALWAYS, SECTION_PROGRAM, .keys = KEYS(PROGRAM_KEYS)},
    {"eventlistener", NAME_ALWAYS, SECTION_LISTENER,
     .keys = KEYS(PROGRAM_KEYS, "events", "buffer_size", "result_handler")},
    {"group", NAME_ALWAYS, SECTION_GROUP, .keys = KEYS("programs", "priority")},
    {"supervisord", NAME_NEVER, SECTION_OTHER,
     .keys = KEYS("logfile", "logfile_maxbytes", "logfile_backups", "loglevel", "pidfile", "umask",
                  "nodaemon", "silent", "minfds", "minprocs", "nocleanup", "childlogdir", "user",
                  "directory", "strip_ansi", "environment", "identifier")},
    {"include", NAME_NEVER, SECTION_OTHER, .keys = KEYS("files")},
    {"unix_http_server", NAME_OPTIONAL, SECTION_OTHER,
     .keys = KEYS("file", "chmod", "chown", "username", "password")},
    {"supervisorctl", NAME_NEVER, SECTION_OTHER,
     .keys = KEYS("serverurl", "username", "password", "prompt", "history_file")},
    {"ctlplugin", NAME_ALWAYS, SECTION_OTHER, .warning = "bonsai loads no Python plug-in"},
    {"rpcinterface", NAME_ALWAYS, SECTION_OTHER,
     .warning = "bonsai has no XML-RPC interface; its own supervisorctl works without one"},
    {"inet_http_server", NAME_OPTIONAL, SECTION_OTHER,
     .warning = "bonsai has no web or XML-RPC server, so nothing listens on this port"},
    {"fcgi-program", NAME_ALWAYS, SECTION_OTHER,
     .refusal = "make it a [program] that opens its own socket, or a native worker with `listen`"},
    {"DEFAULT", NAME_NEVER, SECTION_OTHER, .keys = NULL},
};

/* Keys that supervisord honours and bonsai does not. */
static const struct {
    const char *key;
    const char *instead;
    bool in_most_files; /* so only --print mentions it */
} inert_keys[] = {
    {"stdout_syslog", "nothing is sent to syslog", false},
    {"stderr_syslog", "nothing is sent to syslog", false},
    {"stdout_capture_maxbytes", "no PROCESS_COMMUNICATION event is sent", false},
    {"stderr_capture_maxbytes", "no PROCESS_COMMUNICATION event is sent", false},
    {"strip_ansi", "output is passed on unchanged", false},
    {"identifier", "listeners are told server:supervisor", true},
    {"logfile", "bonsai's own messages go to stderr", true},
    {"childlogdir", "AUTO logs go to the console", true},
    {"chmod", "only root and bonsai's own user control it", true},
    {"chown", "only root and bonsai's own user control it", true},
};

static const struct section_type *find_type(const struct doc *section)
{
    size_t length = strcspn(section->key, ":");
    for (size_t i = 0; i < COUNT_OF(section_types); i++) {
        const struct section_type *type = &section_types[i];
        if (strlen(type->name) == length && memcmp(type->name, section->key, length) == 0 &&
            type->named != (section->key[length] ? NAME_NEVER : NAME_ALWAYS))
            return type;
    }
    return NULL;
}

enum section_kind section_kind(const struct doc *section)
{
    const struct section_type *type = find_type(section);
    return type ? type->kind : SECTION_OTHER;
}

const char *section_name(const struct scope *scope)
{
    const struct doc *section = scope->section;
    marks_forbid(&scope->translation->builder, section->key, "the name", section->origin);
    return value_name(scope, strchr(section->key, ':') + 1, section);
}

static bool is_off(const char *text)
{
    bool truth;
    if (text_to_boolean(text, &truth))
        return !truth;
    return text_equal(text, "/dev/null") || text_equal(text, "/dev/stderr");
}

static void review_key(struct builder *builder, const struct section_type *type,
                       const struct doc *key)
{
    struct origin origin = {key->origin.file, key->key_line, key->key_column};
    const char *const *known = type->keys;
    while (*known && !text_equal(*known, key->key))
        known++;
    if (!*known) {
        struct nearest nearest = {.word = key->key};
        for (known = type->keys; *known; known++)
            nearest_offer(&nearest, *known);
        build_warn(builder, origin, "%s is ignored in [%s], as it is by supervisord%s", key->key,
                   type->name,
                   nearest.best ? build_format(builder, "; did you mean %s?", nearest.best) : "");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(inert_keys); i++)
        if (text_equal(inert_keys[i].key, key->key) && !is_off(key->text) &&
            (builder->reader->printing || !inert_keys[i].in_most_files))
            build_warn(builder, origin, "%s has no effect: %s", key->key, inert_keys[i].instead);
}

void sections_review(struct translation *translation)
{
    struct builder *builder = &translation->builder;
    DOC_EACH(section, translation->sections) {
        const struct section_type *type = find_type(section);
        if (builder->status)
            return;
        if (!type)
            build_warn(builder, section->origin, "[%s] is ignored, as it is by supervisord",
                       section->key);
        else if (type->refusal)
            build_fail(builder, section->origin, "[%s] is not supported: %s", section->key,
                       type->refusal);
        else if (type->warning)
            build_warn(builder, section->origin, "[%s] is ignored: %s", section->key,
                       type->warning);
        for (const struct doc *key = section->first; key && type && type->keys && !builder->status;
             key = key->next)
            review_key(builder, type, key);
    }
}
