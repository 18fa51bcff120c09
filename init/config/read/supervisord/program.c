/* One [program] or [eventlistener] section, as a worker for each of its processes. */
#include "supervisord.h"

#include "base/text.h"
#include "config/event_types.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define SUFFIX_ROOM 8 /* for the number that makes a name unique */

/* The keys that are only renamed and converted. */
static const struct plain_key {
    const char *key, *native;
    const char *fallback; /* supervisord's default */
    enum value_kind type;
    bool in_defaults; /* because bonsai's is another */
} plain_keys[] = {
    {"directory", "directory", NULL, VALUE_TEXT, false},
    {"user", "user", NULL, VALUE_TEXT, false},
    {"umask", "umask", NULL, VALUE_OCTAL, false},
    {"autostart", "autostart", "true", VALUE_BOOLEAN, false},
    {"autorestart", "restart", "transient", VALUE_AUTORESTART, true},
    {"startsecs", "min_uptime", "1s", VALUE_SECONDS, true},
    {"startretries", "retries", "3", VALUE_COUNT, true},
    {"stopsignal", "stop_signal", "TERM", VALUE_SIGNAL, false},
    {"stopwaitsecs", "stop_timeout", "10s", VALUE_SECONDS, true},
    {"stopasgroup", "stop_group", "false", VALUE_BOOLEAN, false},
};

void program_defaults(struct translation *translation, struct doc *defaults)
{
    struct builder *builder = &translation->builder;
    struct origin origin = defaults->origin;
    for (size_t i = 0; i < COUNT_OF(plain_keys); i++)
        if (plain_keys[i].in_defaults)
            build_scalar(builder, defaults, plain_keys[i].native, plain_keys[i].fallback, origin);
    struct doc *delay = build_node(builder, defaults, "restart_delay", DOC_MAP, origin);
    build_scalar(builder, delay, "min", "1s", origin);
    build_scalar(builder, delay, "step", "1s", origin);
    build_scalar(builder, delay, "factor", "1", origin);
    if (!builder->reader->source->exit_on_fatal)
        build_scalar(builder, defaults, "critical", "false", origin);
    build_scalar(builder, defaults, "leftovers", "keep", origin);
    build_scalar(builder, defaults, "stdin", "open", origin);
}

const char *program_claim_name(struct translation *translation, const char *wanted)
{
    struct builder *builder = &translation->builder;
    struct buffer legal = {0};
    for (; *wanted && legal.length < MAX_NAME_LENGTH - SUFFIX_ROOM; wanted++) {
        bool fits = isalnum((unsigned char)*wanted) || (legal.length && strchr("-.", *wanted));
        buffer_char(&legal, fits ? *wanted : '_');
    }
    const char *name = build_take(builder, &legal);
    /* The first holder of a name counts the later ones, so that none has to search. */
    struct doc *first = build_find(builder, translation->names, name);
    while (first && !builder->status && build_find(builder, translation->names, name))
        name = build_format(builder, "%s.%u", first->key, ++first->count + 1);
    build_entry(builder, translation->names, name, DOC_SCALAR, translation->names->origin);
    return name;
}

static const char *read_process_name(const struct scope *scope)
{
    const struct doc *source = value_source(scope, "process_name");
    if (scope->numprocs > 1 && !(source && strstr(source->text, "%(process_num)")))
        build_fail(&scope->translation->builder, (source ? source : scope->section)->origin,
                   "with numprocs above 1, process_name must hold %%(process_num)s");
    struct value name = value_settled(scope, "process_name");
    return name.text ? value_name(scope, name.text, name.source) : scope->program_name;
}

/* supervisord finds such a fault only when it starts the program, and runs the others. */
static struct doc *unrunnable(const struct scope *scope, struct value command, const char *fault)
{
    struct builder *builder = &scope->translation->builder;
    struct origin origin = command.source->origin;
    build_warn(builder, origin, "%s can never start: its command %s", scope->program_name, fault);
    struct doc *words = build_node(builder, NULL, NULL, DOC_LIST, origin);
    build_scalar(builder, words, NULL, "/dev/null/malformed-command", origin);
    return words;
}

static void warn_of_unsplit_variable(struct builder *builder, const char *line,
                                     const struct doc *word)
{
    size_t length = strlen(word->text);
    if (!text_equal(marks_skip_first(word->text), "") ||
        !build_charge(builder, strlen(line), word->origin))
        return;
    const char *at = strstr(line, word->text);
    if (at && (at == line || isspace((unsigned char)at[-1])))
        build_warn(builder, word->origin,
                   "${%.*s} is always one argument, where supervisord split it at blanks",
                   (int)length - 2, word->text + 1);
}

static void put_command(const struct scope *scope, struct doc *worker)
{
    struct builder *builder = &scope->translation->builder;
    struct value command = value_get(scope, "command");
    struct origin origin = command.source->origin;
    if (!command.text) {
        build_fail(builder, origin, "[%s] has no command", scope->section->key);
        return;
    }
    if (strstr(command.source->text, NO_BREAK_SPACE))
        build_warn(builder, origin, "command holds a no-break space, which separates no words");
    const struct doc *words = split_command(builder, command.text, origin);
    if (!words)
        words = unrunnable(scope, command,
                           "ends inside a quote or with a backslash (after a space, ; and # start "
                           "a comment even in quotes)");
    else if (!words->first || !*words->first->text)
        words = unrunnable(scope, command, "is empty");

    struct doc *list = build_node(builder, worker, "command", DOC_LIST, origin);
    list->written = value_written(command.source);
    for (const struct doc *word = words->first; word && !builder->status; word = word->next) {
        if (has_marks(builder, word->text))
            warn_of_unsplit_variable(builder, command.text, word);
        build_scalar(builder, list, NULL, marks_to_native(builder, word->text, origin), origin);
    }
}

static void put_plain_keys(const struct scope *scope, struct doc *worker)
{
    for (const struct plain_key *row = plain_keys; row < plain_keys + COUNT_OF(plain_keys); row++) {
        struct value value = value_get(scope, row->key);
        const char *native = value_convert(scope, value, row->type);
        if (native && !text_equal(native, row->fallback))
            value_put(scope, worker, row->native, native, value.source);
    }
    scope->translation->changes_user |= value_source(scope, "user") != NULL;

    struct value kill = value_get(scope, "killasgroup");
    if (text_equal(value_convert(scope, kill, VALUE_BOOLEAN), "false") &&
        text_equal(value_convert(scope, value_get(scope, "stopasgroup"), VALUE_BOOLEAN), "true"))
        build_fail(&scope->translation->builder, kill.source->origin,
                   "killasgroup cannot be false when stopasgroup is true");
}

static void put_exit_codes(const struct scope *scope, struct doc *worker)
{
    struct builder *builder = &scope->translation->builder;
    struct value codes = value_settled(scope, "exitcodes");
    if (!codes.text || text_equal(codes.text, "0"))
        return;
    struct origin origin = codes.source->origin;
    const struct doc *items = value_list(scope, codes);
    struct doc *success = build_node(builder, worker, "success", DOC_LIST, origin);
    for (const struct doc *item = items->first; item && !builder->status; item = item->next) {
        int64_t code;
        if (text_to_integer(item->text, 0, 255, &code))
            build_scalar(builder, success, NULL, build_format(builder, "%" PRId64, code), origin);
        else
            build_fail(builder, origin, "exitcodes must be numbers from 0 to 255, not '%s'",
                       codes.source->text);
    }
}

static void put_environment(const struct scope *scope, struct doc *worker, const char *name)
{
    struct builder *builder = &scope->translation->builder;
    struct doc *env = build_node(builder, worker, "env", DOC_MAP, scope->environment->origin);
    const char *url = value_get(scope, "serverurl").text;
    const char *const given[][2] = {
        {"SUPERVISOR_PROCESS_NAME", name},
        {"SUPERVISOR_GROUP_NAME", scope->group_name},
        {"SUPERVISOR_SERVER_URL", url && *url && strcasecmp(url, "AUTO") != 0 ? url : NULL},
    };
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i][1] && !build_find(builder, scope->environment, given[i][0]) &&
            !build_find(builder, scope->translation->global_environment, given[i][0]))
            value_put(scope, env, given[i][0], given[i][1], scope->section);
    DOC_EACH(variable, scope->environment)
        value_put(scope, env, variable->key, variable->text, scope->environment);
}

static void put_events(const struct scope *scope, struct doc *worker)
{
    struct builder *builder = &scope->translation->builder;
    struct value events = value_settled(scope, "events");
    struct origin origin = events.source->origin;
    const struct doc *names = value_list(scope, events);
    struct doc *list = build_node(builder, worker, "events", DOC_LIST, origin);
    if (!names->first)
        build_fail(builder, origin, "[%s] has no events", scope->section->key);
    for (const struct doc *name = names->first; name && !builder->status; name = name->next) {
        uint32_t types = event_types_parse(name->text);
        if (!types)
            build_fail(builder, origin, "unknown event type in '%s'", events.source->text);
        else if (types == EVENT_TYPE_BIT(EVENT_TYPE_NEVER_SENT))
            build_warn(builder, origin, "bonsai sends no %s event", name->text);
        build_scalar(builder, list, NULL, name->text, origin);
    }

    struct value size = value_get(scope, "buffer_size");
    const char *count = value_convert(scope, size, VALUE_COUNT);
    if (text_equal(count, "0"))
        build_fail(builder, size.source->origin, "buffer_size must be at least 1");
    if (count)
        value_put(scope, worker, "event_buffer", count, size.source);
    const struct doc *handler = value_source(scope, "result_handler");
    if (handler && !text_equal(handler->text, "supervisor.dispatchers:default_handler"))
        build_warn(builder, handler->origin,
                   "result_handler has no effect: bonsai loads no Python");
}

static void put_process(struct scope *scope, struct doc *workers)
{
    struct translation *translation = scope->translation;
    struct builder *builder = &translation->builder;
    struct origin origin = scope->section->origin;
    scope->environment = NULL;
    scope->environment = split_environment(builder, value_get(scope, "environment"));
    const char *name = read_process_name(scope);
    const char *alias = build_format(builder, "%s:%s", scope->group_name, name);
    if (build_find(builder, translation->aliases, alias)) {
        const struct doc *source = value_source(scope, "process_name");
        build_warn(builder, origin, "there is already a %s:%s, so this one is left out",
                   scope->group_name, (source ? value_written(source) : NULL) ?: name);
        return;
    }
    build_entry(builder, translation->aliases, alias, DOC_SCALAR, origin);

    bool taken = build_find(builder, translation->names, name) != NULL;
    const char *native = program_claim_name(translation, taken ? alias : name);
    struct doc *worker = build_node(builder, workers, NULL, DOC_MAP, origin);
    build_scalar(builder, worker, "name", native, origin);
    if (!text_equal(native, name) || !text_equal(name, scope->group_name))
        value_put(scope, worker, "alias", alias, scope->section);
    put_command(scope, worker);
    put_plain_keys(scope, worker);
    put_exit_codes(scope, worker);
    output_translate(scope, worker);
    if (section_kind(scope->section) == SECTION_LISTENER)
        put_events(scope, worker);
    put_environment(scope, worker, name);
}

void program_translate(struct translation *translation, const struct doc *section,
                       const char *group, struct doc *workers)
{
    struct builder *builder = &translation->builder;
    struct scope scope = {.translation = translation, .section = section, .group_name = group};
    scope.program_name = section_name(&scope);
    struct value count = value_settled(&scope, "numprocs");
    int64_t first = value_integer(&scope, value_settled(&scope, "numprocs_start"), 0);
    scope.numprocs = value_integer(&scope, count, 1);
    scope.numbered = true;
    if (scope.numprocs > MAX_PROCESSES - (int64_t)translation->process_count)
        build_fail(builder, count.source->origin, "a file may have at most %d processes",
                   MAX_PROCESSES);
    for (int64_t i = 0; i < scope.numprocs && !builder->status; i++) {
        scope.process_num = first + i;
        translation->process_count++;
        put_process(&scope, workers);
    }
}
