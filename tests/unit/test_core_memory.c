/* Fails each of the core's allocations in turn: it refuses and changes nothing, or carries on. */
#include "../sim/allocations.h"
#include "../sim/player.h"

#include "base/text.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    MORE_THAN_ANY_NEEDS = 100
};

#define TREE_WITH(intensity, more)                                                                 \
    "intensity: " intensity "\n"                                                                   \
    "children:\n"                                                                                  \
    "- {name: a, command: run}\n"                                                                  \
    "- {name: pool, dynamic: true, intensity: 2}\n" more

static const char TREE[] = TREE_WITH("3", "- {name: w, command: run, replicas: 1}");

static void expect_old_tree_works(struct player *player)
{
    assert_string_equal(player_play(player, "exit a 1"), "start a");
    assert_string_equal(player_play(player, "term"), "stop w.0, stop a, finish 0");
}

static void test_open(void **state)
{
    (void)state;
    int refusals = 0;
    for (uint64_t nth = 1; nth < MORE_THAN_ANY_NEEDS; nth++) {
        struct player player = {.failing = nth};
        int result = player_open(&player, TREE);
        if (result == 0) {
            assert_string_equal(player_play(&player, "boot"), "start a, start w.0");
            expect_old_tree_works(&player);
        } else {
            assert_int_equal(result, -ENOMEM);
            refusals++;
        }
        assert_true(player_close(&player));
    }
    assert_in_range(refusals, 5, MORE_THAN_ANY_NEEDS / 2);
}

static void starve(const char *line, const char *next_file, const char *answer)
{
    int refusals = 0;
    for (uint64_t nth = 1; nth < MORE_THAN_ANY_NEEDS; nth++) {
        struct player player = {0};
        assert_int_equal(player_open(&player, TREE), 0);
        player_play(&player, "boot");
        player.failing = nth;
        player.next_file = next_file;
        if (text_equal(player_play(&player, line), "refused ENOMEM")) {
            refusals++;
            expect_old_tree_works(&player);
        } else {
            assert_string_equal(buffer_text(&player.said), answer);
        }
        assert_true(player_close(&player));
    }
    assert_in_range(refusals, 1, MORE_THAN_ANY_NEEDS / 2);
}

static void test_add(void **state)
{
    (void)state;
    starve("add pool {name: s, intensity: 1, children: [{name: x, command: run}]}", NULL,
           "start x");
}

static void test_task(void **state)
{
    (void)state;
    starve("task / {name: t, command: run}", NULL, "start t");
}

static void test_reload(void **state)
{
    (void)state;
    starve("reload",
           TREE_WITH("9", "- {name: s, intensity: 1, children: [{name: x, command: run}]}"),
           "stop w.0, start x");
}

/* Enough additions for the plan itself to grow while it holds some. */
static void test_scale(void **state)
{
    (void)state;
    starve(
        "scale w 17", NULL,
        "start w.1, start w.2, start w.3, start w.4, start w.5, start w.6, start w.7, start w.8, "
        "start w.9, start w.10, start w.11, start w.12, start w.13, start w.14, start w.15, "
        "start w.16");
}

static void test_restarting_and_stopping_allocate_nothing(void **state)
{
    (void)state;
    struct player player = {0};
    assert_int_equal(player_open(&player, TREE), 0);
    assert_true(buffer_reserve(&player.said, 256));
    uint64_t attempts = allocations.attempts;
    player_play(&player, "boot");
    assert_string_equal(player_play(&player, "restart w"), "stop w.0, start w.0");
    expect_old_tree_works(&player);
    assert_int_equal(allocations.attempts, attempts);
    assert_true(player_close(&player));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_open),
        cmocka_unit_test(test_add),
        cmocka_unit_test(test_task),
        cmocka_unit_test(test_reload),
        cmocka_unit_test(test_scale),
        cmocka_unit_test(test_restarting_and_stopping_allocate_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
