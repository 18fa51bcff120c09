/* A whole supervisord configuration: its includes, its global settings and the order of things. */
#include "supervisord.h"

#include "base/text.h"
#include "ini.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct group {
    const char *name;
    int64_t priority;
    const struct doc *section;
    uint32_t position; /* in the file, which settles a tie */
};

static struct scope scope_of(struct translation *translation, const char *section)
{
    return (struct scope){
        .translation = translation,
        .section = build_find(&translation->builder, translation->sections, section),
    };
}

static void read_file(struct translation *translation, const char *path, struct origin asked)
{
    struct builder *builder = &translation->builder;
    char *text;
    if (builder->status)
        return;
    int status = reader_text(builder->reader, path, asked, &text);
    /* A glob also matches folders, dangling links and others' files; supervisord skips those. */
    if (asked.file && (status == -EISDIR || status == -ENOENT || status == -EACCES))
        build_warn(builder, asked, "%s is skipped: %s", builder->reader->shown_path ?: path,
                   strerror(-status));
    else if (build_check(builder, status))
        ini_parse(builder, translation->sections, path, text);
    translation->default_section = build_find(builder, translation->sections, "DEFAULT");
}

static void read_matches(struct translation *translation, const char *pattern, struct origin asked)
{
    struct builder *builder = &translation->builder;
    struct reader *reader = builder->reader;
    if (pattern[0] != '/')
        pattern =
            build_format(builder, "%s/%s", expand_here(builder, reader->source->path), pattern);
    const char *shown = reader->shown_path ?: pattern;
    struct strings paths = {0};
    /* As much as reading a file, so that the number of searches has a limit too. */
    if (!build_charge(builder, BUILDER_MAX_BYTES / READER_MAX_FILES, asked))
        return;
    int status = reader->host->glob(pattern, reader->arena, &paths);
    if (status < 0)
        build_fail(builder, asked, "cannot search for %s: %s", shown, strerror(-status));
    else if (!paths.count)
        build_warn(builder, asked, "no file matches %s", shown);
    for (uint32_t i = 0; i < paths.count; i++)
        read_file(translation, paths.items[i], asked);
}

static void read_includes(struct translation *translation)
{
    struct builder *builder = &translation->builder;
    struct scope scope = scope_of(translation, "include");
    if (!scope.section)
        return;
    if (!value_source(&scope, "files")) {
        build_fail(builder, scope.section->origin, "[include] has no files");
        return;
    }
    struct value files = value_settled(&scope, "files");
    const struct doc written = *files.source;
    builder->reader->shown_path = value_written(files.source);
    for (const char *at = files.text; at && *(at += strspn(at, " \t\n"));) {
        size_t length = strcspn(at, " \t\n");
        read_matches(translation, build_copy(builder, at, length), written.origin);
        at += length;
    }
    builder->reader->shown_path = NULL;
    if (!text_equal(files.source->text, written.text))
        build_warn(builder, files.source->origin,
                   "an included file's own [include] is ignored, as it is by supervisord");
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (a->priority != b->priority)
        return a->priority < b->priority ? -1 : 1;
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : (a->position > b->position) - (a->position < b->position);
}

/* A list of the names of the sections that a [group] holds. */
static const struct doc *members_of(struct translation *translation, const struct doc *group)
{
    struct builder *builder = &translation->builder;
    struct scope scope = {.translation = translation, .section = group};
    struct value programs = value_settled(&scope, "programs");
    struct doc *members = value_list(&scope, programs);
    for (struct doc *member = members->first; member; member = member->next) {
        const char *name = member->text;
        member->text = build_format(builder, "program:%s", name);
        if (!build_find(builder, translation->sections, member->text))
            build_fail(builder, programs.source->origin, "there is no [program:%s]",
                       value_written(programs.source) ?: name);
    }
    return members;
}

/* Each program is a group of its own, unless a [group] lists it. Returns how many there are. */
static uint32_t find_groups(struct translation *translation, struct group *groups)
{
    struct builder *builder = &translation->builder;
    struct doc *listed = build_node(builder, NULL, NULL, DOC_MAP, translation->sections->origin);
    DOC_EACH(section, translation->sections)
        if (section_kind(section) == SECTION_GROUP)
            DOC_EACH(member, members_of(translation, section))
                build_entry(builder, listed, member->text, DOC_SCALAR, section->origin);

    uint32_t count = 0;
    DOC_EACH(section, translation->sections) {
        struct scope scope = {.translation = translation, .section = section};
        enum section_kind kind = section_kind(section);
        if (kind == SECTION_OTHER || build_find(builder, listed, section->key))
            continue;
        if (kind == SECTION_LISTENER && output_is_prefixing_listener(&scope)) {
            translation->prefixes_log_events = true;
            continue;
        }
        int64_t priority = value_integer(&scope, value_settled(&scope, "priority"),
                                         kind == SECTION_LISTENER ? -1 : 999);
        groups[count] = (struct group){section_name(&scope), priority, section, count};
        count++;
    }
    qsort(groups, count, sizeof *groups, compare_groups);
    return count;
}

static void put_group(struct translation *translation, const struct group *group,
                      struct doc *workers)
{
    struct builder *builder = &translation->builder;
    if (section_kind(group->section) != SECTION_GROUP) {
        program_translate(translation, group->section, group->name, workers);
        return;
    }
    const struct doc *members = members_of(translation, group->section);
    for (const struct doc *member = members->first; member && !builder->status;
         member = member->next)
        program_translate(translation, build_find(builder, translation->sections, member->text),
                          group->name, workers);
}

/* A map of lists: the workers of each priority, under the name that their supervisor would like. */
static struct doc *translate_tiers(struct translation *translation)
{
    struct builder *builder = &translation->builder;
    struct doc *tiers = build_node(builder, NULL, NULL, DOC_MAP, translation->sections->origin);
    struct group *groups = build_array(builder, translation->sections->count, sizeof *groups);
    uint32_t count = groups ? find_groups(translation, groups) : 0;
    for (uint32_t i = 0; i < count && !builder->status; i++) {
        const char *name = build_format(builder, "priority.%" PRId64, groups[i].priority);
        put_group(translation, &groups[i],
                  build_entry(builder, tiers, name, DOC_LIST, groups[i].section->origin));
    }
    return tiers;
}

static void move_workers(struct doc *from, struct doc *to)
{
    for (struct doc *worker = from->first, *next; worker; worker = next) {
        next = worker->next;
        worker->next = NULL;
        doc_add(to, NULL, worker);
    }
}

/*
 * In a running tree every priority has a supervisor, so that a reload that adds a program moves no
 * other. --print leaves out those that change nothing.
 */
static void put_children(struct translation *translation, struct doc *tiers, struct doc *root)
{
    struct builder *builder = &translation->builder;
    bool printing = builder->reader->printing;
    if (printing && tiers->count == 1 && tiers->first->count > 1)
        build_scalar(builder, root, "order", "parallel", root->origin);
    struct doc *children = build_node(builder, root, "children", DOC_LIST, root->origin);
    for (struct doc *tier = tiers->first; tier && !builder->status; tier = tier->next) {
        if (!tier->count || (printing && (tiers->count == 1 || tier->count == 1))) {
            move_workers(tier, children);
            continue;
        }
        struct doc *supervisor = build_node(builder, children, NULL, DOC_MAP, tier->origin);
        build_scalar(builder, supervisor, "name", program_claim_name(translation, tier->key),
                     tier->origin);
        build_scalar(builder, supervisor, "order", "parallel", tier->origin);
        move_workers(tier, build_node(builder, supervisor, "children", DOC_LIST, tier->origin));
    }
}

/* A key of [supervisord], unless a flag on the command line overrides it. */
static struct value global_value(const struct scope *scope, const char *key, const char *flag)
{
    struct translation *translation = scope->translation;
    if (!flag)
        return value_get(scope, key);
    return (struct value){
        flag, build_scalar(&translation->builder, NULL, key, flag, translation->sections->origin)};
}

static void put_limits(const struct scope *scope, struct doc *defaults)
{
    struct builder *builder = &scope->translation->builder;
    const struct config_source *source = builder->reader->source;
    const struct {
        const char *key, *flag, *limit;
        int64_t usual; /* supervisord's default, which every system already allows */
    } minimums[] = {{"minfds", source->supervisord.minfds, "nofile", 1024},
                    {"minprocs", source->supervisord.minprocs, "nproc", 200}};
    for (size_t i = 0; i < COUNT_OF(minimums); i++) {
        struct value value = global_value(scope, minimums[i].key, minimums[i].flag);
        const char *count = value_convert(scope, value, VALUE_COUNT);
        if (!count ||
            (!value_written(value.source) && strtol(count, NULL, 10) <= minimums[i].usual))
            continue;
        const char *least = build_format(builder, "%s+", count);
        value_put(scope, build_entry(builder, defaults, "limits", DOC_MAP, value.source->origin),
                  minimums[i].limit, least, value.source);
    }
}

static void put_user(const struct scope *scope, struct doc *defaults)
{
    struct builder *builder = &scope->translation->builder;
    struct value user = global_value(scope, "user", builder->reader->source->supervisord.user);
    /* user=root only quiets a warning of supervisord's. */
    bool drops = user.text && !text_equal(user.text, "root") && !text_equal(user.text, "0");
    if (drops)
        value_put(scope, defaults, "user", user.text, user.source);
    if (drops || scope->translation->changes_user) {
        build_scalar(builder, defaults, "user_env", "false", defaults->origin);
        build_scalar(builder, defaults, "capabilities", "inherit", defaults->origin);
    }
}

static void put_global_environment(struct translation *translation, struct doc *defaults)
{
    struct builder *builder = &translation->builder;
    const struct doc *global = translation->global_environment;
    struct scope server = scope_of(translation, "unix_http_server");
    const char *socket = value_get(&server, "file").text;
    struct doc *env = build_node(builder, defaults, "env", DOC_MAP, global->origin);
    if (!build_find(builder, global, "SUPERVISOR_ENABLED"))
        build_scalar(builder, env, "SUPERVISOR_ENABLED", "1", global->origin);
    if (socket && !build_find(builder, global, "SUPERVISOR_SERVER_URL"))
        value_put(&server, env, "SUPERVISOR_SERVER_URL", build_format(builder, "unix://%s", socket),
                  global);
    DOC_EACH(variable, global)
        value_put(&server, env, variable->key, variable->text, global);
}

static struct doc *translate(struct translation *translation)
{
    struct builder *builder = &translation->builder;
    const struct config_source *source = builder->reader->source;
    struct origin origin = translation->sections->origin;
    struct scope global = scope_of(translation, "supervisord");
    struct value environment = value_get(&global, "environment");
    /* supervisord expands this one twice. */
    if (environment.text)
        environment.text = expand_text(&global, environment.text, environment.source);
    const struct doc *variables = split_environment(builder, environment);
    if (source->supervisord.expects_daemon && !builder->reader->printing &&
        !value_is_true(&global, "nodaemon"))
        build_warn(builder, origin, "nodaemon is not set, but bonsai stays in the foreground");

    struct doc *root = build_node(builder, NULL, NULL, DOC_MAP, origin);
    build_scalar(builder, root, "exit_when_idle", "false", origin);
    struct value pid_file = global_value(&global, "pidfile", source->supervisord.pidfile);
    if (pid_file.text || global.section)
        value_put(&global, root, "pid_file", pid_file.text ? pid_file.text : "supervisord.pid",
                  pid_file.source);
    struct doc *defaults = build_node(builder, root, "defaults", DOC_MAP, origin);
    program_defaults(translation, defaults);
    put_limits(&global, defaults);

    translation->global_environment = variables;
    struct doc *tiers = translate_tiers(translation);
    put_user(&global, defaults);
    put_global_environment(translation, defaults);
    put_children(translation, tiers, root);
    return root;
}

int supervisord_read(struct reader *reader, struct doc **root)
{
    struct translation translation = {.builder.reader = reader};
    struct builder *builder = &translation.builder;
    struct origin origin = {reader->source->path, 1, 1};
    translation.sections = build_node(builder, NULL, NULL, DOC_MAP, origin);
    translation.names = build_node(builder, NULL, NULL, DOC_MAP, origin);
    translation.aliases = build_node(builder, NULL, NULL, DOC_MAP, origin);

    read_file(&translation, reader->source->path, (struct origin){0});
    if (!translation.sections->count)
        build_fail(builder, origin, "the file is empty: expected a section such as [program:NAME]");
    read_includes(&translation);
    sections_review(&translation);
    struct doc *translated = builder->status ? NULL : translate(&translation);
    *root = builder->status ? NULL : translated;
    return build_finish(builder);
}
