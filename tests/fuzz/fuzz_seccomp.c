/* Seccomp profiles: the filter that one compiles to is run, and must do what the profile says. */
#include "../../init/config/document.h"
#include "../../init/os/filter.h"
#include "base/text.h"
#include "config/seccomp_profile.h"
#include "files.h"

#include <linux/seccomp.h>
#include <seccomp.h>

static bool jumps(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    default:
        REQUIRE(BPF_OP(step->code) == BPF_JGE, "instruction %#x", step->code);
        return value >= step->k;
    }
}

static uint32_t run(const struct sock_fprog *program, const struct seccomp_data *call)
{
    uint32_t value = 0;
    for (size_t at = 0;; at++) {
        REQUIRE(at < program->len, "it runs past its end");
        const struct sock_filter *step = &program->filter[at];
        if (step->code == (BPF_RET | BPF_K))
            return step->k;
        if (step->code == (BPF_LD | BPF_W | BPF_ABS))
            memcpy(&value, (const char *)call + step->k, sizeof value);
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            at += step->k;
        else
            at += jumps(step, value) ? step->jt : step->jf;
    }
}

static uint32_t kernel_action(struct profile_action action)
{
    static const uint32_t ACTIONS[] = {
        SECCOMP_RET_ALLOW, SECCOMP_RET_LOG,         SECCOMP_RET_TRACE,       SECCOMP_RET_ERRNO,
        SECCOMP_RET_TRAP,  SECCOMP_RET_KILL_THREAD, SECCOMP_RET_KILL_PROCESS};
    return ACTIONS[action.verdict] | action.code;
}

static bool holds(const struct profile_argument *test, uint64_t value)
{
    uint64_t given = test->value;
    const bool results[] = {value != given,
                            (value < given),
                            value <= given,
                            value == given,
                            value >= given,
                            (value > given),
                            (value & given) == (test->value_two & given)};
    return results[test->comparison];
}

/* All of its comparisons must hold; but any one will do if two look at the same argument. */
static bool matches(const struct profile_rule *rule, const struct seccomp_data *call)
{
    uint32_t held = 0, seen = 0;
    for (uint32_t i = 0; i < rule->argument_count; i++) {
        held += holds(&rule->arguments[i], call->args[rule->arguments[i].index]);
        seen |= 1U << rule->arguments[i].index;
    }
    return (uint32_t)__builtin_popcount(seen) < rule->argument_count ? held
                                                                     : held == rule->argument_count;
}

static bool is_conditional(const struct profile_condition *condition)
{
    return condition->capabilities.count || condition->arches.count || condition->min_kernel;
}

/* Of several rules that match, any may win. The default holds only where none is sure to. */
static void check_call(const struct seccomp_profile *profile, const struct sock_fprog *program,
                       const char *name, uint64_t argument)
{
    struct seccomp_data call = {seccomp_syscall_resolve_name(name),
                                seccomp_arch_native(),
                                0,
                                {argument, argument, argument, argument, argument, argument}};
    /* bonsai has rules of its own for these. */
    if (call.nr < 0 || text_starts_with(name, "exit") || text_starts_with(name, "io_uring"))
        return;
    uint32_t action = run(program, &call);
    bool explained = false, overruled = false;
    for (uint32_t index = 0; index < profile->rule_count; index++) {
        const struct profile_rule *rule = &profile->rules[index];
        for (uint32_t i = 0; i < rule->names.count; i++) {
            if (!text_equal(rule->names.items[i], name) || !matches(rule, &call))
                continue;
            explained |= action == kernel_action(rule->action);
            overruled |= !is_conditional(&rule->includes) && !is_conditional(&rule->excludes);
        }
    }
    REQUIRE(explained || (!overruled && action == kernel_action(profile->fallback)),
            "%s(%llu) gets %#x", name, (unsigned long long)argument, action);
}

static void check_filter(const struct seccomp_profile *profile, const struct sock_fprog *program)
{
    REQUIRE(program->len <= BPF_MAXINSNS, "%u instructions", program->len);
    REQUIRE(run(program, &(struct seccomp_data){.arch = SCMP_ARCH_S390}) ==
                SECCOMP_RET_KILL_PROCESS,
            "a foreign architecture gets through");
    check_call(profile, program, "getpid", 0);
    for (uint32_t i = 0; i < profile->rule_count; i++) {
        const struct profile_rule *rule = &profile->rules[i];
        uint64_t edge = rule->argument_count ? rule->arguments[0].value : 0;
        for (uint32_t n = 0; n < 3 * rule->names.count; n++)
            check_call(profile, program, rule->names.items[n / 3], edge + n % 3 - 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char FILE_TEXT[] = "children: [{name: a, command: a, seccomp: {profile: p}}]";
    struct config *config;
    struct error error;
    files_serve("a.yaml", (struct input){FILE_TEXT, strlen(FILE_TEXT)});
    files_add("p", input_of(data, size));
    if (config_load(&FILES_HOST, &(struct config_source){.path = "a.yaml"}, &config, &error) < 0) {
        REQUIRE(text_starts_with(error.text, "p:"), "%s", error.text);
        return 0;
    }
    const struct seccomp_spec *spec = &config->workers->confinement.seccomp;
    struct sock_fprog program;
    const struct compiled_filter *compiled = NULL;
    if (filter_compile(spec, (struct filter_capabilities){.held = size}, &config->arena, &compiled,
                       &program, &error) < 0)
        REQUIRE(text_starts_with(error.text, "p:"), "%s", error.text);
    else
        check_filter(spec->profile, &program);
    config_free(config);
    return 0;
}
