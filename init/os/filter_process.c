/*
 * libseccomp can crash when malloc fails, and PID 1 may not. So it runs in a short-lived child,
 * which also keeps its pages and its heap out of bonsai.
 */
#include "filter.h"

#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct compiled_filter {
    const struct compiled_filter *next;
    const struct seccomp_spec *spec;
    struct filter_capabilities capabilities;
    struct sock_fprog program;
};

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

static int compile(struct compiled_filter *filter, struct arena *arena, struct error *error)
{
    struct outcome *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return error_no_memory(error);
    int result = generate_apart(filter->spec, filter->capabilities, outcome, error);
    if (!result) {
        const struct filter_code *code = &outcome->code;
        filter->program.len = (unsigned short)code->count;
        filter->program.filter =
            arena_copy(arena, code->instructions, code->count * sizeof *code->instructions);
        result = filter->program.filter ? 0 : error_no_memory(error);
    }
    munmap(outcome, sizeof *outcome);
    return result;
}

static bool serves(const struct compiled_filter *filter, const struct seccomp_spec *spec,
                   struct filter_capabilities capabilities)
{
    const struct seccomp_spec *own = filter->spec;
    bool same = own->kind == spec->kind && own->profile == spec->profile &&
                own->calls.count == spec->calls.count &&
                filter->capabilities.held == capabilities.held &&
                filter->capabilities.named == capabilities.named;
    for (uint32_t i = 0; same && i < spec->calls.count; i++)
        same = text_equal(own->calls.items[i], spec->calls.items[i]);
    return same;
}

int filter_compile(const struct seccomp_spec *spec, struct filter_capabilities capabilities,
                   struct arena *arena, const struct compiled_filter **compiled,
                   struct sock_fprog *program, struct error *error)
{
    for (const struct compiled_filter *each = *compiled; each; each = each->next) {
        if (serves(each, spec, capabilities)) {
            *program = each->program;
            return 0;
        }
    }
    struct compiled_filter *filter = arena_allocate(arena, sizeof *filter);
    if (!filter)
        return error_no_memory(error);
    *filter = (struct compiled_filter){*compiled, spec, capabilities, {0}};
    int result = compile(filter, arena, error);
    if (!result) {
        *compiled = filter;
        *program = filter->program;
    }
    return result;
}
