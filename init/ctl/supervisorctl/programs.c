#include "supervisorctl.h"

#include "../console.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

int group_length(const char *alias)
{
    return (int)strcspn(alias, ":");
}

static const char *name_in(const char *alias)
{
    const char *colon = strchr(alias, ':');
    return colon ? colon + 1 : alias;
}

int compare_groups(const char *a, const char *b)
{
    int a_length = group_length(a), b_length = group_length(b);
    return strncmp(a, b, (size_t)MIN(a_length, b_length)) ?: a_length - b_length;
}

static void explain(struct call *call)
{
    console_print("ERROR: %s\n", buffer_text(&call->error));
}

static int status_of(const struct call *call)
{
    return call->status == STATUS_UNREACHABLE ? LSB_NOT_RUNNING : (int)call->status;
}

int call_end_aloud(struct call *call)
{
    if (call->status != STATUS_DONE)
        explain(call);
    call_end(call);
    return status_of(call);
}

int programs_load(struct programs *programs)
{
    *programs = (struct programs){.snapshot.call.is_quiet = true};
    if (!snapshot_take(&programs->snapshot, NULL, EVERY_LEVEL)) {
        explain(&programs->snapshot.call);
        return status_of(&programs->snapshot.call);
    }
    size_t most = 1;
    SNAPSHOT_EACH(at, &programs->snapshot)
        most++;
    if (!(programs->items = calloc(most, sizeof *programs->items)))
        return console_complain(LSB_FAILED, "out of memory");
    SNAPSHOT_EACH(at, &programs->snapshot) {
        if (at.node.head.flags & (NODE_SUPERVISOR | NODE_TASK | NODE_RETIRED))
            continue;
        const char *alias = *at.node.alias ? at.node.alias : at.node.name, *name = name_in(alias);
        programs->items[programs->count++] =
            (struct program){at.node, alias, compare_groups(alias, name) ? alias : name};
    }
    return STATUS_DONE;
}

void programs_free(struct programs *programs)
{
    snapshot_free(&programs->snapshot);
    free(programs->items);
}

static int compare_programs(const void *first, const void *second)
{
    const char *a = ((const struct program *)first)->alias;
    const char *b = ((const struct program *)second)->alias;
    return compare_groups(a, b) ?: strcmp(name_in(a), name_in(b));
}

void programs_sort(struct programs *programs)
{
    qsort(programs->items, programs->count, sizeof *programs->items, compare_programs);
}

bool target_is_several(const char *target)
{
    return text_equal(target, "all") || text_ends_with(target, ":") || text_ends_with(target, ":*");
}

bool target_covers(const char *target, const struct program *program)
{
    if (text_equal(target, "all"))
        return true;
    return compare_groups(target, program->alias) == 0 &&
           (target_is_several(target) || text_equal(name_in(target), name_in(program->alias)));
}

const struct program *programs_find(const struct programs *programs, const char *target)
{
    PROGRAMS_EACH(program, programs)
        if (target_covers(target, program))
            return program;
    return NULL;
}

bool names_all(const struct action_line *line)
{
    for (size_t i = 0; i < line->count; i++)
        if (text_equal(line->words[i], "all"))
            return true;
    return false;
}
