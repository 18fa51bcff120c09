#include "filter.h"

#include "base/text.h"
#include "capabilities.h"
#include "config/seccomp_profile.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#define REFUSE SCMP_ACT_ERRNO(EPERM)
/* What makes a C library fall back on an older call. */
#define ABSENT SCMP_ACT_ERRNO(ENOSYS)
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    /* Above these lie only the calls of x32 and ARM's private ones. */
    CALL_NUMBERS = 512,
    BINARY_TREE = 2
};

#ifdef __x86_64__
#define GO_ARCH "amd64"
#define SECOND_ABIS (ABI_X86 | ABI_X32)
#else
#define GO_ARCH "arm64"
#define SECOND_ABIS ABI_ARM
#endif

/* What `seccomp: default` refuses, unless the worker's `capabilities` name the one beside it. */
static const struct {
    uint64_t capability;
    const char *const *names;
} DANGERS[] = {
    {CAPABILITY_BIT(CAP_SYS_ADMIN),
     NAMES("mount", "umount2", "pivot_root", "fsopen", "fsconfig", "fsmount", "fspick", "open_tree",
           "move_mount", "mount_setattr", "setns", "sethostname", "setdomainname", "swapon",
           "swapoff", "quotactl", "quotactl_fd", "fanotify_init")},
    {CAPABILITY_BIT(CAP_SYS_ADMIN) | CAPABILITY_BIT(CAP_BPF), NAMES("bpf")},
    {CAPABILITY_BIT(CAP_SYS_ADMIN) | CAPABILITY_BIT(CAP_PERFMON), NAMES("perf_event_open")},
    {CAPABILITY_BIT(CAP_SYS_PTRACE), NAMES("ptrace", "process_vm_readv", "process_vm_writev",
                                           "pidfd_getfd", "kcmp", "userfaultfd")},
    {CAPABILITY_BIT(CAP_SYS_MODULE), NAMES("init_module", "finit_module", "delete_module")},
    {CAPABILITY_BIT(CAP_SYS_BOOT), NAMES("reboot", "kexec_load", "kexec_file_load")},
    {CAPABILITY_BIT(CAP_SYS_TIME), NAMES("settimeofday", "clock_settime")},
    {CAPABILITY_BIT(CAP_SYS_RAWIO), NAMES("iopl", "ioperm")},
    {CAPABILITY_BIT(CAP_SYS_PACCT), NAMES("acct")},
    {CAPABILITY_BIT(CAP_SYS_TTY_CONFIG), NAMES("vhangup")},
    {CAPABILITY_BIT(CAP_SYSLOG), NAMES("syslog")},
    {CAPABILITY_BIT(CAP_DAC_READ_SEARCH), NAMES("open_by_handle_at")},
    {0, NAMES("add_key", "request_key", "keyctl", "modify_ldt", "uselib", "ustat", "sysfs",
              "_sysctl", "lookup_dcookie")},
};

/* What goes through a ring is never seen by a filter. */
static const char *const RING_CALLS[] = {"io_uring_setup", "io_uring_enter", "io_uring_register",
                                         NULL};
/* To start the program, and to leave if that fails. The kernel makes the last two by itself. */
static const char *const VITAL_CALLS[] = {"execve",          "exit", "exit_group", "rt_sigreturn",
                                          "restart_syscall", NULL};

/* The first failure is kept in `result`, and makes every later step do nothing. */
struct builder {
    scmp_filter_ctx context;
    uint32_t fallback;
    struct origin origin;
    struct error *error;
    int result;
};

/* When malloc fails, libseccomp may leave rules out and report success. Only errno tells. */
static void check(struct builder *builder, int result, const char *what)
{
    if (errno == ENOMEM)
        result = -ENOMEM;
    if (!result || builder->result)
        return;
    if (result == -ENOMEM)
        builder->result = error_no_memory(builder->error);
    else
        builder->result =
            error_at(builder->error, builder->origin, "cannot compile the seccomp filter: %s: %s",
                     what, result == -EEXIST ? "two rules contradict" : strerror(-result));
}

static void begin(struct builder *builder, uint32_t fallback)
{
    builder->fallback = fallback;
    errno = 0;
    builder->context = seccomp_init(fallback);
    if (!builder->context) {
        check(builder, -EOPNOTSUPP, "its default action");
        return;
    }
    /* Another ABI has other numbers and other calls, so no rule would hold there. */
    check(builder,
          seccomp_attr_set(builder->context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
          "this kernel's seccomp");
    check(builder, seccomp_attr_set(builder->context, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE),
          "libseccomp");
}

static bool is_known(const char *name)
{
    return seccomp_syscall_resolve_name(name) != __NR_SCMP_ERROR;
}

/* Of two rules without comparisons for one call, libseccomp keeps the first. */
static void add_rule(struct builder *builder, uint32_t action, const char *name,
                     const struct scmp_arg_cmp *comparisons, uint32_t count)
{
    int number = seccomp_syscall_resolve_name(name);
    if (!builder->result && action != builder->fallback && number != __NR_SCMP_ERROR)
        check(builder, seccomp_rule_add_array(builder->context, action, number, count, comparisons),
              name);
}

static void add_all(struct builder *builder, uint32_t action, const char *const *names)
{
    for (; *names; names++)
        add_rule(builder, action, *names, NULL, 0);
}

static void refuse_masked(struct builder *builder, const char *name, unsigned index, uint64_t mask,
                          uint64_t value)
{
    add_rule(builder, REFUSE, name, &SCMP_CMP(index, SCMP_CMP_MASKED_EQ, mask, value), 1);
}

static bool is_among(const char *name, const char *const *names, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (text_equal(names[i], name))
            return true;
    return false;
}

static void reject_unknown(struct builder *builder, const char *name)
{
    if (builder->result)
        return;
    char *known[CALL_NUMBERS];
    struct nearest nearest = {.word = name};
    for (int number = 0; number < CALL_NUMBERS; number++) {
        known[number] = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
        if (known[number])
            nearest_offer(&nearest, known[number]);
    }
    builder->result = error_at(builder->error, builder->origin, "unknown system call '%s'", name);
    if (nearest.best)
        error_set(builder->error, EINVAL, "%s; did you mean '%s'?", builder->error->text,
                  nearest.best);
    for (int number = 0; number < CALL_NUMBERS; number++)
        free(known[number]);
}

static void refuse_namespaces(struct builder *builder)
{
    static const uint32_t KINDS[] = {CLONE_NEWNS,   CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC,
                                     CLONE_NEWUSER, CLONE_NEWPID,    CLONE_NEWNET, CLONE_NEWTIME};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        refuse_masked(builder, "unshare", 0, KINDS[i], KINDS[i]);
        refuse_masked(builder, "clone", 0, KINDS[i], KINDS[i]);
    }
    /* Its flags are behind a pointer, where a filter cannot look. */
    add_rule(builder, ABSENT, "clone3", NULL, 0);
}

static void build_default(struct builder *builder, uint64_t capabilities)
{
    begin(builder, SCMP_ACT_ALLOW);
    add_all(builder, REFUSE, RING_CALLS);
    for (size_t i = 0; i < COUNT_OF(DANGERS); i++)
        if (!(capabilities & DANGERS[i].capability))
            add_all(builder, REFUSE, DANGERS[i].names);
    if (!(capabilities & CAPABILITY_BIT(CAP_SYS_ADMIN)))
        refuse_namespaces(builder);
    /* These type into a shared terminal. The kernel ignores the upper half of a request. */
    refuse_masked(builder, "ioctl", 1, UINT32_MAX, TIOCSTI);
    refuse_masked(builder, "ioctl", 1, UINT32_MAX, TIOCLINUX);
}

static void add_listed(struct builder *builder, uint32_t action, const struct located_strings *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        const char *name = list->items[i];
        if (!is_known(name))
            reject_unknown(builder, name);
        add_rule(builder, action == REFUSE && text_equal(name, "clone3") ? ABSENT : action, name,
                 NULL, 0);
    }
}

static void build_deny(struct builder *builder, const struct located_strings *calls)
{
    if (is_among("execve", calls->items, calls->count)) {
        builder->result = error_at(builder->error, builder->origin,
                                   "'execve' cannot be denied: it is what starts the worker");
        return;
    }
    begin(builder, SCMP_ACT_ALLOW);
    add_listed(builder, REFUSE, calls);
    add_all(builder, REFUSE, RING_CALLS);
}

static void build_allow(struct builder *builder, const struct located_strings *calls)
{
    begin(builder, REFUSE);
    add_listed(builder, SCMP_ACT_ALLOW, calls);
    add_all(builder, SCMP_ACT_ALLOW, VITAL_CALLS);
    add_rule(builder, ABSENT, "clone3", NULL, 0);
}

static uint32_t action_of(struct profile_action action)
{
    static const uint32_t ACTIONS[] = {
        [VERDICT_ALLOW] = SCMP_ACT_ALLOW,
        [VERDICT_LOG] = SCMP_ACT_LOG,
        [VERDICT_TRACE] = SCMP_ACT_TRACE(0),
        [VERDICT_ERRNO] = SCMP_ACT_ERRNO(0),
        [VERDICT_TRAP] = SCMP_ACT_TRAP,
        [VERDICT_KILL_THREAD] = SCMP_ACT_KILL_THREAD,
        [VERDICT_KILL_PROCESS] = SCMP_ACT_KILL_PROCESS,
    };
    return ACTIONS[action.verdict] | action.code;
}

/* A tracer can let a call through, and any worker may trace its own child. */
static bool lets_through(struct profile_action action)
{
    return action.verdict <= VERDICT_TRACE;
}

static uint32_t count_held(struct strings names, uint64_t held)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < names.count; i++)
        count += (capability_named(names.items[i]) & held) != 0;
    return count;
}

/* All of `includes` must hold, and nothing of `excludes`. */
static bool rule_applies(const struct profile_rule *rule, uint64_t held)
{
    const struct profile_condition *in = &rule->includes, *out = &rule->excludes;
    struct utsname system;
    bool asks_kernel = in->min_kernel || out->min_kernel;
    uint32_t kernel = asks_kernel && !uname(&system) ? seccomp_profile_kernel(system.release) : 0;
    return count_held(in->capabilities, held) == in->capabilities.count &&
           (!in->arches.count || is_among(GO_ARCH, in->arches.items, in->arches.count)) &&
           kernel >= in->min_kernel && !count_held(out->capabilities, held) &&
           !is_among(GO_ARCH, out->arches.items, out->arches.count) &&
           (!out->min_kernel || kernel < out->min_kernel);
}

/* Comparisons must all hold; but as in runc, any one will do if two look at the same argument. */
static void add_profile_rule(struct builder *builder, const struct profile_rule *rule,
                             const char *name)
{
    static const enum scmp_compare OPERATORS[] = {
        [COMPARE_NE] = SCMP_CMP_NE,
        [COMPARE_LT] = SCMP_CMP_LT,
        [COMPARE_LE] = SCMP_CMP_LE,
        [COMPARE_EQ] = SCMP_CMP_EQ,
        [COMPARE_GE] = SCMP_CMP_GE,
        [COMPARE_GT] = SCMP_CMP_GT,
        [COMPARE_MASKED_EQ] = SCMP_CMP_MASKED_EQ,
    };
    struct scmp_arg_cmp comparisons[PROFILE_MAX_ARGUMENTS];
    uint32_t seen = 0, count = rule->argument_count;
    for (uint32_t i = 0; i < count; i++) {
        const struct profile_argument *argument = &rule->arguments[i];
        comparisons[i] = (struct scmp_arg_cmp){argument->index, OPERATORS[argument->comparison],
                                               argument->value, argument->value_two};
        seen |= 1U << argument->index;
    }
    if ((uint32_t)__builtin_popcount(seen) == count)
        add_rule(builder, action_of(rule->action), name, comparisons, count);
    else
        for (uint32_t i = 0; i < count; i++)
            add_rule(builder, action_of(rule->action), name, &comparisons[i], 1);
}

static bool allows_by_name(const struct seccomp_profile *profile, uint64_t held, const char *name)
{
    for (uint32_t i = 0; i < profile->rule_count; i++) {
        const struct profile_rule *rule = &profile->rules[i];
        if (lets_through(rule->action) && is_among(name, rule->names.items, rule->names.count) &&
            rule_applies(rule, held))
            return true;
    }
    return false;
}

static void add_abis(struct builder *builder, uint32_t abis)
{
    static const uint32_t TOKENS[][2] = {
        {ABI_X86, SCMP_ARCH_X86}, {ABI_X32, SCMP_ARCH_X32}, {ABI_ARM, SCMP_ARCH_ARM}};
    for (size_t i = 0; i < COUNT_OF(TOKENS) && !builder->result; i++)
        if (abis & TOKENS[i][0])
            check(builder, seccomp_arch_add(builder->context, TOKENS[i][1]), "architectures");
}

static void build_profile(struct builder *builder, const struct seccomp_profile *profile,
                          uint64_t held)
{
    builder->origin = profile->origin;
    begin(builder, action_of(profile->fallback));
    add_abis(builder, profile->abis & SECOND_ABIS);
    bool open = lets_through(profile->fallback);
    for (uint32_t i = 0; i < profile->rule_count; i++) {
        const struct profile_rule *rule = &profile->rules[i];
        if (!rule_applies(rule, held))
            continue;
        builder->origin = rule->origin;
        for (uint32_t n = 0; n < rule->names.count; n++) {
            /* Profiles name calls that libseccomp has yet to learn. Those get the default. */
            if (open && !lets_through(rule->action) && !is_known(rule->names.items[n]))
                reject_unknown(builder, rule->names.items[n]);
            add_profile_rule(builder, rule, rule->names.items[n]);
        }
    }
    builder->origin = profile->origin;
    for (const char *const *name = RING_CALLS; open && *name; name++)
        if (!allows_by_name(profile, held, *name))
            add_rule(builder, REFUSE, *name, NULL, 0);
    if (!open && !builder->result && !allows_by_name(profile, held, "execve"))
        builder->result = error_at(builder->error, builder->origin,
                                   "the profile must allow 'execve': it is what starts the worker");
    add_all(builder, SCMP_ACT_ALLOW, NAMES("exit", "exit_group"));
}

static uint32_t newest_known_call(void)
{
    for (int number = CALL_NUMBERS - 1; number > 0; number--) {
        char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
        if (name) {
            free(name);
            return (uint32_t)number;
        }
    }
    return 0;
}

/*
 * With `hide_newer`, calls that libseccomp does not know yet are absent: nobody has judged them,
 * and a C library that tries one copes with ENOSYS but not with EPERM.
 */
static void export_program(struct builder *builder, bool hide_newer, struct filter_code *code)
{
    const struct sock_filter preamble[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, newest_known_call(), 0, 2),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, CALL_NUMBERS, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, ABSENT),
    };
    size_t start = hide_newer ? COUNT_OF(preamble) : 0;
    memcpy(code->instructions, preamble, start * sizeof *preamble);
    /* A descriptor is the only way out of libseccomp. */
    int fd = memfd_create("seccomp", MFD_CLOEXEC);
    if (fd < 0) {
        check(builder, -errno, "memfd_create");
        return;
    }
    check(builder, seccomp_export_bpf(builder->context, fd), "libseccomp");
    off_t size = lseek(fd, 0, SEEK_CUR);
    code->count = start + (size_t)size / sizeof *preamble;
    check(builder, size <= 0 ? -EIO : code->count > BPF_MAXINSNS ? -E2BIG : 0, "its length");
    if (!builder->result && pread(fd, code->instructions + start, (size_t)size, 0) != size)
        check(builder, -EIO, "reading it back");
    close(fd);
}

int filter_generate(const struct seccomp_spec *spec, struct filter_capabilities capabilities,
                    struct filter_code *code, struct error *error)
{
    struct builder builder = {.origin = spec->calls.origin, .error = error};
    switch (spec->kind) {
    case SECCOMP_NONE:
    case SECCOMP_DEFAULT:
        build_default(&builder, capabilities.named);
        break;
    case SECCOMP_DENY:
        build_deny(&builder, &spec->calls);
        break;
    case SECCOMP_ALLOW:
        build_allow(&builder, &spec->calls);
        break;
    case SECCOMP_PROFILE:
        build_profile(&builder, spec->profile, capabilities.held);
        break;
    }
    if (!builder.result)
        export_program(&builder, spec->kind == SECCOMP_DEFAULT || builder.fallback == REFUSE, code);
    if (builder.context)
        seccomp_release(builder.context);
    return builder.result;
}
