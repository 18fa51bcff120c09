#include "config_fixture.h"

#include "../../init/config/document.h"
#include "config/seccomp_profile.h"

#define TREE WORKER("seccomp: {profile: /p.json}")
#define RULE(keys)                                                                                 \
    "{\"defaultAction\": \"SCMP_ACT_ERRNO\", \"syscalls\": [\n"                                    \
    "{\"names\": [\"read\"], \"action\": \"SCMP_ACT_ALLOW\"" keys "}]}"
#define ARGUMENT(keys) RULE(", \"args\": [{" keys "}]")

static const struct seccomp_profile *profile_of(const struct config *config)
{
    return child_at(config->root, 0)->worker->confinement.seccomp.profile;
}

static void binds_every_field(void **state)
{
    (void)state;
    put("/p.json",
        "\xef\xbb\xbf{\r\n\t\"defaultAction\": \"SCMP_ACT_ERRNO\", \"defaultErrno\": "
        "\"ENOSYS\",\r\n"
        "\t\"archMap\": [{\"architecture\": \"SCMP_ARCH_X86_64\",\r\n"
        "\t\t\"subArchitectures\": [\"SCMP_ARCH_X86\"]}, {\"subArchitectures\": null}],\r\n"
        "\t\"syscalls\": [{\"name\": \"a\", \"Action\": \"SCMP_ACT_ERRNO\", \"args\": null},\r\n"
        "\t\t{\"names\": [\"b\", \"c\"], \"action\": \"SCMP_ACT_LOG\", \"comment\": \"\",\r\n"
        "\t\t\"args\": [{\"index\": 5, \"value\": 18446744073709551615, \"op\": \"SCMP_CMP_GT\"}],"
        "\"includes\": {\"minKernel\": \"4.8\"}, \"excludes\": {\"caps\": [\"CAP_KILL\"]}}]}\r\n");
    const struct seccomp_profile *profile = profile_of(load(TREE));
    assert_int_equal(profile->fallback.code, ENOSYS);
    assert_int_equal(profile->abis, ABI_X86);
    assert_int_equal(profile->rule_count, 2);
    assert_string_equal(profile->rules[0].names.items[0], "a");
    assert_int_equal(profile->rules[0].action.code, EPERM);
    const struct profile_rule *rule = &profile->rules[1];
    assert_int_equal(rule->action.verdict, VERDICT_LOG);
    assert_int_equal(rule->arguments[0].index, 5);
    assert_true(rule->arguments[0].value == UINT64_MAX);
    assert_int_equal(rule->includes.min_kernel, seccomp_profile_kernel("4.8.17-generic"));
    assert_string_equal(rule->excludes.capabilities.items[0], "CAP_KILL");
    assert_string_equal(rule->origin.file, "/p.json");
    assert_int_equal(rule->origin.line, 6);
}

static void refuses_what_it_cannot_be_sure_of(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"[]", "/p.json:1:1: a seccomp profile needs an object"},
        {"{}", "'defaultAction' is missing"},
        {"{\"defaultAction\": \"SCMP_ACT_ALOW\"}", "did you mean 'SCMP_ACT_ALLOW'"},
        {"{\"defaultAction\": \"SCMP_ACT_NOTIFY\"}", "not supported"},
        {"{\"defaultAction\": \"SCMP_ACT_LOG\", \"syscalls\": {}}", "needs an array"},
        {"{\"defaultAction\": \"SCMP_ACT_LOG\", \"syscalls\": [{}]}", "either 'names' or 'name'"},
        {RULE(", \"arg\": []"), "/p.json:2:49: unknown key 'arg'; did you mean 'args'"},
        {RULE(", \"errnoRet\": 4096"), "from 0 to 4095"},
        {RULE(", \"includes\": {\"minKernel\": \"new\"}"), "'minKernel' must look like"},
        {RULE(", \"args\": [1, 2, 3, 4, 5, 6, 7]"), "at most 6"},
        {ARGUMENT("\"index\": 6, \"op\": \"SCMP_CMP_EQ\""), "from 0 to 5"},
        {ARGUMENT("\"value\": -1, \"op\": \"SCMP_CMP_EQ\""), "'value' must be a whole number"},
        {ARGUMENT("\"value\": 18446744073709551616"), "'value' must be a whole number"},
        {ARGUMENT("\"value\": 1"), "'op' is missing"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        put("/p.json", CASES[i][0]);
        assert_refused(TREE, CASES[i][1]);
    }
}

static void tells_every_difference_but_layout(void **state)
{
    (void)state;
    static const char *const VERSIONS[] = {
        "{\"defaultAction\": \"SCMP_ACT_ERRNO\"}",
        "{\"defaultAction\": \"SCMP_ACT_ERRNO\", \"defaultErrnoRet\": 38}",
        "{\"defaultAction\": \"SCMP_ACT_ERRNO\", \"architectures\": [\"SCMP_ARCH_X32\"]}",
        RULE(""),
        RULE(", \"includes\": {\"caps\": [\"CAP_KILL\"]}"),
        RULE(", \"includes\": {\"caps\": [\"CAP_CHOWN\"]}"),
        RULE(", \"excludes\": {\"caps\": [\"CAP_KILL\"]}"),
        ARGUMENT("\"op\": \"SCMP_CMP_EQ\""),
        ARGUMENT("\"op\": \"SCMP_CMP_EQ\", \"valueTwo\": 1"),
    };
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++) {
        char shifted[512];
        snprintf(shifted, sizeof shifted, "\n  %s", VERSIONS[i]);
        put("/p.json", shifted);
        struct config *first = load_apart(TREE);
        assert_false(seccomp_profile_equal(profile_of(first), NULL));
        for (size_t j = 0; j < COUNT_OF(VERSIONS); j++) {
            put("/p.json", VERSIONS[j]);
            assert_int_equal(seccomp_profile_equal(profile_of(first), profile_of(load(TREE))),
                             i == j);
        }
        config_free(first);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(binds_every_field),
        CONFIG_TEST(refuses_what_it_cannot_be_sure_of),
        CONFIG_TEST(tells_every_difference_but_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
