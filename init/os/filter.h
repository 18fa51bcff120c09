/* Compiles a `seccomp` key into a program that the child hands to the kernel. */
#pragma once

#include "config/spec.h"

#include <linux/filter.h>

struct compiled_filter;

struct filter_capabilities {
    uint64_t held;  /* by the worker: a profile's `includes` and `excludes` ask about these */
    uint64_t named; /* in its `capabilities`: the default filter lets it use these */
};

/*
 * The spec's kind is not SECCOMP_NONE. The program is in the arena, and so is `compiled`: the list
 * of those so far, which saves compiling the same one twice.
 */
int filter_compile(const struct seccomp_spec *spec, struct filter_capabilities capabilities,
                   struct arena *arena, const struct compiled_filter **compiled,
                   struct sock_fprog *program, struct error *error);

struct filter_code {
    size_t count;
    struct sock_filter instructions[BPF_MAXINSNS];
};

/* The work behind filter_compile. It may crash if memory runs out. */
int filter_generate(const struct seccomp_spec *spec, struct filter_capabilities capabilities,
                    struct filter_code *code, struct error *error);
