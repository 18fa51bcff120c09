/* What a confinement does is tested from inside real workers. This is about preparing one. */
#include "config_fixture.h"

#include "../../init/os/confinement_plan.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* confinement.mk links libseccomp and libcap statically, so that their allocations come here too.
 */
static long *countdown; /* shared with the process that compiles */

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names */
#define FALLIBLE(name, parameters, ...)                                                            \
    void *__real_##name parameters, *__wrap_##name parameters;                                     \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        if (!countdown || (*countdown)-- != 0)                                                     \
            return __real_##name(__VA_ARGS__);                                                     \
        errno = ENOMEM;                                                                            \
        return NULL;                                                                               \
    }
FALLIBLE(malloc, (size_t size), size)
FALLIBLE(calloc, (size_t count, size_t size), count, size)
FALLIBLE(realloc, (void *old, size_t size), old, size)
FALLIBLE(strdup, (const char *text), text)
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

static const struct confinement_spec *spec_of(const char *yaml)
{
    return &first_worker(yaml)->confinement;
}

static const struct confinement *prepare(const struct confinement_spec *spec,
                                         const struct identity *caller)
{
    const struct confinement *plan;
    struct confinement_store store = {.arena = &world.config->arena};
    assert_int_equal(confinement_prepare(spec, caller, &store, &plan, &world.error), 0);
    return plan;
}

static void asking_for_nothing_costs_nothing(void **state)
{
    (void)state;
    assert_null(prepare(spec_of(WORKER("restart: permanent")), NULL));
    assert_null(confinement_identity(prepare(spec_of(WORKER("nice: 1")), NULL)));
}

static void a_task_runs_as_its_caller_whatever_the_user(void **state)
{
    (void)state;
    gid_t groups[] = {70001, 70002};
    struct identity caller = {.uid = 70003, .gid = 70004, .groups = groups, .group_count = 2};
    const struct confinement *plan = prepare(spec_of(WORKER("user: root, nice: 3")), &caller);
    groups[1] = 0;
    const struct identity *identity = confinement_identity(plan);
    assert_int_equal(identity->uid, 70003);
    assert_int_equal(identity->gid, 70004);
    assert_int_equal(identity->group_count, 2);
    assert_int_equal(identity->groups[1], 70002);
    assert_true(plan->changes_user && plan->changes_groups && plan->sets_capabilities);
    assert_int_equal(plan->capabilities, 0);
    assert_int_equal(plan->nice, 3);
}

static void a_root_caller_gets_no_capabilities_either(void **state)
{
    (void)state;
    const struct confinement *plan = prepare(spec_of(WORKER("nice: 3")), &(struct identity){0});
    assert_true(plan->sets_capabilities && !plan->capabilities);
}

static void only_equal_filters_are_shared(void **state)
{
    (void)state;
    struct confinement_store store = {.arena = &(struct arena){0}};
    static const char *const CALLS[] = {"mkdir", "rmdir", "mkdir"};
    struct confinement_spec specs[COUNT_OF(CALLS)];
    const struct confinement *plans[COUNT_OF(CALLS)];
    for (size_t i = 0; i < COUNT_OF(CALLS); i++) {
        specs[i] = (struct confinement_spec){
            .seccomp = {.kind = SECCOMP_DENY, .calls = {.items = &CALLS[i], .count = 1}}};
        assert_int_equal(confinement_prepare(&specs[i], NULL, &store, &plans[i], &world.error), 0);
    }
    assert_ptr_not_equal(plans[0]->filter.filter, plans[1]->filter.filter);
    assert_ptr_equal(plans[0]->filter.filter, plans[2]->filter.filter);
    arena_free(store.arena);
}

/* Whichever allocation fails, the result is an error or the very same filter. */
static void survive_each_failure(const struct confinement_spec *spec)
{
    const struct sock_fprog *whole = &prepare(spec, NULL)->filter;
    for (long failing = 0, left = -1; left < 0; failing++) {
        struct arena arena = {0};
        const struct confinement *plan;
        /* libseccomp's crashes are expected, and their reports would only alarm. */
        int loud = dup(STDERR_FILENO);
        int silent = open("/dev/null", O_WRONLY);
        dup2(silent, STDERR_FILENO);
        close(silent);
        *countdown = failing;
        int result = confinement_prepare(spec, NULL, &(struct confinement_store){.arena = &arena},
                                         &plan, &world.error);
        left = *countdown;
        *countdown = -1;
        dup2(loud, STDERR_FILENO);
        close(loud);
        if (!result) {
            assert_int_equal(plan->filter.len, whole->len);
            assert_memory_equal(plan->filter.filter, whole->filter,
                                whole->len * sizeof *whole->filter);
        }
        assert_true(!result || (left < 0 && !plan));
        arena_free(&arena);
    }
}

static void lack_of_memory_never_loosens_a_filter(void **state)
{
    (void)state;
    long *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(shared, MAP_FAILED);
    *shared = -1;
    countdown = shared;
    put("/p", "{defaultAction: SCMP_ACT_ERRNO, syscalls: ["
              "{names: [execve, socket], action: SCMP_ACT_ALLOW}, {names: [kill], "
              "action: SCMP_ACT_ALLOW, args: [{index: 1, value: 9, op: SCMP_CMP_LT}]}]}");
    survive_each_failure(
        spec_of(WORKER("seccomp: {deny: [socket]}, user: 70001, capabilities: [kill]")));
    survive_each_failure(spec_of(WORKER("seccomp: {profile: /p}, limits: {core: 0}")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONFIG_TEST(asking_for_nothing_costs_nothing),
        CONFIG_TEST(a_task_runs_as_its_caller_whatever_the_user),
        CONFIG_TEST(a_root_caller_gets_no_capabilities_either),
        CONFIG_TEST(only_equal_filters_are_shared),
        CONFIG_TEST(lack_of_memory_never_loosens_a_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
