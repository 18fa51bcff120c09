/* Each scenario in tests/sim/traces/ is one test. */
#include "../sim/player.h"

#include "base/text.h"

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    MOST_SCENARIOS = 512
};

static const char *read_whole(struct arena *arena, const char *path)
{
    char bytes[64 * 1024];
    FILE *file = fopen(path, "r");
    size_t length = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    if (file)
        fclose(file);
    if (length == 0 || length == sizeof bytes) {
        fprintf(stderr, "%s is missing, empty or too long\n", path);
        exit(1);
    }
    return arena_text(arena, bytes, length);
}

/* Returns what comes before the separator, and moves past it; or NULL if there is none. */
static char *cut(char **rest, const char *separator)
{
    char *first = *rest, *at = strstr(first, separator);
    if (!at)
        return NULL;
    *at = '\0';
    *rest = at + strlen(separator);
    return first;
}

static void play_line(struct player *player, char *line, char **files)
{
    char *input = cut(&line, "->");
    assert_non_null(input);
    line += strspn(line, " ");
    if (strstr(input, "reload") || strstr(input, "plan"))
        player->next_file = *files ?: "";
    const char *answer = player_play(player, input);
    if (!text_equal(answer, line))
        fail_msg("after: %s\n  expected: %s\n       got: %s", input, line, answer);
}

static void test_scenario(void **state)
{
    char *rest = *state, *files[8] = {0};
    size_t count = 0, next = 1;
    while (count < COUNT_OF(files) - 1 && (files[count] = cut(&rest, "\n---\n")))
        count++;
    struct player player = {0};
    assert_non_null(files[0]);
    if (player_open(&player, files[0]) < 0)
        fail_msg("%s", buffer_text(&player.said));
    size_t played = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!*line || *line == '#')
            continue;
        play_line(&player, line, &files[next]);
        next += strstr(line, "reload") && next < count;
        played++;
    }
    assert_true(played > 0);
    assert_true(player_close(&player));
}

static void test_manual_examples_load_and_stop(void **state)
{
    char *rest = *state;
    size_t count = 0;
    for (; cut(&rest, "```yaml\n"); count++) {
        struct player player = {0};
        if (player_open(&player, cut(&rest, "```")) < 0)
            fail_msg("%s", buffer_text(&player.said));
        assert_true(text_starts_with(player_play(&player, "boot"), "start "));
        assert_non_null(strstr(player_play(&player, "term"), "finish "));
        assert_true(player_close(&player));
    }
    assert_true(count > 0);
}

static void test_jitter_spreads_delays_both_ways(void **state)
{
    (void)state;
    struct player player = {0};
    assert_int_equal(player_open(&player,
                                 "intensity: unlimited\n"
                                 "defaults: {restart_delay: {min: 10s, max: 10s, jitter: 0.2}}\n"
                                 "children: [{name: a, command: run}]"),
                     0);
    uint64_t shortest = FOREVER, longest = 0;
    player_play(&player, "boot");
    for (int i = 0; i < 200; i++) {
        assert_string_equal(player_play(&player, "exit a 1"), "");
        shortest = MIN(shortest, core_deadline(&player.core) - player.now);
        longest = MAX(longest, core_deadline(&player.core) - player.now);
        player_play(&player, "wait 12s");
    }
    assert_in_range(shortest, 8 * SECOND, 8500 * MILLISECOND);
    assert_in_range(longest, 11500 * MILLISECOND, 12 * SECOND);
    assert_true(player_close(&player));
}

int main(void)
{
    struct arena arena = {0};
    struct CMUnitTest tests[MOST_SCENARIOS] = {
        cmocka_unit_test_prestate(test_manual_examples_load_and_stop,
                                  (void *)read_whole(&arena, "docs/supervision.md")),
        cmocka_unit_test(test_jitter_spreads_delays_both_ways),
    };
    size_t count = 2;
    glob_t paths;
    if (glob("tests/sim/traces/*.trace", 0, NULL, &paths) != 0)
        return 1;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char *rest = (char *)read_whole(&arena, paths.gl_pathv[i]);
        for (cut(&rest, "== "); rest && count < MOST_SCENARIOS; count++) {
            char *scenario = cut(&rest, "\n== ") ?: strsep(&rest, "");
            const char *name = strsep(&scenario, "\n");
            tests[count] = (struct CMUnitTest){name, test_scenario, .initial_state = scenario};
        }
    }
    globfree(&paths);
    int failed = _cmocka_run_group_tests("core", tests, count, NULL, NULL);
    arena_free(&arena);
    return failed || count == MOST_SCENARIOS;
}
