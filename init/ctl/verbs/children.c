/* `count` and `route`: questions about one supervisor's own children. */
#include "../verbs.h"

#include "../console.h"
#include "../snapshot.h"
#include "base/text.h"

#include <string.h>

int verb_count(const struct command_line *line)
{
    struct snapshot snapshot = {0};
    if (!snapshot_take(&snapshot, first_operand(line), 1))
        return snapshot_free(&snapshot);
    uint32_t active = 0, supervisors = 0, specs = 0;
    bool is_supervisor = false;
    SNAPSHOT_EACH(at, &snapshot) {
        const struct node_head *head = &at.node.head;
        is_supervisor |= head->flags & NODE_SUPERVISOR;
        specs += head->depth;
        active += head->depth && head->flags & NODE_LIVE;
        supervisors += head->depth && head->flags & NODE_SUPERVISOR;
    }
    snapshot_free(&snapshot);
    if (!is_supervisor)
        return console_complain(STATUS_FAILED, "%s is not a supervisor", first_operand(line));
    console_print(line->flags[FLAG_JSON]
                      ? "{\"active\":%u,\"workers\":%u,\"supervisors\":%u,\"specs\":%u}\n"
                      : "active %u\nworkers %u\nsupervisors %u\nspecs %u\n",
                  active, specs - supervisors, supervisors, specs);
    return STATUS_DONE;
}

/* As in OTP's PartitionSupervisor, an integer picks a replica directly, and the rest are hashed. */
static uint32_t owner_of(const char *word, uint32_t count)
{
    const char *digits = word + (*word == '-');
    if (!*digits || digits[strspn(digits, "0123456789")])
        return text_hash(word) % count;
    uint64_t remainder = 0;
    for (; *digits; digits++)
        remainder = (remainder * 10 + (uint64_t)(*digits - '0')) % count;
    return (uint32_t)remainder;
}

int verb_route(const struct command_line *line)
{
    const char *name = line->operands[0];
    struct snapshot snapshot = {0};
    struct cursor group = {0};
    bool found = snapshot_take(&snapshot, name, 0) && snapshot_next(&snapshot, &group);
    int status = snapshot_free(&snapshot);
    if (!found)
        return status;
    if (!(group.node.head.flags & NODE_REPLICATED) || !group.node.head.children)
        return console_complain(STATUS_FAILED, "%s has no replicas", name);
    console_print("%s.%u\n", name, owner_of(line->operands[1], group.node.head.children));
    return STATUS_DONE;
}
