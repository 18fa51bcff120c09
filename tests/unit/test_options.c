#include "compat/options.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

struct parsed {
    struct options options;
    char line[256], *argv[32];
    char command[256];     /* its words, joined again */
    char printed[2][4096]; /* on stdout and stderr */
};

/* Leading NAME=VALUE words are the whole environment. */
static void parse_as(struct parsed *parsed, const char *line, bool in_machine)
{
    *parsed = (struct parsed){0};
    memcpy(parsed->line, line, strlen(line) + 1);
    int argc = 0, saved[2], capture[2];
    clearenv();
    for (char *rest = parsed->line, *word; (word = strsep(&rest, " "));) {
        if (!argc && strchr(word, '='))
            putenv(word);
        else
            parsed->argv[argc++] = word;
    }
    for (int i = 0; i < 2; i++) {
        saved[i] = dup(i + 1);
        capture[i] = memfd_create("printed", 0);
        dup2(capture[i], i + 1);
    }
    options_parse(&parsed->options, argc, parsed->argv, in_machine);
    for (int i = 0; i < 2; i++) {
        dup2(saved[i], i + 1);
        assert_true(pread(capture[i], parsed->printed[i], sizeof parsed->printed[i] - 1, 0) >= 0);
        close(saved[i]);
        close(capture[i]);
    }
    struct buffer command = BUFFER_OVER(parsed->command);
    for (const char *const *word = parsed->options.command; word && *word; word++)
        buffer_format(&command, "%s%s", command.length ? " " : "", *word);
    arena_free(&parsed->options.arena);
    clearenv();
}

static void finds_the_mode_the_file_and_the_command(void **state)
{
    (void)state;
    const struct {
        const char *line;
        enum mode mode;
        const char *file, *command;
    } cases[] = {
        {"bonsai echo -g x", MODE_WRAP, "", "echo -g x"},
        {"/sbin/init -sg -- -x --", MODE_WRAP, "", "-x --"},
        {"bonsai - x", MODE_WRAP, "", "- x"},
        {"BONSAI_CONFIG=a bonsai true", MODE_WRAP, "", "true"},
        {"BONSAI_CONFIG=a bonsai", MODE_TREE, "a", ""},
        {"BONSAI_CONFIG=a bonsai --", MODE_TREE, "a", ""},
        {"BONSAI_CONFIG=a bonsai -vfb", MODE_TREE, "b", ""},
        {"BONSAI_CONFIG=a bonsai --check", MODE_CHECK, "a", ""},
        {"bonsai --file=a -- make test", MODE_TREE, "a", "make test"},
        {"bonsai --print --file a --format Procfile", MODE_PRINT, "a", ""},
        {"bonsai -f a --what-if web", MODE_WHAT_IF, "a", ""},
        {"bonsai -P", MODE_PAUSE, "", ""},
        {"tini echo -g x -e 3 y -- -s", MODE_WRAP, "", "echo x y -s"},
        {"POSIXLY_CORRECT=1 tini sh -c x", MODE_WRAP, "", "sh -c x"},
        {"/sbin/docker-init -- sh -c x", MODE_WRAP, "", "sh -c x"},
        {"dumb-init --single sh -c x", MODE_WRAP, "", "sh -c x"},
        {"/run/podman-init -P ignored", MODE_PAUSE, "", ""},
        {"supervisord -nc a -e info --logfile /dev/null", MODE_TREE, "a", ""},
        {"supervisord --nodaemon --conf=a --print", MODE_PRINT, "a", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct parsed parsed;
        parse_as(&parsed, cases[i].line, false);
        const char *file = parsed.options.source.path;
        assert_string_equal(parsed.printed[1], "");
        assert_int_equal(parsed.options.mode, cases[i].mode);
        assert_string_equal(file ? file : "", cases[i].file);
        assert_string_equal(parsed.command, cases[i].command);
    }
}

static void prints_and_ends(void **state)
{
    (void)state;
    const struct {
        const char *line;
        int status, descriptor;
        const char *text;
    } cases[] = {
        {"bonsai --help", 0, 1, "-h, --help"},
        {"bonsai --version", 0, 1, "bonsai " BONSAI_VERSION "\n"},
        {"bonsai --chekc", 2, 2, "did you mean --check?"},
        {"bonsai -check", 2, 2, "did you mean --check?"},
        {"bonsai -x true", 2, 2, "unknown option '-x'"},
        {"bonsai -f", 2, 2, "--file needs a value"},
        {"bonsai --check=yes", 2, 2, "takes no value"},
        {"bonsai --check tree.yaml", 2, 2, "-f tree.yaml"},
        {"bonsai -f a --check --print", 2, 2, "only one of"},
        {"bonsai -f a --format toml", 2, 2, "not 'toml'"},
        {"bonsai -P true", 2, 2, "starts nothing"},
        {"bonsai -e 256 true", 2, 2, "0 to 255"},
        {"bonsai -r 15 true", 2, 2, "two signals"},
        {"bonsai -r 0:1 true", 2, 2, "two signals"},
        {"tini", 1, 2, "no command"},
        {"tini sh -c x", 1, 2, "put -- before"},
        {"docker-init --version", 0, 1, "tini version "},
        {"dumb-init -V", 0, 2, "dumb-init v"},
        {"dumb-init --ver true", 1, 2, "unknown option"},
        {"CATATONIT_LOG= catatonit true", 1, 2, "CATATONIT_LOG"},
        {"supervisord -c a extra", 2, 2, "'extra'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct parsed parsed;
        parse_as(&parsed, cases[i].line, false);
        assert_int_equal(parsed.options.mode, MODE_DONE);
        assert_int_equal(parsed.options.status, cases[i].status);
        if (!strstr(parsed.printed[cases[i].descriptor - 1], cases[i].text))
            fail_msg("%s printed: %s%s", cases[i].line, parsed.printed[0], parsed.printed[1]);
        assert_string_equal(parsed.printed[2 - cases[i].descriptor], "");
    }
}

static void bonsai_takes_the_flags_of_the_small_inits(void **state)
{
    (void)state;
    struct parsed parsed;
    parse_as(&parsed, "bonsai -gw -p term -e 143 -e3 -r TERM:QUIT --rewrite=2:0 -c true", false);
    const struct wrap_options *wrap = &parsed.options.wrap;
    assert_true(wrap->signal_group && parsed.options.warn_of_orphans);
    assert_int_equal(parsed.options.parent_death_signal, SIGTERM);
    assert_int_equal(wrap->expected[0], 1 << 3);
    assert_int_equal(wrap->expected[2], 1 << (143 - 128));
    assert_int_equal(wrap->rewrite[SIGTERM], SIGQUIT);
    assert_int_equal(wrap->rewrite[SIGINT], 0);
    assert_int_equal(wrap->rewrite[SIGNAL_MAX], SIGNAL_MAX);
    assert_int_equal(wrap->placement, PLACE_UNCHANGED);
}

static void variables_count_only_for_their_own_tool(void **state)
{
    (void)state;
    struct parsed parsed;
    parse_as(&parsed, "TINI_SUBREAPER=0 TINI_KILL_PROCESS_GROUP= TINI_VERBOSITY=1 tini -v x",
             false);
    assert_true(parsed.options.subreaper && parsed.options.wrap.signal_group);
    assert_false(parsed.options.verbose || parsed.options.warn_unless_reaping);
    parse_as(&parsed, "TINI_KILL_PROCESS_GROUP=1 DUMB_INIT_DEBUG=1 bonsai x", false);
    assert_false(parsed.options.verbose || parsed.options.wrap.signal_group);
    parse_as(&parsed, "DUMB_INIT_SETSID=0 dumb-init x", false);
    assert_false(parsed.options.wrap.signal_group);
    assert_int_equal(parsed.options.wrap.rewrite[SIGTSTP], SIGTSTP);
    parse_as(&parsed, "DUMB_INIT_SETSID=no dumb-init -r 21:21 x", false);
    assert_int_equal(parsed.options.wrap.rewrite[SIGTSTP], SIGSTOP);
    assert_int_equal(parsed.options.wrap.rewrite[SIGTTIN], SIGTTIN);
}

static void a_kernel_s_stray_words_are_ignored(void **state)
{
    (void)state;
    struct parsed parsed;
    parse_as(&parsed, "BONSAI_COMMAND=make /init splash --nonsense -x -f a single", true);
    assert_int_equal(parsed.options.mode, MODE_TREE);
    assert_string_equal(parsed.options.source.path, "a");
    assert_string_equal(parsed.command, "make");
    assert_string_equal(parsed.printed[1], "");
    parse_as(&parsed, "BONSAI_COMMAND=make BONSAI_CONFIG=a bonsai", false);
    assert_null(parsed.options.command);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_mode_the_file_and_the_command),
        cmocka_unit_test(prints_and_ends),
        cmocka_unit_test(bonsai_takes_the_flags_of_the_small_inits),
        cmocka_unit_test(variables_count_only_for_their_own_tool),
        cmocka_unit_test(a_kernel_s_stray_words_are_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
