/* Makes each allocation fail in turn. The linker sends them here; ASan watches for the rest. */
#include "config_fixture.h"

#include <stdlib.h>

static long until_failure = -1;

static bool must_fail(void)
{
    return until_failure-- == 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names */
#define WRAP(type, name, parameters, arguments)                                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return must_fail() ? NULL : __real_##name arguments;                                       \
    }

WRAP(void *, calloc, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, (void *old, size_t size), (old, size))
WRAP(void *, arena_allocate, (struct arena * arena, size_t size), (arena, size))
WRAP(void *, arena_array, (struct arena * arena, size_t count, size_t size), (arena, count, size))
WRAP(void *, arena_copy, (struct arena * arena, const void *from, size_t size), (arena, from, size))
WRAP(char *, arena_text, (struct arena * arena, const char *text, size_t size), (arena, text, size))
WRAP(char *, arena_string, (struct arena * arena, const char *text), (arena, text))
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

static const char EVERYTHING[] =
    "x-base: &base {user: u, capabilities: [chown], limits: {core: 0}}\n"
    "include: [d/*.yaml, d/a.yaml]\n"
    "defaults: {env: {A: '${PORT}'}, env_file: e, log: {file: f}}\n"
    "machine: {mounts: [{target: /t, type: tmpfs}], sysctl: {a.b: 1}, modules: [m],\n"
    "          network: {eth0: {address: 10.0.0.2/8}}}\n"
    "children:\n"
    "- {name: r, command: [x, '${BONSAI_REPLICA}'], replicas: 2, env: ['N=${BONSAI_NAME}']}\n"
    "- {name: w, command: 'x $Y', <<: *base, listen: ['h:1', /s], schedule: '@daily',\n"
    "   health: {http: 'http://u@h/'}, ready: {command: a b}, seccomp: {profile: p}, events: "
    "TICK,\n"
    "   stderr_log: '${NO:-merge}'}\n";

static int attempt_load(struct config **config, struct buffer *out)
{
    (void)out;
    return config_load(&HOST, &SOURCE, config, &world.error);
}

static int attempt_print(struct config **config, struct buffer *out)
{
    (void)config;
    return config_print(&HOST, &SOURCE, out, &world.error);
}

static int attempt_add(struct config **config, struct buffer *out)
{
    static const char child[] = "{name: t, command: x}";
    (void)out;
    return config_load_child(&HOST, world.config->root, "new", child, strlen(child), config,
                             &world.error);
}

static int attempt_scale(struct config **config, struct buffer *out)
{
    (void)out;
    return config_scale(&HOST, child_at(world.config->root, 0), 4, config, &world.error);
}

static void assert_same_tree(const struct child_spec *a, const struct child_spec *b)
{
    assert_int_equal(config_compare(a, b, NULL), CHANGE_NONE);
    for (uint32_t i = 0; a->supervisor && i < a->supervisor->child_count; i++)
        assert_same_tree(child_at(a, i), child_at(b, i));
}

/* A failed allocation gives -ENOMEM or, where it did no harm, the very same result. */
static void fail_each_allocation(int (*attempt)(struct config **config, struct buffer *out))
{
    struct config *whole = NULL;
    CLEANUP(buffer_free) struct buffer whole_text = {0};
    assert_int_equal(attempt(&whole, &whole_text), 0);
    bool reached = true;
    for (long nth = 0; reached; nth++) {
        struct config *config = NULL;
        CLEANUP(buffer_free) struct buffer text = {0};
        until_failure = nth;
        int result = attempt(&config, &text);
        reached = until_failure < 0;
        until_failure = -1;
        if (result && result != -ENOMEM)
            fail_msg("allocation %ld: %s", nth, world.error.text);
        if (!result)
            assert_string_equal(buffer_text(&text), buffer_text(&whole_text));
        if (config && whole)
            assert_same_tree(whole->root, config->root);
        config_free(config);
    }
    config_free(whole);
}

static void test_every_allocation_may_fail(void **state)
{
    (void)state;
    put("etc/d/a.yaml", "children: [{name: a, command: x y, env_file: ../e}]");
    put("etc/e", "B='1'\n");
    put("etc/d/../e", "C=2\n");
    put("etc/p", "{\"defaultAction\": \"SCMP_ACT_ALLOW\"}");
    load(EVERYTHING);
    fail_each_allocation(attempt_load);
    fail_each_allocation(attempt_print);
    fail_each_allocation(attempt_add);
    fail_each_allocation(attempt_scale);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CONFIG_TEST(test_every_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
