/* Counts the basic blocks that the core runs, in a small tree and in a large one. */
#include "../sim/player.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static uint64_t blocks;

/* NOLINTBEGIN(bugprone-reserved-identifier): the compiler calls it, in each block of the core */
void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void)
{
    blocks++;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The tree is: `top`, a child named first, many copies of `each`, and `tail`. */
struct workload {
    const char *name;
    const char *top, *each, *tail;
    const char *next_each; /* in the file that `reload` reads */
    const char *before, *measured;
    bool is_linear;
};

#define RUN "{name: w%u, command: run}"
#define NESTED "{name: w%u, command: run, replicas: 2}"
#define WAITING "{name: w%u, command: crash, restart_delay: {min: 1h, jitter: 0.5}}"
#define LAST "- {name: last, command: run, restart_delay: 0}\n"
#define ALL "strategy: one_for_all"
#define REST "strategy: rest_for_one"
#define PARALLEL "order: parallel"

static const struct workload WORKLOADS[] = {
    {"a crash", "", RUN, LAST, NULL, "boot", "exit last 1", false},
    {"a crash among parallel siblings", PARALLEL, RUN, LAST, NULL, "boot", "exit first 1", false},
    {"a crash under an intensity", "intensity: 9", RUN, LAST, NULL, "boot", "exit last 1", false},
    {"a crash among siblings that wait", PARALLEL, WAITING, LAST, NULL, "boot", "exit last 1",
     false},
    {"rest_for_one near the end", REST, RUN,
     LAST "- {name: off, command: run, autostart: false}\n- {name: end, command: run}", NULL,
     "boot", "exit last 1", false},
    {"a child that finishes", "auto_shutdown: all_significant",
     "{name: w%u, command: run, significant: true}", "", NULL, "boot", "exit w5 0", false},
    {"a manual restart", ALL, RUN, LAST, NULL, "boot", "restart first", false},
    {"a nested group's restart", "", RUN, "- {name: last, command: run, replicas: 2}", NULL, "boot",
     "restart last", false},
    {"adding and removing", "dynamic: true", RUN, "", NULL, "boot",
     "add / {name: x, command: run} & remove x", false},
    {"a task", "", RUN, "", NULL, "boot", "task / {name: x, command: crash}", false},
    {"a scheduled run", "", RUN, "- {name: c, command: crash, schedule: every 1m}", NULL, "boot",
     "due c", false},
    {"scaling a small group", "", RUN, "- {name: g, command: run, replicas: 2}", NULL, "boot",
     "scale g 1 & scale g 2", false},
    {"boot", "", RUN, "", NULL, NULL, "boot", true},
    {"a parallel boot", PARALLEL, RUN, "", NULL, NULL, "boot", true},
    {"a nested boot", "", NESTED, "", NULL, NULL, "boot", true},
    {"stop", "", RUN, "", NULL, "boot", "term", true},
    {"a parallel stop", PARALLEL, RUN, "", NULL, "boot", "term", true},
    {"a hurried stop", "", NESTED, "", NULL, "boot", "hurry", true},
    {"one_for_all", ALL, RUN, LAST, NULL, "boot", "exit last 1", true},
    {"a parallel one_for_all", ALL "\n" PARALLEL, RUN, "", NULL, "boot", "exit first 1", true},
    {"rest_for_one from the start", REST, RUN, "", NULL, "boot", "exit first 1", true},
    {"a reload that changes nothing", "", RUN, "", RUN, "boot", "reload", true},
    {"a reload that changes all", REST, RUN, "", "{name: w%u, command: new}", "boot", "reload",
     true},
    {"a reload that replaces all", "", RUN, "", "{name: v%u, command: run}", "boot", "reload",
     true},
    {"a reload that adds many groups", "", "{name: w%u, command: run, enabled: false}", "", NESTED,
     "boot", "reload", true},
};

static const char *write_tree(struct buffer *out, const struct workload *workload, const char *each,
                              uint32_t size)
{
    buffer_format(out, "%s\nchildren:\n- {name: first, command: run}\n", workload->top);
    for (uint32_t i = 0; i < size; i++) {
        buffer_string(out, "- ");
        buffer_format(out, each, i);
        buffer_char(out, '\n');
    }
    buffer_string(out, workload->tail);
    return buffer_text(out);
}

static uint64_t measure(const struct workload *workload, uint32_t size)
{
    struct buffer file = {0}, next_file = {0};
    struct player player = {0};
    blocks = 0;
    if (player_open(&player, write_tree(&file, workload, workload->each, size)) < 0)
        fail_msg("%s", buffer_text(&player.said));
    if (workload->next_each)
        player.next_file = write_tree(&next_file, workload, workload->next_each, size);
    if (workload->before) {
        player_play(&player, workload->before);
        blocks = 0;
    }
    const char *answer = player_play(&player, workload->measured);
    uint64_t cost = blocks;
    assert_null(strstr(answer, "no "));
    assert_null(strstr(answer, "refused"));
    assert_null(strstr(answer, "and so on"));
    assert_true(player_close(&player));
    buffer_free(&file);
    buffer_free(&next_file);
    return cost;
}

static void test_workload(void **state)
{
    const struct workload *workload = *state;
    uint32_t small = workload->is_linear ? 100 : 10, large = 10000;
    uint64_t few = measure(workload, small), many = measure(workload, large);
    if (workload->is_linear) {
        few /= small;
        many /= large;
    }
    print_message("%" PRIu64 " blocks%s among %u, %" PRIu64 " among %u\n", few,
                  workload->is_linear ? " a child" : "", small, many, large);
    /* The margin is for the luck of hash chains. */
    assert_in_range(many, 1, few + few / 5);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(WORKLOADS)];
    for (size_t i = 0; i < COUNT_OF(WORKLOADS); i++)
        tests[i] = (struct CMUnitTest){WORKLOADS[i].name, test_workload,
                                       .initial_state = (void *)&WORKLOADS[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
