/* Comparing two versions of a child, and printing a file so that it compares equal. */
#include "base/json.h"
#include "config_fixture.h"

static void assert_change(const char *before, const char *after, enum change change,
                          const char *keys)
{
    CLEANUP(buffer_free) struct buffer named = {0};
    struct config *old = load_apart(before);
    enum change found = config_compare(child_at(old->root, 0), first_child(after), &named);
    config_free(old);
    assert_string_equal(buffer_text(&named), keys);
    assert_int_equal(found, change);
}

static void test_each_key_is_noticed_and_is_live_or_not(void **state)
{
    static const struct {
        const char *key, *one, *other;
        enum change change;
    } cases[] = {
        {"restart", "transient", "temporary", CHANGE_LIVE},
        {"restart_delay", "{min: 100ms}", "{min: 100ms, jitter: 0.1}", CHANGE_LIVE},
        {"retries", "1", "unlimited", CHANGE_LIVE},
        {"min_uptime", "1", "2", CHANGE_LIVE},
        {"success", "[0, 200]", "[0, 201]", CHANGE_LIVE},
        {"health", "{http: 'http://h/a'}", "{http: 'http://h/b'}", CHANGE_LIVE},
        {"health", "{tcp: 1}", "{tcp: 1, interval: 1}", CHANGE_LIVE},
        {"health", "{watchdog: 1}", "{watchdog: 2}", CHANGE_RESTART},
        {"stop_signal", "INT", "QUIT", CHANGE_LIVE},
        {"stop_command", "a", "a b", CHANGE_LIVE},
        {"forward_signals", "HUP", "USR1", CHANGE_LIVE},
        {"schedule", "'@daily'", "'@hourly'", CHANGE_LIVE},
        {"env", "{A: 1}", "{A: 2}", CHANGE_RESTART},
        {"directory", "/a", "/b", CHANGE_RESTART},
        {"ready", "notify", "{file: f}", CHANGE_RESTART},
        {"log", "raw", "{format: raw, on_full: drop}", CHANGE_RESTART},
        {"stderr_log", "merge", "json", CHANGE_RESTART},
        {"listen", "80", "'h:80'", CHANGE_RESTART},
        {"user", "a", "b", CHANGE_RESTART},
        {"limits", "{core: 0}", "{core: 0+}", CHANGE_RESTART},
        {"nice", "0", "1", CHANGE_RESTART},
        {"resources", "{cpu: 1}", "{cpu: 2}", CHANGE_RESTART},
        {"events", "TICK_5", "TICK_60", CHANGE_RESTART},
    };
    char one[200], other[200];
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        snprintf(one, sizeof one, WORKER("%s: %s"), cases[i].key, cases[i].one);
        snprintf(other, sizeof other, WORKER("%s: %s"), cases[i].key, cases[i].other);
        assert_change(one, one, CHANGE_NONE, "");
        assert_change(WORKER(""), one, cases[i].change, cases[i].key);
        assert_change(one, other, cases[i].change, cases[i].key);
    }
}

static void test_only_values_count(void **state)
{
    (void)state;
    assert_change(WORKER("env: {A: 1, B: 2}, listen: 8080, stop_timeout: 30"),
                  "\n\nchildren: [{command: [x], name: w, env: {B: 2, A: 1}, listen: '${PORT}'}]",
                  CHANGE_NONE, "");
    assert_change(WORKER("seccomp: {deny: [a]}"),
                  "children: [{name: w, command: y, retries: 1, seccomp: {allow: [a]}}]",
                  CHANGE_RESTART, "retries, command, seccomp");
}

static void test_supervisors_change_live_unless_their_kind_does(void **state)
{
    (void)state;
    assert_change("children: [{name: w, children: []}]",
                  "children: [{name: w, strategy: one_for_all, children: [{name: a, command: x}]}]",
                  CHANGE_LIVE, "strategy");
    assert_change("children: [{name: w, dynamic: on, defaults: {user: a}}]",
                  "children: [{name: w, dynamic: on, defaults: {user: b}}]", CHANGE_LIVE,
                  "defaults");
    assert_change(WORKER("replicas: 1"), WORKER("replicas: 2"), CHANGE_LIVE, "replicas");
    assert_change(WORKER(""), WORKER("replicas: 1"), CHANGE_RESTART, "replicas");
    assert_change(WORKER(""), "children: [{name: w, children: []}]", CHANGE_RESTART, "command");
}

static const char *print(const char *yaml, struct buffer *out)
{
    put(TOP_FILE, yaml);
    if (config_print(&HOST, &SOURCE, out, &world.error) != 0)
        fail_msg("%s", world.error.text);
    return buffer_text(out);
}

static void test_print_needs_nothing_of_this_machine(void **state)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    (void)state;
    put("etc/d/a.yaml", "children: [{name: a, command: \"a\\nb\\n\", env_file: [e, /f], user: ~}]");
    assert_string_equal(
        print("x-a: &a {nice: '${NO}'}\ninclude: d/*\nchildren:\n"
              "- {name: 'w${NO}', <<: *a, command: [x, '${SECRET}', 'null'], enabled: '${NO}'}",
              &out),
        "children:\n"
        "  - name: w${NO}\n"
        "    command: [x, \"${SECRET}\", \"null\"]\n"
        "    enabled: ${NO}\n"
        "    nice: ${NO}\n"
        "  - name: a\n"
        "    command: |\n      a\n      b\n"
        "    env_file: [d/e, /f]\n"
        "    user: ~\n");
    put(TOP_FILE, WORKER("nice: high"));
    assert_int_equal(config_print(&HOST, &SOURCE, &out, &world.error), -EINVAL);
}

static void test_any_text_survives_printing(void **state)
{
    static const char *const pieces[] = {"",  " ", "\n",   "\t", "a",        "-", ":",
                                         "#", "'", "\"",   "\\", ",",        "[", "}",
                                         "~", "?", "null", "\r", "\xc3\xa9", "|"};
    const size_t count = COUNT_OF(pieces);
    CLEANUP(buffer_free) struct buffer yaml = {0};
    CLEANUP(buffer_free) struct buffer out = {0};
    (void)state;
    buffer_string(&yaml, "children:\n- {name: u, command: [\"\\N\\L\\P\\x7f\\ufeff\\e\\_\"]}\n");
    for (size_t i = 0; i < count * count * count; i++) {
        char text[32], array[128];
        struct buffer quoted = BUFFER_OVER(array);
        snprintf(text, sizeof text, "%s%s%s", pieces[i % count], pieces[i / count % count],
                 pieces[i / count / count]);
        json_string(&quoted, text);
        buffer_format(&yaml, "- {name: w%zu, command: [x, %s], alias: %s}\n", i,
                      buffer_text(&quoted), *text ? buffer_text(&quoted) : "a");
    }
    struct config *before = load_apart(buffer_text(&yaml));
    const struct config *after = load(print(buffer_text(&yaml), &out));
    for (uint32_t i = 0; i < before->child_count; i++)
        if (config_compare(child_at(before->root, i), child_at(after->root, i), NULL))
            fail_msg("\"%s\" changed", child_at(before->root, i)->worker->alias);
    config_free(before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(test_each_key_is_noticed_and_is_live_or_not),
        CONFIG_TEST(test_only_values_count),
        CONFIG_TEST(test_supervisors_change_live_unless_their_kind_does),
        CONFIG_TEST(test_print_needs_nothing_of_this_machine),
        CONFIG_TEST(test_any_text_survives_printing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
