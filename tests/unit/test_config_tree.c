/* Whole trees: inherited defaults, replicas, sharing, and children that are bound later. */
#include "config_fixture.h"

static int add_child(const struct child_spec *supervisor, const char *yaml, struct config **added)
{
    return config_load_child(&HOST, supervisor, "new", yaml, strlen(yaml), added, &world.error);
}

static void test_restart_and_retries_depend_on_their_context(void **state)
{
    (void)state;
    const struct child_spec *root =
        load("auto_shutdown: any_significant\nintensity: 3\nchildren:\n"
             "- {name: a, command: x, ready: exit, significant: true}\n"
             "- {name: b, command: x, significant: true, retries: 2}\n"
             "- {name: c, auto_shutdown: all_significant, children: [{name: d, command: x}]}\n"
             "- {name: e, dynamic: true}\n")
            ->root;
    assert_int_equal(child_at(root, 0)->policy->restart, RESTART_TEMPORARY);
    assert_int_equal(child_at(root, 0)->policy->retries, UNLIMITED);
    assert_int_equal(child_at(root, 1)->policy->restart, RESTART_TRANSIENT);
    assert_int_equal(child_at(root, 1)->policy->retries, 2);
    assert_int_equal(child_at(root, 2)->policy->restart, RESTART_TRANSIENT);
    assert_int_equal(child_at(root, 2)->supervisor->intensity, UNSET);
    assert_int_equal(child_at(child_at(root, 2), 0)->policy->retries, 10);
    assert_int_equal(child_at(root, 3)->supervisor->order, ORDER_PARALLEL);
    assert_string_equal(root->name, ROOT_NAME);
    assert_non_null(root->policy);
}

static void test_impossible_trees_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {WORKER("significant: true"), "needs auto_shutdown"},
        {"auto_shutdown: any_significant\n" WORKER("significant: true, restart: permanent"),
         "a permanent child never ends"},
        {"auto_shutdown: any_significant\n" WORKER("significant: true, schedule: every 1h"),
         "a scheduled worker never ends"},
        {"dynamic: true\nstrategy: one_for_all", "always one_for_one"},
        {"dynamic: true\norder: sequential", "always parallel"},
        {"children: []\nmax_children: 1", "needs dynamic"},
        {"dynamic: true\ndefaults: {nice: 99}", "2:18: nice"},
        {WORKER("replicas: 0, nice: 99"), "nice"},
        {WORKER("") "- {name: s, children: [{name: w, command: x}]}",
         "3:31: the name \"w\" is already used at etc/t.yaml:2"},
        {WORKER("replicas: 2") "- {name: w.1, command: x}", "\"w.1\" is already used"},
        {"children: [{name: .., command: x}]", "letters, digits"},
        {"children: [{name: -a, command: x}]", "letters, digits"},
        {"children: [{name: a/b, command: x}]", "letters, digits"},
        {"children: [{command: x, name: "
         "a1234567890123456789012345678901234567890123456789012345678901234}]",
         "at most 64"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void test_nearer_defaults_win_and_env_merges(void **state)
{
    (void)state;
    put("etc/outer", "F=outer\nO=1");
    put("etc/own", "F=own\nA=file");
    const struct child_spec *inner = first_child(
        "defaults: {user: u, nice: 1, restart: transient, env: {A: 1, B: 1}, env_file: outer}\n"
        "children:\n- name: s\n  defaults: {nice: 2, env: {B: 2, N: '${BONSAI_NAME}'}}\n  "
        "children:\n"
        "  - {name: a, command: x}\n  - {name: off, command: ['${NO}'], enabled: '${NO:-false}'}\n"
        "  - {name: b, command: x}\n  - {name: c, command: x, user: null, env_file: own, env: {B: "
        "3}}\n");
    assert_int_equal(inner->policy->restart, RESTART_PERMANENT);
    assert_int_equal(inner->supervisor->child_count, 3);
    assert_int_equal(child_at(inner, 0)->policy->restart, RESTART_TRANSIENT);
    assert_int_equal(child_at(inner, 0)->worker->confinement.nice, 2);
    assert_string_equal(child_at(inner, 0)->worker->confinement.user, "u");
    assert_env(child_at(inner, 0), "A=1|B=2|F=outer|N=a|O=1|");
    assert_env(child_at(inner, 1), "A=1|B=2|F=outer|N=b|O=1|");
    assert_env(child_at(inner, 2), "A=file|B=3|F=own|N=c|");
    assert_null(child_at(inner, 2)->worker->confinement.user);
}

static void test_the_grace_period_follows_the_file_and_the_runtime(void **state)
{
    (void)state;
    assert_int_equal(load(WORKER(""))->top.grace_period, 10 * SECOND);
    assert_int_equal(load("grace_period: 4\n" WORKER("stop_timeout: 9"))->top.grace_period,
                     4 * SECOND);
    assert_int_equal(load("shutdown_delay: 2\n" WORKER("stop_timeout: 9"))->top.grace_period,
                     21 * SECOND);
    struct config_host pod = HOST;
    struct config *config;
    pod.environment = (const char *const[]){"KUBERNETES_SERVICE_HOST=10.0.0.1", NULL};
    assert_int_equal(config_load(&pod, &SOURCE, &config, &world.error), 0);
    assert_int_equal(config->top.grace_period, 41 * SECOND);
    config_free(config);
}

static void test_replicas_split_their_keys_with_the_group(void **state)
{
    (void)state;
    const struct child_spec *group = first_child(
        "auto_shutdown: all_significant\nchildren:\n- {name: w, command: [x, '${BONSAI_REPLICA}'], "
        "replicas: CPUs, significant: true, autostart: false, intensity: 5, restart_delay: 7}");
    const struct supervisor_spec *spec = group->supervisor;
    const struct child_spec *last = child_at(group, 2);
    assert_true(spec->replicated && spec->replicas == 3 && spec->order == ORDER_PARALLEL);
    assert_true(spec->intensity == 5 && group->policy->significant && !group->policy->autostart);
    assert_true(!last->policy->significant && last->policy->autostart);
    assert_true(last->policy->restart == RESTART_TRANSIENT && last->policy->retries == UNLIMITED);
    assert_int_equal(last->policy->delay.min, 7 * SECOND);
    assert_string_equal(last->name, "w.2");
    assert_argv(&last->command, "x|2|");
    assert_ptr_equal(last->worker, child_at(group, 0)->worker);
    assert_true(world.config->worker_count == 3 && world.config->longest_name == 3);
    group = first_child(WORKER("replicas: 2, ready: {tcp: '800${BONSAI_REPLICA}'}"));
    assert_int_equal(child_at(group, 1)->worker->ready.address.port, 8001);
}

static void test_similar_workers_share_everything_but_their_names(void **state)
{
    CLEANUP(buffer_free) struct buffer yaml = {0};
    (void)state;
    buffer_string(&yaml, "children:\n");
    for (int i = 0; i < 1000; i++)
        buffer_format(&yaml, "- {name: w%d, command: [x, y], user: u, log: raw, env: {A: b}}\n", i);
    const struct config *config = load(buffer_text(&yaml));
    const struct child_spec *first = child_at(config->root, 0), *last = child_at(config->root, 999);
    assert_true(first->worker == last->worker && first->policy == last->policy);
    assert_true(first->command.argv == last->command.argv);
    assert_true(config->workers == first->worker && !config->workers->next);
    assert_null(config->root->supervisor->recipe);
}

static void test_an_added_child_inherits_defaults_as_they_were_loaded(void **state)
{
    struct config *added = NULL;
    (void)state;
    put("etc/e", "F=then");
    const struct child_spec *pool =
        first_child("defaults: {env_file: e, stop_command: [kill, '${OWN}']}\n"
                    "children: [{name: pool, dynamic: true, intensity: 1, defaults: {user: u}}]");
    put("etc/e", "F=now");
    assert_int_equal(
        add_child(pool, "{\"name\":\"t\",\"command\":[\"x\"],\"env\":{\"OWN\":\"1\"}}", &added), 0);
    assert_env(added->root, "F=then|OWN=1|");
    assert_argv(&added->root->worker->stop_command, "kill|1|");
    assert_string_equal(added->root->worker->confinement.user, "u");
    assert_int_equal(added->root->policy->retries, UNLIMITED);
    assert_true(added->base == world.config && world.config->references == 2);
    config_free(added);
    assert_int_equal(add_child(pool, "name: t\ncomand: x", &added), -EINVAL);
    assert_error_has("new:2:1: unknown key");
    assert_int_equal(add_child(pool, "{name: t, command: x, enabled: no}", &added), -EINVAL);
    assert_int_equal(world.config->references, 2);
}

static void test_supervisors_added_to_each_other_stop_at_the_depth_limit(void **state)
{
    struct config *chain[MAX_TREE_DEPTH] = {0};
    (void)state;
    const struct child_spec *parent = load("dynamic: true")->root;
    size_t count = 0;
    while (!add_child(parent, "{name: s, dynamic: true}", &chain[count]))
        parent = chain[count++]->root;
    assert_int_equal(count, MAX_TREE_DEPTH - 1);
    assert_error_has("nested more than 32 deep");
    while (count)
        config_free(chain[--count]);
}

static void test_scaling_keeps_the_replicas_that_there_are(void **state)
{
    struct config *larger = NULL, *again = NULL;
    (void)state;
    const struct child_spec *group =
        first_child("defaults: {env: {N: '${BONSAI_REPLICA}'}}\n" WORKER("replicas: 2"));
    assert_int_equal(config_scale(&HOST, group, 4, &larger, &world.error), 0);
    assert_ptr_equal(child_at(larger->root, 1)->worker, child_at(group, 1)->worker);
    assert_env(child_at(larger->root, 3), "N=3|");
    assert_int_equal(config_compare(group, larger->root, NULL), CHANGE_NONE);
    assert_int_equal(config_scale(&HOST, larger->root, 3, &again, &world.error), 0);
    assert_int_equal(config_compare(child_at(larger->root, 2), child_at(again->root, 2), NULL),
                     CHANGE_NONE);
    config_free(larger);
    assert_ptr_equal(again->base, world.config);
    assert_string_equal(child_at(again->root, 2)->name, "w.2");
    config_free(again);

    group = first_child(WORKER("replicas: 1"));
    assert_int_equal(config_scale(&HOST, group, 2, &larger, &world.error), 0);
    assert_ptr_equal(child_at(larger->root, 1)->worker, child_at(group, 0)->worker);
    config_free(larger);
    assert_int_equal(config_scale(&HOST, child_at(group, 0), 2, &larger, &world.error), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(test_restart_and_retries_depend_on_their_context),
        CONFIG_TEST(test_impossible_trees_are_refused),
        CONFIG_TEST(test_nearer_defaults_win_and_env_merges),
        CONFIG_TEST(test_the_grace_period_follows_the_file_and_the_runtime),
        CONFIG_TEST(test_replicas_split_their_keys_with_the_group),
        CONFIG_TEST(test_similar_workers_share_everything_but_their_names),
        CONFIG_TEST(test_an_added_child_inherits_defaults_as_they_were_loaded),
        CONFIG_TEST(test_supervisors_added_to_each_other_stop_at_the_depth_limit),
        CONFIG_TEST(test_scaling_keeps_the_replicas_that_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
