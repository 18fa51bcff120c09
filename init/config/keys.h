/*
 * The one table of keys. It drives binding, errors and reload's comparison, and the JSON Schema and
 * the manual's list of keys are generated from it.
 */
#pragma once

#include "config/spec.h"
#include "document.h"

/* Each names what is written in the file, and so the C type of the field. */
enum value_type {
    TYPE_BOOLEAN,      /* bool */
    TYPE_KEYWORD,      /* an enum, in the order of `words` */
    TYPE_COUNT,        /* uint32_t */
    TYPE_INTEGER,      /* int */
    TYPE_DECIMAL,      /* double */
    TYPE_DURATION,     /* uint64_t */
    TYPE_SIZE,         /* uint64_t */
    TYPE_UMASK,        /* int */
    TYPE_SIGNAL,       /* int */
    TYPE_SIGNALS,      /* uint64_t */
    TYPE_STATUSES,     /* uint64_t[4] */
    TYPE_TEXT,         /* const char * */
    TYPE_EXPANDED,     /* struct expanded */
    TYPE_STRINGS,      /* struct strings */
    TYPE_EVENTS,       /* struct strings */
    TYPE_LOCATED,      /* struct located_strings */
    TYPE_MAP,          /* a struct that `fields` describes */
    TYPE_COMMAND,      /* struct command_spec */
    TYPE_ENV,          /* struct strings */
    TYPE_DELAY,        /* struct delay_spec */
    TYPE_PROBE,        /* struct probe_spec */
    TYPE_ADDRESS,      /* struct address_spec */
    TYPE_URL,          /* struct probe_spec */
    TYPE_LOG,          /* struct log_spec */
    TYPE_STDERR_LOG,   /* struct worker_spec */
    TYPE_LISTEN,       /* struct worker_spec */
    TYPE_SCHEDULE,     /* struct schedule_spec */
    TYPE_CAPABILITIES, /* struct confinement_spec */
    TYPE_LIMITS,       /* struct confinement_spec */
    TYPE_SECCOMP,      /* struct seccomp_spec */
    TYPE_PROFILE,      /* const struct seccomp_profile * */
    TYPE_CGROUPS,      /* enum cgroups_choice */
    TYPE_MOUNTS,       /* struct machine_spec */
    TYPE_NETWORK,      /* struct machine_spec */
    TYPE_SYSCTL,       /* struct located_strings */
    TYPE_NAME,         /* these last shape the tree, and have no field */
    TYPE_REPLICAS,
    TYPE_CHILDREN,
    TYPE_DEFAULTS,
};

/* Which struct holds the field: policy_spec, supervisor_spec, top_spec or worker_spec. */
enum key_scope {
    SCOPE_CHILD,
    SCOPE_SUPERVISOR,
    SCOPE_TOP,
    SCOPE_WORKER,
};

enum key_flag {
    KEY_LIVE = 1 << 0,          /* a reload applies a change without a restart */
    KEY_APART = 1 << 1,         /* bound and compared by code that names it, not by its offset */
    KEY_NOT_INHERITED = 1 << 2, /* has no place in `defaults` */
    KEY_OF_REPLICAS = 1 << 3,   /* a supervisor's key that a worker with `replicas` takes too */
    KEY_UNLIMITED = 1 << 4,     /* takes `unlimited` */
    KEY_POSITIVE = 1 << 5,      /* a duration or size that cannot be 0 */
};

struct key {
    const char *name; /* NULL ends a table */
    enum value_type type : 8;
    enum key_scope scope : 8;
    uint16_t offset;
    uint16_t origin_offset; /* of a struct origin to fill in; 0: none */
    uint16_t given_offset;  /* of a bool to set; 0: none */
    uint8_t flags;
    uint8_t choice; /* where a map takes exactly one of some keys: the kind that this one selects */
    int16_t lowest;
    int32_t highest;
    const char *fallback;     /* the default, as a file would write it */
    const char *const *words; /* ends with NULL */
    const struct key *fields;
#ifdef KEYS_WITH_HELP
    const char *help;
    const char *usual; /* the default in words, where `fallback` does not tell it all */
#endif
};

enum key_id {
    KEY_NAME,
    KEY_RESTART,
    KEY_SIGNIFICANT,
    KEY_RESTART_DELAY,
    KEY_RETRIES,
    KEY_MIN_UPTIME,
    KEY_CRITICAL,
    KEY_ENABLED,
    KEY_AUTOSTART,

    KEY_CHILDREN,
    KEY_STRATEGY,
    KEY_INTENSITY,
    KEY_PERIOD,
    KEY_AUTO_SHUTDOWN,
    KEY_ORDER,
    KEY_DYNAMIC,
    KEY_MAX_CHILDREN,
    KEY_ALLOW,
    KEY_DEFAULTS,

    KEY_EXIT_WHEN_IDLE,
    KEY_SHUTDOWN_DELAY,
    KEY_GRACE_PERIOD,
    KEY_INCLUDE,
    KEY_CGROUPS,
    KEY_PID_FILE,
    KEY_MACHINE,

    KEY_COMMAND,
    KEY_ENV,
    KEY_ENV_FILE,
    KEY_DIRECTORY,
    KEY_UMASK,
    KEY_STDIN,
    KEY_SUCCESS,
    KEY_READY,
    KEY_START_TIMEOUT,
    KEY_HEALTH,
    KEY_STOP_SIGNAL,
    KEY_STOP_TIMEOUT,
    KEY_STOP_GROUP,
    KEY_STOP_COMMAND,
    KEY_LEFTOVERS,
    KEY_FORWARD_SIGNALS,
    KEY_LOG,
    KEY_STDERR_LOG,
    KEY_LISTEN,
    KEY_REPLICAS,
    KEY_SCHEDULE,
    KEY_USER,
    KEY_USER_ENV,
    KEY_CAPABILITIES,
    KEY_NO_NEW_PRIVILEGES,
    KEY_SECCOMP,
    KEY_LIMITS,
    KEY_NICE,
    KEY_OOM_SCORE_ADJ,
    KEY_RESOURCES,
    KEY_EVENTS,
    KEY_EVENT_BUFFER,
    KEY_ALIAS,

    KEY_COUNT
};

extern const struct key KEYS[KEY_COUNT + 1];

/* The kinds of map that hold KEYS. */
enum key_place {
    PLACE_WORKER,
    PLACE_SUPERVISOR,
    PLACE_ROOT,
    PLACE_DEFAULTS,
};

bool key_belongs(const struct key *key, enum key_place place);

/* NULL if the table has no such key. */
const struct key *key_find(const struct key *table, const char *name);

static inline bool key_is_ignored(const char *name)
{
    return name[0] == 'x' && name[1] == '-';
}

/* Where an item's key is written. */
static inline struct origin key_origin(const struct doc *map, const struct doc *item)
{
    return (struct origin){item->origin.file ? item->origin.file : map->origin.file, item->key_line,
                           item->key_column};
}
