/* Outputs on real pipes, a turn at a time, in states that a black-box test cannot arrange. */
#include "../sim/allocations.h"
#include "log/log.h"
#include "loop/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

/* Output goes to a FIFO that only `drain` reads. */
struct rig {
    struct loop loop;
    struct log *log;
    char folder[32], fifo[48];
    int reader;
    struct worker_spec spec;
    struct route route;
    struct output output;
    int fds[2];
    struct buffer arrived, tapped;
};

static void on_tap(void *context, struct output *output, enum stream_id stream, const char *line,
                   size_t length)
{
    (void)output, (void)stream;
    buffer_format(context, "%.*s,", (int)length, line);
}

static void route_to(struct rig *rig, struct route *route, struct worker_spec *spec,
                     const char *path)
{
    struct error error;
    spec->log.file = (struct expanded){path, path};
    spec->stderr_log = spec->log;
    assert_int_equal(route_open(rig->log, route, spec, &error), 0);
}

static int set_up(void **state)
{
    struct rig *rig = *state = calloc(1, sizeof *rig);
    struct error error;
    assert_non_null(mkdtemp(memcpy(rig->folder, "/tmp/bonsai-XXXXXX", 19)));
    snprintf(rig->fifo, sizeof rig->fifo, "%s/fifo", rig->folder);
    assert_int_equal(mkfifo(rig->fifo, 0600), 0);
    rig->reader = open(rig->fifo, O_RDONLY | O_NONBLOCK);
    assert_int_equal(loop_prepare(&rig->loop, 1024, &error), 0);
    assert_int_equal(loop_attach(&rig->loop, LOOP_BEST, &error), 0);
    struct log_options options = {.tap = on_tap, .context = &rig->tapped};
    assert_int_equal(log_open(&rig->log, &rig->loop, &options), 0);
    route_to(rig, &rig->route, &rig->spec, rig->fifo);
    output_init(&rig->output);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    output_close(rig->log, &rig->output);
    route_close(rig->log, &rig->route);
    log_close(rig->log);
    loop_close(&rig->loop);
    close(rig->reader);
    unlink(rig->fifo);
    rmdir(rig->folder);
    buffer_free(&rig->arrived);
    buffer_free(&rig->tapped);
    free(rig);
    return 0;
}

static void begin(struct rig *rig)
{
    assert_int_equal(output_begin(rig->log, &rig->output, "w", &rig->route, rig->fds), 0);
}

static void say(int fd, const char *text)
{
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static void live(struct rig *rig, const char *words)
{
    begin(rig);
    say(rig->fds[0], words);
    output_end(rig->log, &rig->output);
}

/* Lives die with full pipes until even the room for last words is gone. Returns their lines. */
static size_t jam(struct rig *rig)
{
    static char lines[4096];
    memset(lines, '\n', sizeof lines);
    size_t count = 0;
    do {
        begin(rig);
        count += (size_t)write(rig->fds[0], lines, sizeof lines);
        output_end(rig->log, &rig->output);
    } while (!rig->output.streams[0].waiting);
    return count;
}

static const char *drain(struct rig *rig)
{
    for (int quiet = 0; quiet < 4; quiet++) {
        loop_turn(&rig->loop, 0);
        char chunk[8192];
        for (ssize_t count; (count = read(rig->reader, chunk, sizeof chunk)) > 0; quiet = 0)
            buffer_append(&rig->arrived, chunk, (size_t)count);
    }
    return buffer_text(&rig->arrived);
}

static void lives_stay_apart_behind_a_full_destination(void **state)
{
    struct rig *rig = *state;
    size_t blank = jam(rig) * strlen("w | \n");
    live(rig, "one");
    live(rig, "");
    live(rig, "two\nthree");
    begin(rig);
    output_tap(&rig->output, true);
    say(rig->fds[0], "four\n");
    assert_string_equal(drain(rig) + blank, "w | one\nw | two\nw | three\nw | four\n");
    assert_string_equal(buffer_text(&rig->tapped), "four,");
    buffer_clear(&rig->tapped);
    output_recent(&rig->output, true, on_tap, &rig->tapped);
    assert_string_equal(buffer_text(&rig->tapped), "four,");
    assert_int_equal(output_dropped(&rig->output), 0);
}

static void last_words_outlive_their_output_and_route(void **state)
{
    struct rig *rig = *state;
    size_t blank = jam(rig) * strlen("w | \n");
    live(rig, "bye");
    output_close(rig->log, &rig->output);
    route_close(rig->log, &rig->route);
    assert_string_equal(drain(rig) + blank, "w | bye\n");
    assert_int_equal(read(rig->reader, (char[1]){0}, 1), 0); /* the sink is closed by now */
}

static void closing_the_log_frees_what_never_arrived(void **state)
{
    struct rig *rig = *state;
    jam(rig);
    output_close(rig->log, &rig->output);
    assert_false(log_finish(rig->log));
}

static void a_backlog_arrives_though_the_next_life_has_no_pipes(void **state)
{
    struct rig *rig = *state;
    size_t blank = jam(rig) * strlen("w | \n");
    live(rig, "bye");
    struct worker_spec silent = {.log.format = LOG_NONE};
    struct route route;
    route_to(rig, &route, &silent, NULL);
    assert_int_equal(output_begin(rig->log, &rig->output, "v", &route, rig->fds), 0);
    route_close(rig->log, &rig->route);
    assert_true(rig->fds[0] == -1 && rig->fds[1] == -1);
    assert_string_equal(drain(rig) + blank, "w | bye\n");
    output_close(rig->log, &rig->output);
}

static void finishing_takes_unfinished_lines_and_then_nothing_more(void **state)
{
    struct rig *rig = *state;
    begin(rig);
    say(rig->fds[1], "from a daemon");
    assert_true(log_finish(rig->log));
    say(rig->fds[1], "too late\n");
    assert_string_equal(drain(rig), "w | from a daemon\n");
}

static void a_listener_keeps_its_stdout_and_merging_shares_a_pipe(void **state)
{
    struct rig *rig = *state;
    for (uint32_t events = 0; events < 2; events++) {
        struct worker_spec spec = {.merge_stderr = true, .events.count = events};
        struct route route;
        route_to(rig, &route, &spec, rig->fifo);
        assert_ptr_equal(route.lanes[events].sink, rig->route.lanes[0].sink);
        assert_int_equal(output_begin(rig->log, &rig->output, "w", &route, rig->fds), 0);
        assert_true(rig->fds[1] > 2);
        assert_int_equal(rig->fds[0], events ? -1 : rig->fds[1]);
        output_close(rig->log, &rig->output);
        route_close(rig->log, &route);
    }
}

static void a_pipe_is_kept_and_blocking_again_for_each_life(void **state)
{
    struct rig *rig = *state;
    begin(rig);
    int first = rig->fds[0];
    fcntl(first, F_SETFL, O_NONBLOCK);
    output_end(rig->log, &rig->output);
    begin(rig);
    assert_int_equal(rig->fds[0], first);
    assert_false(fcntl(first, F_GETFL) & O_NONBLOCK);
    assert_true(fcntl(first, F_GETFD) & FD_CLOEXEC);
    assert_null(rig->output.traffic);
}

static void running_out_of_descriptors_fails_only_that_beginning(void **state)
{
    struct rig *rig = *state;
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, before.rlim_max});
    int result = output_begin(rig->log, &rig->output, "w", &rig->route, rig->fds);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(result, -EMFILE);
    live(rig, "again");
    assert_string_equal(drain(rig), "w | again\n");
}

static void a_raw_piece_is_ended_only_when_another_writer_comes_between(void **state)
{
    struct rig *rig = *state;
    route_close(rig->log, &rig->route);
    rig->spec.log.format = LOG_RAW;
    route_to(rig, &rig->route, &rig->spec, rig->fifo);
    begin(rig);
    static char block[4097];
    memset(block, 'x', sizeof block - 1);
    for (int i = 0; i < 33; i++) {
        say(rig->fds[0], block);
        drain(rig);
    }
    say(rig->fds[1], "other\n");
    const char *arrived = drain(rig);
    assert_int_equal(strspn(arrived, "x"), 2 * 65536);
    assert_string_equal(arrived + 2 * 65536, "\nother\n");
}

static void a_silent_life_allocates_nothing(void **state)
{
    uint64_t before = allocations.attempts;
    live(*state, "");
    live(*state, "");
    assert_int_equal(allocations.attempts, before);
}

static void no_failed_allocation_loses_a_byte(void **state)
{
    struct rig *rig = *state;
    for (uint64_t nth = 1; nth < 6; nth++) {
        buffer_clear(&rig->arrived);
        buffer_reserve(&rig->arrived, 100);
        allocations_fail_at(nth);
        begin(rig);
        say(rig->fds[0], "a\nb");
        drain(rig);
        say(rig->fds[0], "c");
        output_close(rig->log, &rig->output);
        allocations_fail_at(0);
        if (strcmp(drain(rig), "w | a\nw | bc\n") != 0)
            assert_string_equal(drain(rig), "w | a\nw | b\nw | c\n");
    }
}

static void a_guarded_write_returns_and_leaves_alarms_as_they_were(void **state)
{
    (void)state;
    static char bytes[1 << 20];
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    for (int strangers = 0; strangers < 2; strangers++) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        if (strangers)
            kill(getpid(), SIGALRM);
        assert_in_range(guarded_write(ends[1], bytes, sizeof bytes), 1, sizeof bytes - 1);
        assert_int_equal(guarded_write(ends[1], bytes, 1), -EAGAIN);
        assert_int_equal(sigtimedwait(&alarm_only, NULL, &(struct timespec){0}),
                         strangers ? SIGALRM : -1);
        close(ends[0]);
        close(ends[1]);
    }
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(lives_stay_apart_behind_a_full_destination),
        RIGGED(last_words_outlive_their_output_and_route),
        RIGGED(closing_the_log_frees_what_never_arrived),
        RIGGED(a_backlog_arrives_though_the_next_life_has_no_pipes),
        RIGGED(finishing_takes_unfinished_lines_and_then_nothing_more),
        RIGGED(a_listener_keeps_its_stdout_and_merging_shares_a_pipe),
        RIGGED(a_pipe_is_kept_and_blocking_again_for_each_life),
        RIGGED(running_out_of_descriptors_fails_only_that_beginning),
        RIGGED(a_raw_piece_is_ended_only_when_another_writer_comes_between),
        RIGGED(a_silent_life_allocates_nothing),
        RIGGED(no_failed_allocation_loses_a_byte),
        cmocka_unit_test(a_guarded_write_returns_and_leaves_alarms_as_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
