/* YAML itself: syntax errors and their hints, anchors, includes, variables and limits. */
#include "config_fixture.h"

static void test_mistakes_get_a_place_a_cause_and_a_hint(void **state)
{
    static const char *const cases[][2] = {
        {"", "etc/t.yaml:1:1: the file is empty"},
        {"# nothing\n", "the file is empty"},
        {"- a\n", "not a map"},
        {"strategy: one_for_all\n", "no `children`"},
        {"children:\n\t- name: a\n", "t.yaml:2:1: "},
        {"children:\n\t- name: a\n", "never a tab"},
        {"children:\n- name: a\n  command: [echo, ${X}]\n", "a variable needs quotes"},
        {"children:\n- name: a\n  command: echo a: b\n", "contains \": \" needs quotes"},
        {"children:\n- name: a\n  command: \"a\\.b\"\n", "single quotes"},
        {"children:\n- name: a\n  command: \"a\n", "a quote is not closed"},
        {"children:\n- name: a\n  command: [echo, a: b]\n", "needs quotes"},
        {"children:\n- name: a\n  command: caf\xe9 x\n", "t.yaml:3:"},
        {"children:\n- name: a\n  command: caf\xe9 x\n", "UTF-8"},
        {"children:\n- name: a\n  command: x\n  name: b\n", "4:3: the key \"name\" is repeated"},
        {"order: parallel\nperiod:\u00a01\nchildren: []\n", "no-break space"},
        {"```yaml\nchildren: []\n```\n", "Markdown fence"},
        {"children: []\n---\nchildren: []\n", "2:1: a second YAML document"},
        {WORKER("user: \"a\\0b\""), "NUL"},
        {WORKER("user: !env USER"), "tags are not supported"},
        {WORKER("user: {{ name }}"), "a key must be text"},
        {WORKER("user: *nobody"), "no anchor &nobody"},
        {"x-a: &a [*a]\n", "no anchor &a"},
        {WORKER("<<: 3"), "<< takes a map"},
        {WORKER("stop_timout: 1"),
         "2:25: unknown key \"stop_timout\"; did you mean \"stop_timeout\""},
        {"children:\n- {name: a, comand: x}", "did you mean \"command\""},
        {"# a\norder:\xc2\xa0parallel\n\nchildren: []", "no-break space"},
        {"Children: []", "did you mean \"children\""},
        {WORKER("restart: permanant"), "did you mean \"permanent\""},
        {WORKER("health: {htp: x}"), "in health; did you mean \"http\""},
        {WORKER("log: {zzz: x}"), "it takes format, timestamps"},
        {WORKER("strategy: one_for_all"), "belongs to a supervisor"},
        {WORKER("grace_period: 1"), "belongs at the top"},
        {WORKER("intensity: 1"), "or to a worker with replicas"},
        {"user: a\nchildren: []", "under `defaults`"},
        {"restart: permanent\nchildren: []", "belongs to a child"},
        {"defaults: {command: x}\nchildren: []", "cannot be inherited"},
        {"children:\n- name: a\n  command: x\n  user:\n", "user has no value"},
        {"children: {a: {command: x}}", "expected a list"},
        {"children: [a]", "expected a map"},
        {"children: [{name: a}]", "needs `command`"},
        {"children: [{command: x}]", "has no name"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void test_files_as_people_save_them(void **state)
{
    static const char *const files[] = {
        "\xef\xbb\xbf"
        "children:\r\n- name: w\r\n  command: x y\r\n",
        "---\nchildren:\n- name: w\n  command: x y\n---\n",
        "{\n\t\"children\":[\n\t\t{\"name\":\"w\",\t\"command\":[\"x\",\"y\"]}\n\t]\n}\n",
        "children:\n- name: w\n  command: >\n    x\n    y\n  env:\n  x-note: [1]\n",
    };
    static const char wide[] = "\xff\xfe"
                               "d\0y\0n\0a\0m\0i\0c\0:\0 \0o\0n\0";
    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_argv(&first_child(files[i])->command, "x|y|");
    assert_int_equal(try_bytes(wide, sizeof wide - 1), 0);
    assert_true(world.config->root->supervisor->dynamic);
}

static void test_own_keys_win_over_merged_and_earlier_merged_over_later(void **state)
{
    (void)state;
    const struct worker_spec *worker =
        first_worker("x-a: &a {user: a, nice: 1}\nx-b: &b {user: b, nice: 2, umask: 7}\n"
                     "children:\n- {name: w, command: x, <<: [*a, *b], nice: 3}\n");
    assert_string_equal(worker->confinement.user, "a");
    assert_int_equal(worker->confinement.nice, 3);
    assert_int_equal(worker->umask, 7);
}

static void test_variables_expand_inside_one_value(void **state)
{
    (void)state;
    const struct child_spec *child = first_child(
        "children:\n- name: w\n  env: {OWN: mine, PORT: 1, OWN0: x, OW: y}\n  command: [x, "
        "'${TRICK}', "
        "'${NO:-a ${SECRET}}', '${EMPTY:-d}', '${EMPTY-d}', '$${NO}', '$NO $$', '${OWN}${PORT}', "
        "'${SECRET:-${NO}}', '${NO:-{a}}', '${BONSAI_NAME}', '${OWN0}${OW}']");
    assert_argv(&child->command, "x|a, b: [c]|a hunter2|d||${NO}|$NO $$|mine1|hunter2|{a}|w|xy|");
    assert_null(strstr(child->command.written, "hunter2"));
    assert_refused(WORKER("user: '${NO}'"), "2:31: the variable NO is not set");
    assert_refused(WORKER("user: '${EMPTY:?who runs it}'"), "EMPTY is required: who runs it");
    assert_refused(WORKER("user: '${EMPTY}'"), "is empty");
    assert_refused(WORKER("user: '${1}'"), "write $${");
    assert_refused(WORKER("user: '${A:-b'"), "not closed");
    assert_refused(WORKER("env: {A: b}, user: '${A}'"), "A is not set");
}

static void test_no_error_shows_a_variables_value(void **state)
{
    static const char *const keys[] = {
        "restart", "retries",  "stop_timeout", "stop_signal", "umask",   "ready",   "log",
        "listen",  "schedule", "env_file",     "replicas",    "enabled", "seccomp", "events"};
    char yaml[200];
    (void)state;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        snprintf(yaml, sizeof yaml, WORKER("%s: '${SECRET}'"), keys[i]);
        assert_refused(yaml, "${SECRET}");
    }
    assert_refused(WORKER("health: {http: 'http://${SECRET}:x/'}"), "${SECRET}");
    assert_refused(WORKER("seccomp: {profile: '${SECRET}'}"), "${SECRET}");
    assert_refused("include: '${SECRET}'", "${SECRET}");
    put("etc/hunter2", "hunter2\n");
    assert_refused(WORKER("env_file: '${SECRET}'"), "${SECRET}:1:8: expected NAME=VALUE");
}

static void test_includes_append_children_once_each(void **state)
{
    (void)state;
    put("etc/d/a.yaml", "children: [{name: a, command: x, env_file: e}]\ninclude: more/c.yaml");
    put("etc/d/b.yaml", "");
    put("etc/d/e", "K=v");
    put("etc/d/more/c.yaml", "children: [{name: c, command: x}]");
    const struct child_spec *root =
        load("include: [d/*.yaml, '*.yaml', none/*, d/a.yaml]\n" WORKER(""))->root;
    assert_int_equal(root->supervisor->child_count, 3);
    assert_string_equal(child_at(root, 0)->name, "w");
    assert_env(child_at(root, 1), "K=v|");
    assert_string_equal(config_origin(child_at(root, 2)).file, "etc/d/more/c.yaml");
    assert_refused("include: gone.yaml", "1:10: cannot read etc/gone.yaml");
    put("etc/d/b.yaml", "strategy: one_for_all");
    assert_refused("include: d/b.yaml", "etc/d/b.yaml:1:1: an included file takes only");
    put("etc/d/b.yaml", "include: ../d/b.yaml");
    assert_refused("include: d/b.yaml", "cannot read");
}

static void assert_repetition_refused(const char *head, const char *piece, size_t count,
                                      const char *part)
{
    CLEANUP(buffer_free) struct buffer yaml = {0};
    buffer_string(&yaml, head);
    for (size_t i = 0; i < count; i++)
        buffer_format(&yaml, piece, i);
    assert_refused(buffer_text(&yaml), part);
}

static void test_input_past_a_limit_is_refused(void **state)
{
    (void)state;
    assert_repetition_refused("", "[", 100000, "nested more than 80 deep");
    assert_repetition_refused("", "# a comment, 32 bytes in length\n", 600000, "16 MiB");
    assert_repetition_refused("", "%%TAG !a%zu! b\n", 100000, "%TAG directives");
    assert_repetition_refused("x-a: [", "1,", 500001, "more than 500000 values");
    assert_repetition_refused("children:\n- name: w\n  command: x\n  user: ", "${A:-", 100,
                              "nested more than 16");
    assert_refused("children: [{name: a, command: x, replicas: 60000},"
                   "{name: b, command: x, replicas: 60000}]",
                   "at most 100000 children");

    CLEANUP(buffer_free) struct buffer yaml = {0};
    buffer_string(&yaml, "x-0: &a0 [1, 1]\n");
    for (int i = 1; i < 40; i++)
        buffer_format(&yaml, "x-%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_refused(buffer_text(&yaml), "aliases expand to more than");

    buffer_clear(&yaml);
    buffer_string(&yaml, "x-0: &a0 1\n");
    for (int i = 1; i < 100; i++)
        buffer_format(&yaml, "x-%d: &a%d [*a%d]\n", i, i, i - 1);
    assert_refused(buffer_text(&yaml), "nested more than 80 deep");

    buffer_clear(&yaml);
    buffer_string(&yaml,
                  "children:\n- name: w\n  replicas: 90000\n  command:\n  - ${BONSAI_REPLICA}");
    buffer_repeat(&yaml, 'x', 100000);
    assert_refused(buffer_text(&yaml), "too large");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(test_mistakes_get_a_place_a_cause_and_a_hint),
        CONFIG_TEST(test_files_as_people_save_them),
        CONFIG_TEST(test_own_keys_win_over_merged_and_earlier_merged_over_later),
        CONFIG_TEST(test_variables_expand_inside_one_value),
        CONFIG_TEST(test_no_error_shows_a_variables_value),
        CONFIG_TEST(test_includes_append_children_once_each),
        CONFIG_TEST(test_input_past_a_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
