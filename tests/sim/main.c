/*
 * sim SEED RUNS: runs that many seeds. They run in a child process, so that a crash or a hang is
 * pinned on its seed like any other failure. The first that fails is run again, with a trace.
 */
#include "base/text.h"
#include "sim.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_FAILURES = 10,
    CPU_SECONDS_PER_RUN = 2
};

void sim_trace(const struct sim *sim, const char *format, ...)
{
    char text[8192];
    struct buffer out = BUFFER_OVER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&out, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%9.3f %s\n", (double)sim->now / SECOND, buffer_text(&out));
}

void sim_trace_spec(const struct sim *sim, const char *lead, const struct child_spec *spec)
{
    if (!sim->tracing)
        return;
    char text[8192];
    struct buffer out = BUFFER_OVER(text);
    blueprint_describe(&out, spec, 0);
    sim_trace(sim, "%s%s", lead, buffer_text(&out));
}

void sim_fail(const struct sim *sim, const struct node *node, const char *rule)
{
    (void)sim;
    fprintf(stderr, "broken%s%s: %s\n", node ? " by " : "", node ? node->spec->name : "", rule);
    _exit(1);
}

/* Advances *seed to `end`, or to the seed that failed. */
static bool run_apart(volatile int64_t *seed, int64_t end, bool tracing)
{
    pid_t child = fork();
    if (child == 0) {
        for (; *seed < end; ++*seed) {
            setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {CPU_SECONDS_PER_RUN}}, NULL);
            world_run((uint64_t)*seed, tracing);
        }
        /* Not _exit: the leak checker runs now. */
        exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int count, char **words)
{
    int64_t first, runs, failed = 0;
    if (count != 3 || !text_to_integer(words[1], 0, INT64_MAX / 2, &first) ||
        !text_to_integer(words[2], 1, INT64_MAX / 2, &runs)) {
        fputs("usage: sim SEED RUNS\n", stderr);
        return 2;
    }
    volatile int64_t *seed =
        mmap(NULL, sizeof *seed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (seed == MAP_FAILED)
        return 1;
    int64_t end = first + runs;
    for (*seed = first; *seed < end && failed < MOST_FAILURES && !run_apart(seed, end, false);) {
        /* A leak shows only at the end. */
        int64_t culprit = *seed = MIN(*seed, end - 1);
        if (failed++ == 0)
            run_apart(seed, culprit + 1, true);
        fprintf(stderr, "failed: make sim SEED=%" PRId64 " RUNS=1\n", culprit);
        *seed = culprit + 1;
    }
    printf("%" PRId64 " passed, %" PRId64 " failed\n", *seed - first - failed, failed);
    return failed != 0;
}
