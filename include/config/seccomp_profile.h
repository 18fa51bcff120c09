/* A seccomp profile in Docker's JSON format, bound but not yet fitted to a machine or a worker. */
#pragma once

#include "config/spec.h"

#define PROFILE_MAX_ARGUMENTS 6

enum profile_verdict {
    VERDICT_ALLOW,
    VERDICT_LOG,
    VERDICT_TRACE,
    VERDICT_ERRNO,
    VERDICT_TRAP,
    VERDICT_KILL_THREAD,
    VERDICT_KILL_PROCESS
};

struct profile_action {
    enum profile_verdict verdict;
    uint32_t code; /* of VERDICT_ERRNO and VERDICT_TRACE */
};

enum profile_comparison {
    COMPARE_NE,
    COMPARE_LT,
    COMPARE_LE,
    COMPARE_EQ,
    COMPARE_GE,
    COMPARE_GT,
    COMPARE_MASKED_EQ /* (argument & value) == value_two */
};

struct profile_argument {
    uint32_t index;
    enum profile_comparison comparison;
    uint64_t value, value_two;
};

/* `includes` or `excludes`. */
struct profile_condition {
    struct strings capabilities;
    struct strings arches; /* in Go's words: "amd64", "arm64" */
    uint32_t min_kernel;   /* from seccomp_profile_kernel, or 0 */
};

struct profile_rule {
    struct strings names;
    struct profile_action action;
    const struct profile_argument *arguments;
    uint32_t argument_count;
    struct profile_condition includes, excludes;
    struct origin origin;
};

/* The second ABIs of the machines that bonsai runs on. */
enum profile_abi {
    ABI_X86 = 1,
    ABI_X32 = 2,
    ABI_ARM = 4
};

struct seccomp_profile {
    struct profile_action fallback;
    uint32_t abis; /* those that `architectures` or `archMap` names */
    const struct profile_rule *rules;
    uint32_t rule_count;
    struct origin origin;
};

struct doc;

/* Copies all that it keeps into the arena, the file's name too. */
int seccomp_profile_bind(const struct doc *document, struct arena *arena,
                         const struct seccomp_profile **profile, struct error *error);

/* Either may be NULL. Places in the file do not count. */
bool seccomp_profile_equal(const struct seccomp_profile *a, const struct seccomp_profile *b);

/* "6.1" or "6.1.0-18-amd64" as a number that grows with the version; 0 for anything else. */
uint32_t seccomp_profile_kernel(const char *release);
