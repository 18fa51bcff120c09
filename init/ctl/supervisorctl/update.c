/* reread, update and reload: bonsai's one reload, told in supervisord's groups. */
#include "supervisorctl.h"

#include "../console.h"
#include "core/labels.h"

#include <stdlib.h>
#include <string.h>

enum group_fate {
    GROUP_REMOVED,
    GROUP_CHANGED,
    GROUP_ADDED,
    GROUP_FATES
};

struct group_change {
    const char *alias; /* of any of its programs */
    size_t removals;
    enum group_fate fate;
};

struct changes {
    struct call call;
    struct group_change *groups; /* by name */
    size_t count;
};

static void changes_free(struct changes *changes)
{
    call_end(&changes->call);
    free(changes->groups);
}

static int compare_changes(const void *a, const void *b)
{
    return compare_groups(((const struct group_change *)a)->alias,
                          ((const struct group_change *)b)->alias);
}

/* How many of the sorted programs come before the group. With `included`, its own count too. */
static size_t count_before(const struct programs *programs, const char *alias, bool included)
{
    size_t low = 0;
    for (size_t high = programs->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_groups(programs->items[middle].alias, alias) < included)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t group_size(const struct programs *sorted, const char *alias)
{
    return count_before(sorted, alias, true) - count_before(sorted, alias, false);
}

/* From one entry for each step to one for each group. */
static void merge(struct changes *changes, const struct programs *before)
{
    struct group_change *groups = changes->groups;
    size_t count = changes->count;
    qsort(groups, count, sizeof *groups, compare_changes);
    changes->count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t removals = 0, size = group_size(before, groups[first].alias);
        for (; end < count && compare_changes(&groups[first], &groups[end]) == 0; end++)
            removals += groups[end].removals;
        bool is_gone = removals == end - first && removals >= size;
        groups[changes->count++] = (struct group_change){groups[first].alias, removals,
                                                         is_gone ? GROUP_REMOVED
                                                         : size  ? GROUP_CHANGED
                                                                 : GROUP_ADDED};
    }
}

/* Leaves `before` sorted. */
static int reload(struct changes *changes, struct programs *before, uint32_t flags)
{
    struct call *call = &changes->call;
    *changes = (struct changes){
        .call = {.head = {.operation = OP_RELOAD, .flags = REQUEST_BY_WORKER | flags},
                 .is_quiet = true,
                 .keeps_frames = true}};
    struct frame frame;
    size_t steps = 1;
    for (call_begin(call, NULL, 0); call_next(call, &frame, FOREVER);)
        steps++;
    if (call->status != STATUS_DONE) {
        console_print("ERROR: CANT_REREAD: %s\n", buffer_text(&call->error));
        return LSB_FAILED;
    }
    if (!(changes->groups = calloc(steps, sizeof *changes->groups)))
        return console_complain(LSB_FAILED, "out of memory");
    for (size_t offset = call->first; frame_take(&call->in, &offset, &frame);) {
        struct step_head step;
        struct words words;
        if (frame_open(&frame, FRAME_STEP, &step, sizeof step, &words) && changes->count < steps)
            changes->groups[changes->count++] = (struct group_change){
                .alias = words_next(&words) ?: "", .removals = step.verb == PLAN_REMOVE};
    }
    programs_sort(before);
    merge(changes, before);
    return STATUS_DONE;
}

static void tell(const struct group_change *group, const char *news)
{
    console_print("%.*s: %s\n", group_length(group->alias), group->alias, news);
}

int action_reread(const struct action_line *line)
{
    static const char *const NEWS[] = {
        [GROUP_REMOVED] = "disappeared", [GROUP_CHANGED] = "changed", [GROUP_ADDED] = "available"};
    CLEANUP(changes_free) struct changes changes;
    int status = reload(&changes, line->programs, REQUEST_DRY_RUN);
    if (status == STATUS_DONE && !changes.count)
        console_print("No config updates to processes\n");
    for (size_t i = 0; i < changes.count; i++)
        tell(&changes.groups[i], NEWS[changes.groups[i].fate]);
    return status;
}

static bool is_named(const struct action_line *line, const char *alias)
{
    for (size_t i = 0; i < line->count; i++)
        if (compare_groups(line->words[i], alias) == 0)
            return true;
    return false;
}

/* bonsai applies a file whole or not at all, so the groups named must be all that changed. */
static int check_groups(const struct action_line *line)
{
    CLEANUP(changes_free) struct changes changes;
    int status = reload(&changes, line->programs, REQUEST_DRY_RUN);
    if (status != STATUS_DONE)
        return status;
    for (size_t i = 0; i < line->count; i++) {
        struct group_change key = {.alias = line->words[i]};
        if (!group_size(line->programs, key.alias) &&
            !bsearch(&key, changes.groups, changes.count, sizeof key, compare_changes)) {
            console_print("ERROR: no such group: %s\n", key.alias);
            status = LSB_FAILED;
        }
    }
    for (size_t i = 0; i < changes.count && status == STATUS_DONE; i++) {
        if (!is_named(line, changes.groups[i].alias)) {
            tell(&changes.groups[i], "ERROR (has changed too; name it, or update all)");
            status = LSB_FAILED;
        }
    }
    return status;
}

int action_update(const struct action_line *line)
{
    static const char *const NEWS[] = {[GROUP_REMOVED] = "removed process group",
                                       [GROUP_CHANGED] = "updated process group",
                                       [GROUP_ADDED] = "added process group"};
    int status = line->count && !names_all(line) ? check_groups(line) : STATUS_DONE;
    if (status != STATUS_DONE)
        return status;
    CLEANUP(changes_free) struct changes changes;
    status = reload(&changes, line->programs, 0);
    for (enum group_fate fate = 0; fate < GROUP_FATES; fate++) {
        for (size_t i = 0; i < changes.count; i++) {
            if (changes.groups[i].fate == fate && fate != GROUP_ADDED)
                tell(&changes.groups[i], "stopped");
            if (changes.groups[i].fate == fate)
                tell(&changes.groups[i], NEWS[fate]);
        }
    }
    return status;
}

int action_reload(const struct action_line *line)
{
    CLEANUP(changes_free) struct changes changes;
    int status = reload(&changes, line->programs, REQUEST_AFRESH);
    if (status == STATUS_DONE)
        console_print("Restarted supervisord\n");
    return status;
}
