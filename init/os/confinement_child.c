/* The child's half of a confinement. Its rules are in os/raw.h. */
#include "confinement_plan.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define OOM_SCORE_FILE "/proc/self/oom_score_adj"

/* Makes one system call, and leaves the function if it fails. */
#define MUST(words, ...)                                                                           \
    do {                                                                                           \
        long outcome = raw_syscall(__VA_ARGS__);                                                   \
        if (outcome < 0) {                                                                         \
            *step = (words);                                                                       \
            return (int)outcome;                                                                   \
        }                                                                                          \
    } while (0)

IN_CHILD static int set_oom_score(const struct confinement *plan, const char **step)
{
    long fd = raw_syscall(SYS_openat, AT_FDCWD, OOM_SCORE_FILE, O_WRONLY | O_CLOEXEC);
    if (fd == -EACCES && raw_syscall(SYS_prctl, PR_GET_DUMPABLE) != 1) {
        /* The file is root's for as long as the process is not dumpable. */
        const char *words = "set oom_score_adj (needs the prctl call)";
        MUST(words, SYS_prctl, PR_SET_DUMPABLE, 1);
        fd = raw_syscall(SYS_openat, AT_FDCWD, OOM_SCORE_FILE, O_WRONLY | O_CLOEXEC);
        MUST(words, SYS_prctl, PR_SET_DUMPABLE, 0);
    }
    if (fd < 0) {
        *step = "set oom_score_adj (needs a writable /proc)";
        return (int)fd;
    }
    MUST("set oom_score_adj (lowering it needs CAP_SYS_RESOURCE)", SYS_write, fd,
         plan->oom_score_adj, plan->oom_score_adj_length);
    raw_syscall(SYS_close, fd);
    return 0;
}

/* Limits come before nice, which one of them may permit. */
IN_CHILD static int set_limits(const struct confinement *plan, const char **step)
{
    for (uint32_t i = 0; i < plan->limit_count; i++) {
        const struct planned_limit *limit = &plan->limits[i];
        uint64_t values[2] = {0, 0};
        if (limit->at_least)
            MUST(limit->step, SYS_prlimit64, 0, limit->resource, NULL, values);
        values[0] = MAX(values[0], limit->values[0]);
        values[1] = MAX(values[1], limit->values[1]);
        MUST(limit->step, SYS_prlimit64, 0, limit->resource, values);
    }
    if (plan->has_nice)
        MUST("set nice (lowering it needs CAP_SYS_NICE)", SYS_setpriority, PRIO_PROCESS, 0,
             plan->nice);
    return 0;
}

/* Each step needs a privilege that a later one takes away. */
IN_CHILD static int set_user(const struct confinement *plan, const char **step)
{
    const struct identity *user = &plan->identity;
    for (uint64_t left = plan->out_of_bounds; left; left &= left - 1)
        MUST("shrink the capability bounding set (needs CAP_SETPCAP)", SYS_prctl, PR_CAPBSET_DROP,
             __builtin_ctzll(left));
    if (plan->changes_groups) {
        const char *words = plan->changes_user ? "change user (needs CAP_SETUID and CAP_SETGID)"
                                               : "change group (needs CAP_SETGID)";
        MUST(words, SYS_setgroups, user->group_count, user->groups);
        MUST(words, SYS_setresgid, user->gid, user->gid, user->gid);
    }
    if (!plan->changes_user)
        return 0;
    if (plan->capabilities | plan->until_exec)
        MUST("keep capabilities as another user (needs unlocked securebits)", SYS_prctl,
             PR_SET_KEEPCAPS, 1);
    MUST("change user (needs CAP_SETUID)", SYS_setresuid, user->uid, user->uid, user->uid);
    return 0;
}

/* The ambient set shrinks with the others, and only it carries capabilities over a plain exec. */
IN_CHILD static int set_capabilities(const struct confinement *plan, const char **step)
{
    uint64_t kept = plan->capabilities, held = kept | plan->until_exec;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2];
    for (int i = 0; i < 2; i++) {
        halves[i].effective = halves[i].permitted = (uint32_t)(held >> 32 * i);
        halves[i].inheritable = (uint32_t)(kept >> 32 * i);
    }
    MUST("set capabilities (needs the capset call)", SYS_capset, &header, halves);
    for (uint64_t left = kept; left; left &= left - 1)
        MUST("raise an ambient capability (needs unlocked securebits)", SYS_prctl, PR_CAP_AMBIENT,
             PR_CAP_AMBIENT_RAISE, __builtin_ctzll(left));
    return 0;
}

IN_CHILD static int give_up_privileges(const struct confinement *plan, const char **step)
{
    if (plan->lacking) {
        *step = plan->lacking;
        return -EPERM;
    }
    /* From here on a worker could be this child's equal, and read its copy of bonsai's memory. */
    if (plan->loses_privileges)
        MUST("forbid tracing (needs the prctl call)", SYS_prctl, PR_SET_DUMPABLE, 0);
    int result = set_user(plan, step);
    if (!result && plan->sets_capabilities)
        result = set_capabilities(plan, step);
    if (!result && plan->no_new_privileges)
        MUST("set no_new_privileges (needs the prctl call)", SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
    return result;
}

IN_CHILD int confinement_drop(const struct confinement *confinement, const char **step)
{
    if (!confinement)
        return 0;
    int result = confinement->oom_score_adj_length ? set_oom_score(confinement, step) : 0;
    if (!result)
        result = set_limits(confinement, step);
    return result ? result : give_up_privileges(confinement, step);
}

IN_CHILD int confinement_seal(const struct confinement *confinement, const char **step)
{
    if (confinement && confinement->filter.len)
        MUST(confinement->no_new_privileges
                 ? "install the seccomp filter (needs the seccomp call)"
                 : "install the seccomp filter (needs no_new_privileges or CAP_SYS_ADMIN)",
             SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &confinement->filter);
    return 0;
}
