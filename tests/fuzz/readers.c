#include "readers.h"

#include "base/text.h"

#define PRINTED "/etc/.printed"

/* A larger tree takes the same paths, only more slowly. */
enum {
    MOST_COMPARED = 200
};

/* Pointers to the children of a tree, each before its own. */
struct flat {
    const struct child_spec *children[MOST_COMPARED + 1];
    uint32_t count;
};

static void flatten(const struct child_spec *child, bool supervisors_too, struct flat *flat)
{
    if (child->worker || supervisors_too)
        flat->children[flat->count++] = child;
    for (uint32_t i = 0; child->supervisor && i < child->supervisor->child_count; i++)
        flatten(&child->supervisor->children[i], supervisors_too, flat);
}

static void check_worker(const struct child_spec *child)
{
    const struct worker_spec *worker = child->worker;
    REQUIRE(child->command.argv && child->command.argv[0], "%s", child->name);
    for (uint32_t i = 0; i < worker->env.count; i++)
        REQUIRE(strchr(worker->env.items[i], '=') > worker->env.items[i], "%s", child->name);
    const char *target = worker->health.http_target ?: worker->ready.http_target ?: "/";
    REQUIRE(*target == '/' && !strpbrk(target, " \r\n"), "%s", target);
    const char *const shown[] = {
        child->command.written,         worker->stop_command.written,   worker->directory.written,
        worker->ready.command.written,  worker->ready.address.written,  worker->ready.text.written,
        worker->health.command.written, worker->health.address.written, worker->log.file.written,
    };
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        files_require_discreet(shown[i]);
}

/* Scaling a group to the size that it has must change nothing, and to one more must not crash. */
static void check_group(const struct child_spec *group)
{
    uint32_t count = group->supervisor->child_count;
    struct config *scaled;
    struct error error;
    if (config_scale(&FILES_HOST, group, count + 1, &scaled, &error) < 0) {
        files_require_located(&error);
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        REQUIRE(config_compare(&group->supervisor->children[i],
                               &scaled->root->supervisor->children[i], NULL) == CHANGE_NONE,
                "%s", group->name);
    for (uint32_t i = 0; i <= count; i++)
        REQUIRE(text_equal(config_origin(&scaled->root->supervisor->children[i]).file,
                           config_origin(group).file),
                "%s", group->name);
    check_worker(&scaled->root->supervisor->children[count]);
    config_free(scaled);
}

static void check_tree(const struct config *config)
{
    struct flat flat = {0};
    flatten(config->root, true, &flat);
    REQUIRE(flat.count == config->child_count + 1, "%u of %u", flat.count, config->child_count);
    for (uint32_t i = 0; i < flat.count; i++) {
        const struct child_spec *child = flat.children[i];
        REQUIRE(!child->worker != !child->supervisor && child->policy, "%s", child->name);
        REQUIRE(*child->name && strlen(child->name) <= MAX_NAME_LENGTH, "%s", child->name);
        REQUIRE(config_origin(child).file && config_origin(child).line, "%s", child->name);
        for (uint32_t earlier = 0; earlier < i; earlier++)
            REQUIRE(!text_equal(flat.children[earlier]->name, child->name), "%s", child->name);
        if (child->worker)
            check_worker(child);
        else if (child->supervisor->replicated)
            check_group(child);
    }
    for (uint32_t i = 0; i < config->warnings.count; i++)
        files_require_discreet(config->warnings.items[i]);
}

static void require_same(const struct config *config, const struct config *again,
                         bool supervisors_too, const char *yaml)
{
    struct flat before = {0}, after = {0};
    REQUIRE(again->child_count <= config->child_count, "%s", yaml);
    flatten(config->root, supervisors_too, &before);
    flatten(again->root, supervisors_too, &after);
    REQUIRE(before.count == after.count, "%s", yaml);
    for (uint32_t i = 0; i < before.count; i++) {
        char text[256];
        struct buffer keys = BUFFER_OVER(text);
        const struct child_spec *a = before.children[i], *b = after.children[i];
        REQUIRE(text_equal(a->name, b->name) && config_compare(a, b, &keys) == CHANGE_NONE,
                "%s differs in %s after\n%s", a->name, buffer_text(&keys), yaml);
    }
    REQUIRE(config->top.grace_period == again->top.grace_period &&
                config->top.exit_when_idle == again->top.exit_when_idle &&
                text_equal(config->top.pid_file, again->top.pid_file),
            "%s", yaml);
}

static void check_printed(const struct config_source *source, const struct config *config,
                          struct buffer *printed)
{
    const struct config_source copy = {.path = PRINTED, .format = FORMAT_YAML};
    const char *yaml = buffer_text(printed);
    struct config *again;
    struct error error;
    bool is_supervisord = config_format_of(source) == FORMAT_SUPERVISORD;
    if (strstr(yaml, "not carried over"))
        return;
    files_add(PRINTED, (struct input){yaml, printed->length});
    REQUIRE(config_load(&FILES_HOST, &copy, &again, &error) == 0, "%s in\n%s", error.text, yaml);
    /* Printing leaves out the supervisors of supervisord's priorities where they do nothing. */
    require_same(config, again, !is_supervisord, yaml);
    config_free(again);
}

/* supervisord cuts a value up after expanding it. Printed, a variable is always one piece. */
static bool is_cut_by_a_variable(const struct config_source *source, struct input input)
{
    return config_format_of(source) == FORMAT_SUPERVISORD &&
           (memmem(input.bytes, input.length, "ENV_TRICK", 9) ||
            memmem(input.bytes, input.length, "ENV_EMPTY", 9));
}

void readers_check(const char *path, struct input input)
{
    const struct config_source source = {.path = path, .exit_on_fatal = input.length % 2};
    CLEANUP(buffer_free) struct buffer printed = {0};
    struct config *config = NULL;
    struct error error;
    files_serve(path, input);
    if (config_load(&FILES_HOST, &source, &config, &error) < 0)
        files_require_located(&error);
    if (config && config->child_count > MOST_COMPARED) {
        config_free(config);
        return;
    }
    if (config)
        check_tree(config);
    /* Printing goes on where loading stops for lack of a variable or a file. */
    if (config || strstr(error.text, "variable") || strstr(error.text, "cannot read")) {
        int result = config_print(&FILES_HOST, &source, &printed, &error);
        bool is_alike = config && !is_cut_by_a_variable(&source, input);
        REQUIRE(result == 0 || !is_alike || strstr(error.text, "YAML cannot hold") ||
                    strstr(error.text, "holds a control character"),
                "%s", error.text);
        /* A process's name is there for all to see, whatever it was made from. */
        if (!strstr(buffer_text(&printed), "the variable in process_name"))
            files_require_discreet(buffer_text(&printed));
        if (is_alike && result == 0)
            check_printed(&source, config, &printed);
    }
    config_free(config);
}
