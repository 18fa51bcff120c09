#include "config/event_types.h"

#include <string.h>
#include <strings.h>

static const char *const names[] = {
    [EVENT_TYPE_STOPPED] = "PROCESS_STATE_STOPPED",
    [EVENT_TYPE_STARTING] = "PROCESS_STATE_STARTING",
    [EVENT_TYPE_RUNNING] = "PROCESS_STATE_RUNNING",
    [EVENT_TYPE_BACKOFF] = "PROCESS_STATE_BACKOFF",
    [EVENT_TYPE_STOPPING] = "PROCESS_STATE_STOPPING",
    [EVENT_TYPE_EXITED] = "PROCESS_STATE_EXITED",
    [EVENT_TYPE_FATAL] = "PROCESS_STATE_FATAL",
    [EVENT_TYPE_SUPERVISOR_RUNNING] = "SUPERVISOR_STATE_CHANGE_RUNNING",
    [EVENT_TYPE_SUPERVISOR_STOPPING] = "SUPERVISOR_STATE_CHANGE_STOPPING",
    [EVENT_TYPE_TICK_5] = "TICK_5",
    [EVENT_TYPE_TICK_60] = "TICK_60",
    [EVENT_TYPE_TICK_3600] = "TICK_3600",
    [EVENT_TYPE_NEVER_SENT] = "PROCESS_STATE_UNKNOWN",
    "PROCESS_LOG_STDOUT",
    "PROCESS_LOG_STDERR",
    "PROCESS_COMMUNICATION_STDOUT",
    "PROCESS_COMMUNICATION_STDERR",
    "PROCESS_GROUP_ADDED",
    "PROCESS_GROUP_REMOVED",
    "REMOTE_COMMUNICATION",
};

/* Each covers the names that start with it. */
static const char *const families[] = {"PROCESS_STATE", "SUPERVISOR_STATE_CHANGE", "TICK",
                                       "PROCESS_LOG",   "PROCESS_COMMUNICATION",   "PROCESS_GROUP"};

uint32_t event_types_parse(const char *name)
{
    size_t compared = strcasecmp(name, "EVENT") == 0 ? 0 : SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (strcasecmp(name, families[i]) == 0)
            compared = strlen(name);
    uint32_t types = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncasecmp(name, names[i], MIN(compared, strlen(names[i]) + 1)) == 0)
            types |= EVENT_TYPE_BIT(MIN(i, EVENT_TYPE_NEVER_SENT));
    return types;
}

const char *event_type_name(enum event_type type)
{
    return names[type];
}
