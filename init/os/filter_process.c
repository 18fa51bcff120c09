/*
 * libseccomp can crash when malloc fails, and PID 1 may not. So it runs in a short-lived child,
 * which also keeps its pages and its heap out of bonsai.
 */
#include "filter.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct outcome {
    bool finished;
    int result;
    struct error error;
    struct filter_code code;
};

static int generate_apart(const struct seccomp_spec *spec, struct filter_capabilities capabilities,
                          struct outcome *outcome, struct error *error)
{
    pid_t pid = fork();
    if (pid < 0)
        return error_system(error, errno, "cannot start a process to compile the seccomp filter");
    if (pid == 0) {
        signal(SIGSEGV, _exit);
        signal(SIGABRT, _exit);
        outcome->result = filter_generate(spec, capabilities, &outcome->code, &outcome->error);
        outcome->finished = true;
        _exit(0);
    }
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR) {
    }
    if (!outcome->finished)
        return error_set(error, ENOMEM, "cannot compile the seccomp filter: libseccomp died");
    if (outcome->result)
        *error = outcome->error;
    return outcome->result;
}

int filter_compile(const struct seccomp_spec *spec, struct filter_capabilities capabilities,
                   struct arena *arena, struct sock_fprog *program, struct error *error)
{
    struct outcome *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return error_no_memory(error);
    int result = generate_apart(spec, capabilities, outcome, error);
    if (!result) {
        const struct filter_code *code = &outcome->code;
        program->len = (unsigned short)code->count;
        program->filter =
            arena_copy(arena, code->instructions, code->count * sizeof *code->instructions);
        result = program->filter ? 0 : error_no_memory(error);
    }
    munmap(outcome, sizeof *outcome);
    return result;
}
