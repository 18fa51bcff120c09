#include "capabilities.h"
#include "confinement_plan.h"
#include "filter.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool asks_for_nothing(const struct confinement_spec *spec)
{
    return !spec->user && spec->capabilities_kind != CAPABILITIES_EXACTLY &&
           !spec->no_new_privileges && spec->seccomp.kind == SECCOMP_NONE && !spec->limit_count &&
           !spec->has_nice && !spec->has_oom_score_adj;
}

static int plan_limits(struct confinement *plan, const struct confinement_spec *spec,
                       struct arena *arena, struct error *error)
{
    plan->has_nice = spec->has_nice;
    plan->nice = spec->nice;
    if (spec->has_oom_score_adj) {
        struct buffer text = BUFFER_OVER(plan->oom_score_adj);
        buffer_format(&text, "%d", spec->oom_score_adj);
        plan->oom_score_adj_length = (uint32_t)text.length;
    }
    if (!spec->limit_count)
        return 0;
    struct planned_limit *limits = arena_array(arena, spec->limit_count, sizeof *limits);
    if (!limits)
        return error_no_memory(error);
    for (uint32_t i = 0; i < spec->limit_count; i++) {
        const struct limit_spec *limit = &spec->limits[i];
        const char *step = arena_format(
            arena, "set the limit %s (raising a hard limit needs CAP_SYS_RESOURCE)", limit->name);
        if (!step)
            return error_no_memory(error);
        limits[i] = (struct planned_limit){
            limit->resource, limit->at_least, {limit->soft, limit->hard}, step};
    }
    plan->limits = limits;
    plan->limit_count = spec->limit_count;
    return 0;
}

static bool is_own_user(uid_t uid)
{
    return uid == getuid() && uid == geteuid();
}

static bool is_own_group(gid_t gid)
{
    return gid == getgid() && gid == getegid();
}

/* To be the user that bonsai already is takes no privilege, so its groups stay as they are. */
static int plan_user(struct confinement *plan, const struct confinement_spec *spec,
                     struct arena *arena, struct error *error)
{
    struct identity *identity = &plan->identity;
    int result = user_find(spec->user, spec->user_origin, arena, identity, error);
    if (result)
        return result;
    plan->has_identity = true;
    plan->changes_user = !is_own_user(identity->uid);
    plan->changes_groups =
        plan->changes_user || (identity->group_given && !is_own_group(identity->gid));
    if (!plan->changes_groups)
        identity->gid = getgid();
    return 0;
}

static int plan_caller(struct confinement *plan, const struct identity *caller, struct arena *arena,
                       struct error *error)
{
    char user[32];
    snprintf(user, sizeof user, "%u:%u", caller->uid, caller->gid);
    int result = user_find(user, (struct origin){0}, arena, &plan->identity, error);
    if (result)
        return result;
    uint32_t count = caller->group_count;
    gid_t *groups = arena_array(arena, count + 1, sizeof *groups);
    if (!groups)
        return error_no_memory(error);
    /* The kernel keeps groups sorted, bonsai's and the caller's alike. */
    bool same = getgroups((int)count + 1, groups) == (int)count;
    for (uint32_t i = 0; i < count; i++) {
        same = same && groups[i] == caller->groups[i];
        groups[i] = caller->groups[i];
    }
    plan->identity.groups = groups;
    plan->identity.group_count = count;
    plan->has_identity = true;
    plan->changes_user = !is_own_user(caller->uid);
    plan->changes_groups = !same || !is_own_group(caller->gid);
    return 0;
}

static int plan_refusal(struct confinement *plan, uint64_t lacking, struct arena *arena,
                        struct error *error)
{
    char name[48];
    struct buffer text = BUFFER_OVER(name);
    capability_format(&text, __builtin_ctzll(lacking));
    plan->lacking =
        arena_format(arena, "grant a capability (bonsai itself lacks %s)", buffer_text(&text));
    return plan->lacking ? 0 : error_no_memory(error);
}

static int plan_capabilities(struct confinement *plan, const struct confinement_spec *spec,
                             const struct held_capabilities *own, struct arena *arena,
                             struct error *error)
{
    bool listed = spec->capabilities_kind == CAPABILITIES_EXACTLY;
    int result = listed ? capabilities_parse(&spec->capabilities, &plan->capabilities, error) : 0;
    if (result)
        return result;
    plan->out_of_bounds = own->bounding & ~plan->capabilities;
    if (!listed && plan->out_of_bounds && !(own->permitted & CAPABILITY_BIT(CAP_SETPCAP))) {
        /* Nobody asked about the bounding set, and this puts it out of reach just as well. */
        plan->out_of_bounds = 0;
        plan->no_new_privileges = true;
    }
    if (spec->seccomp.kind != SECCOMP_NONE && !plan->no_new_privileges)
        plan->until_exec = own->permitted & CAPABILITY_BIT(CAP_SYS_ADMIN);
    uint64_t lacking = plan->capabilities & ~(own->permitted & own->bounding);
    return lacking ? plan_refusal(plan, lacking, arena, error) : 0;
}

/*
 * A worker with bonsai's user and capabilities could write to /proc/PID/mem, and so have bonsai
 * make the calls that it may not. Any other is kept out already, and /proc/1/fd/1 is too useful to
 * close without need.
 */
static int shield_bonsai(const struct confinement *plan, const struct held_capabilities *own,
                         struct error *error)
{
    bool restrained = plan->filter.len || plan->no_new_privileges || plan->out_of_bounds;
    bool is_equal = !plan->changes_user && plan->identity.gid == getgid() &&
                    (!plan->sets_capabilities || plan->capabilities == own->permitted);
    bool traces_anyway = own->permitted & CAPABILITY_BIT(CAP_SYS_PTRACE);
    if (restrained && is_equal && !traces_anyway && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
        return error_system(error, errno, "cannot keep confined workers from tracing bonsai");
    return 0;
}

static int plan_privileges(struct confinement *plan, const struct confinement_spec *spec,
                           bool for_caller, struct confinement_store *store, struct error *error)
{
    bool unprivileged = plan->has_identity && plan->identity.uid != 0;
    plan->no_new_privileges = spec->no_new_privileges;
    plan->sets_capabilities = for_caller || spec->capabilities_kind == CAPABILITIES_EXACTLY ||
                              (spec->capabilities_kind == CAPABILITIES_DEFAULT && unprivileged);
    struct held_capabilities own;
    int result = capabilities_held(&own, error);
    if (!result && plan->sets_capabilities)
        result = plan_capabilities(plan, spec, &own, store->arena, error);
    if (result)
        return result;
    struct filter_capabilities capabilities = {
        .held = plan->sets_capabilities || unprivileged ? plan->capabilities : own.permitted,
        .named = plan->capabilities,
    };
    if (spec->seccomp.kind != SECCOMP_NONE)
        result = filter_compile(&spec->seccomp, capabilities, store->arena, &store->filters,
                                &plan->filter, error);
    plan->loses_privileges = plan->changes_user || plan->changes_groups ||
                             plan->sets_capabilities || plan->no_new_privileges || plan->filter.len;
    return result ? result : shield_bonsai(plan, &own, error);
}

int confinement_prepare(const struct confinement_spec *spec, const struct identity *caller,
                        struct confinement_store *store, const struct confinement **confinement,
                        struct error *error)
{
    struct arena *arena = store->arena;
    *confinement = NULL;
    if (!caller && asks_for_nothing(spec))
        return 0;
    struct confinement *plan = arena_allocate(arena, sizeof *plan);
    if (!plan)
        return error_no_memory(error);
    plan->identity.gid = getgid();
    int result = plan_limits(plan, spec, arena, error);
    if (!result && caller)
        result = plan_caller(plan, caller, arena, error);
    else if (!result && spec->user)
        result = plan_user(plan, spec, arena, error);
    if (!result)
        result = plan_privileges(plan, spec, caller != NULL, store, error);
    if (!result)
        *confinement = plan;
    return result;
}

const struct identity *confinement_identity(const struct confinement *confinement)
{
    return confinement && confinement->has_identity ? &confinement->identity : NULL;
}
