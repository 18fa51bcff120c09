#include "check.h"

#include "../daemon.h"
#include "../tree/setup.h"
#include "excerpt.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_SUBJECT = 160
};

static const struct {
    const struct check_kind *kind;
    const char *before, *after; /* its subject */
} PROBES[] = {
    [PROBE_TCP] = {&CHECK_NETWORK, "tcp ", ""},   [PROBE_HTTP] = {&CHECK_NETWORK, "GET ", ""},
    [PROBE_COMMAND] = {&CHECK_COMMAND, "`", "`"}, [PROBE_FILE] = {&CHECK_FILE, "file ", ""},
    [PROBE_LOG] = {NULL, "log \"", "\""},
};

const char *check_subject(const struct probe_spec *probe)
{
    if (probe->kind == PROBE_TCP || probe->kind == PROBE_HTTP)
        return probe->address.written;
    return probe->kind == PROBE_COMMAND ? probe->command.written : probe->text.written;
}

void check_describe(struct check *check, const struct probe_spec *probe, const char *outcome)
{
    struct buffer out = BUFFER_OVER(check->trouble);
    const char *subject = check_subject(probe);
    size_t length = strlen(subject);
    buffer_string(&out, PROBES[probe->kind].before);
    excerpt_append(&out, subject, length, LONGEST_SUBJECT);
    buffer_format(&out, "%s%s: %s", length > LONGEST_SUBJECT ? "..." : "",
                  PROBES[probe->kind].after, outcome);
    /* A command often repeats its arguments, and a variable's value must not be shown. */
    if (check->output.length && !strchr(subject, '$')) {
        buffer_string(&out, ", saying: ");
        excerpt_append(&out, check->output.tail, check->output.length, sizeof check->output.tail);
    }
    buffer_text(&out);
}

static void release(struct daemon *daemon, struct check *check)
{
    timer_stop(&daemon->loop, &check->timer);
    watch_close(&daemon->loop, &check->watch);
    process_abandon(daemon, &check->process);
    check->probe = NULL;
    check->output.length = 0;
}

static void finish(struct daemon *daemon, struct check *check, enum verdict verdict)
{
    release(daemon, check);
    check->done(daemon, check, verdict);
}

void check_pass(struct daemon *daemon, struct check *check)
{
    check->trouble[0] = '\0';
    finish(daemon, check, CHECK_PASSED);
}

void check_fail(struct daemon *daemon, struct check *check, const char *outcome)
{
    check_describe(check, check->probe, outcome);
    finish(daemon, check, CHECK_FAILED);
}

void check_fail_with_error(struct daemon *daemon, struct check *check, const char *step, int error)
{
    char text[160];
    struct buffer outcome = BUFFER_OVER(text);
    if (step)
        buffer_format(&outcome, "cannot %s: ", step);
    buffer_string(&outcome, strerror(error));
    check_describe(check, check->probe, buffer_text(&outcome));
    finish(daemon, check, error_is_shortage(error) ? CHECK_NOT_TRIED : CHECK_FAILED);
}

void check_note_silence(struct daemon *daemon, struct check *check)
{
    char text[96];
    struct buffer outcome = BUFFER_OVER(text);
    buffer_format(&outcome, "%s within ", PROBES[check->probe->kind].kind->silence(check));
    duration_describe(&outcome, MIN(daemon->loop.now, check->deadline) - check->began_at);
    check_describe(check, check->probe, buffer_text(&outcome));
}

static void on_timer(struct loop *loop, struct timer *timer)
{
    struct daemon *daemon = daemon_of_loop(loop);
    struct check *check = CONTAINER_OF(timer, struct check, timer);
    const struct check_kind *kind = PROBES[check->probe->kind].kind;
    if (kind->expire && kind->expire(daemon, check))
        return;
    check_note_silence(daemon, check);
    finish(daemon, check, CHECK_TIMED_OUT);
}

void check_init(struct check *check, struct worker *worker)
{
    *check = (struct check){
        .worker = worker, .timer.fire = on_timer, .watch.fd = -1, .lookout.socket.fd = -1};
}

void check_begin(struct daemon *daemon, struct check *check, const struct probe_spec *probe,
                 uint64_t timeout)
{
    check->probe = probe;
    check->began_at = daemon->loop.now;
    check->deadline = time_add(daemon->loop.now, timeout);
    check->was_costly = false;
    timer_set(&daemon->loop, &check->timer, check->deadline);
    PROBES[probe->kind].kind->begin(daemon, check);
}

void check_cancel(struct daemon *daemon, struct check *check)
{
    release(daemon, check);
    check->connection.fresh_until = 0;
    process_abandon(daemon, &check->lookout.process);
    watch_close(&daemon->loop, &check->lookout.socket);
}

int check_open_pipe(struct watch *watch, const struct worker *writer)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    if (fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0) {
        int error = errno;
        close(ends[0]);
        close(ends[1]);
        return -error;
    }
    /* So that it can open the pipe again, as /dev/fd/N. */
    const struct identity *identity = confinement_identity(worker_spec(writer)->setup->confinement);
    if (identity)
        (void)!fchown(ends[1], identity->uid, identity->gid);
    watch->fd = ends[0];
    return ends[1];
}
