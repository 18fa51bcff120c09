/*
 * A configuration once it is bound: checked, with defaults applied and variables expanded. These
 * types are all that the other rooms know of it. A spec never changes, and lives in its config's
 * arena. Children whose settings are equal share one block of them, which keeps large trees small.
 * Durations are nanoseconds, and FOREVER where a key says `unlimited`. An unset string is NULL.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/units.h"

/* For counts. */
#define UNLIMITED UINT32_MAX
#define UNSET (UINT32_MAX - 1)

/* Beside an enum, NAME_WORDS lists its values as a file spells them. This picks one. */
#define WORD_OF(words, value) ((const char *const[]){words}[value])

/* A value that can be secret once expanded: use `value`, show `written`. */
struct expanded {
    const char *value;
    const char *written;
};

struct strings {
    const char *const *items;
    uint32_t count;
};

/* Words that only this machine can judge, so they keep their place for the error. */
struct located_strings {
    const char *const *items;
    uint32_t count;
    struct origin origin;
};

struct command_spec {
    const char *const *argv; /* ends with NULL; is NULL where there is no command */
    const char *written;     /* one line for people, variables unexpanded */
};

/* Any child */

enum restart_type {
    RESTART_PERMANENT,
    RESTART_TRANSIENT,
    RESTART_TEMPORARY
};
#define RESTART_WORDS "permanent", "transient", "temporary"

/*
 * The wait before each restart in a row: min, then (the last * factor + step), up to max, each
 * spread by +-jitter. A plain duration is min = max with no jitter.
 */
struct delay_spec {
    bool first_at_once; /* the series starts with the second restart; true unless `min` is given */
    uint64_t min, max, step;
    double factor;
    double jitter; /* 0 to 1 */
    uint64_t reset_after;
};

struct policy_spec {
    enum restart_type restart;
    bool significant;
    bool autostart;
    bool critical;    /* false: once its retries are spent it stays failed, and nobody gives up */
    uint32_t retries; /* or UNLIMITED */
    uint64_t min_uptime; /* an earlier exit is a failed start; FOREVER when unset */
    struct delay_spec delay;
};

/* Workers */

struct address_spec {
    const char *host; /* a name or a number, without brackets; NULL if only a port was given */
    const char *path; /* a Unix socket, for `listen` */
    uint16_t port;
    const char *written;
};

enum probe_kind {
    PROBE_NONE, /* no `health` */
    PROBE_EXEC,
    PROBE_EXIT,
    PROBE_NOTIFY,
    PROBE_FD,
    PROBE_TCP,
    PROBE_HTTP,
    PROBE_COMMAND,
    PROBE_FILE,
    PROBE_LOG,
    PROBE_AFTER,
    PROBE_WATCHDOG,
};

/* `ready` or `health`. */
struct probe_spec {
    enum probe_kind kind;
    int fd;
    struct address_spec address; /* tcp, http; `written` is the whole URL */
    const char *http_target;     /* "/path?query", free of spaces and control characters */
    const char *http_userinfo;   /* "user:password", decoded */
    struct command_spec command;
    struct expanded text; /* file, log */
    uint64_t duration;    /* after, watchdog */
    uint64_t interval, timeout;
    uint32_t failures;
};

enum log_format {
    LOG_PREFIX,
    LOG_JSON,
    LOG_RAW,
    LOG_INHERIT,
    LOG_NONE
};
enum log_on_full {
    LOG_WAIT,
    LOG_DROP
};

struct log_spec {
    enum log_format format;
    bool timestamps;
    struct expanded file; /* "/dev/stdout" and "/dev/stderr" mean bonsai's own */
    uint64_t max_size;    /* 0: never rotate */
    uint32_t keep;
    enum log_on_full on_full;
    struct origin origin;
};

/* Bit n stands for the value n. Sunday is 0. */
struct cron_spec {
    uint64_t minutes;
    uint32_t hours, days;
    uint16_t months;
    uint8_t weekdays;
    bool any_minute, any_hour, any_day, any_weekday; /* the field starts with a star */
};

struct schedule_spec {
    const char *written; /* NULL: not scheduled */
    uint64_t every;      /* 0: use `cron` */
    struct cron_spec cron;
};

enum seccomp_kind {
    SECCOMP_NONE,
    SECCOMP_DEFAULT,
    SECCOMP_DENY,
    SECCOMP_ALLOW,
    SECCOMP_PROFILE
};

struct seccomp_spec {
    enum seccomp_kind kind;
    struct located_strings calls;          /* deny, allow */
    const struct seccomp_profile *profile; /* config/seccomp_profile.h */
};

struct limit_spec {
    int resource; /* RLIMIT_* */
    const char *name;
    uint64_t soft, hard; /* UINT64_MAX: unlimited */
    bool at_least;       /* raise the limits to these, and never lower them */
};

enum capabilities_kind {
    CAPABILITIES_DEFAULT, /* unchanged, but none with a non-root user */
    CAPABILITIES_INHERIT, /* only what the kernel does on a change of user, so sudo still works */
    CAPABILITIES_EXACTLY,
};

struct confinement_spec {
    const char *user; /* NAME or UID, perhaps with :GROUP */
    struct origin user_origin;
    enum capabilities_kind capabilities_kind;
    struct located_strings capabilities;
    bool no_new_privileges;
    struct seccomp_spec seccomp;
    const struct limit_spec *limits;
    uint32_t limit_count;
    bool has_nice, has_oom_score_adj;
    int nice, oom_score_adj;
};

/* 0: no limit. */
struct resources_spec {
    uint64_t memory;
    double cpu;
    uint32_t pids;
};

enum stdin_kind {
    STDIN_NULL,
    STDIN_OPEN
};
enum leftovers_policy {
    LEFTOVERS_STOP,
    LEFTOVERS_KEEP
};

struct worker_spec {
    struct strings env; /* NAME=VALUE, each name once; `env` over `env_file` */
    struct expanded directory;
    uint64_t success[4]; /* bit n: the status n */
    struct probe_spec ready, health;
    uint64_t start_timeout;
    uint64_t stop_timeout;
    struct command_spec stop_command;
    uint64_t forward_signals; /* SIGNAL_BITs */
    struct log_spec log;
    struct log_spec stderr_log; /* equal to `log` unless the file sets it */
    const struct address_spec *listen;
    struct origin listen_origin;
    struct schedule_spec schedule;
    struct confinement_spec confinement;
    struct resources_spec resources;
    struct strings events; /* makes it a supervisord event listener */
    const char *alias;     /* its GROUP:NAME for supervisorctl and listeners */
    int umask;             /* -1: inherited */
    enum stdin_kind stdin_kind;
    int stop_signal;
    enum leftovers_policy leftovers;
    uint32_t listen_count;
    uint32_t event_buffer;
    bool user_env; /* a `user` sets HOME, USER and LOGNAME */
    bool stop_group;
    bool merge_stderr; /* stderr is the worker's stdout */

    struct worker_spec *next; /* in config.workers */
    struct setup *setup;      /* what the daemon has prepared from this block */
};

/* Supervisors */

enum strategy {
    STRATEGY_ONE_FOR_ONE,
    STRATEGY_ONE_FOR_ALL,
    STRATEGY_REST_FOR_ONE
};
#define STRATEGY_WORDS "one_for_one", "one_for_all", "rest_for_one"

enum auto_shutdown {
    AUTO_SHUTDOWN_NEVER,
    AUTO_SHUTDOWN_ANY,
    AUTO_SHUTDOWN_ALL
};
#define AUTO_SHUTDOWN_WORDS "never", "any_significant", "all_significant"

enum order {
    ORDER_SEQUENTIAL,
    ORDER_PARALLEL
};
#define ORDER_WORDS "sequential", "parallel"

struct supervisor_spec {
    enum strategy strategy;
    uint32_t intensity; /* or UNLIMITED, or UNSET */
    uint64_t period;
    enum auto_shutdown auto_shutdown;
    enum order order;
    bool dynamic;
    uint8_t depth;         /* 1 for the root */
    uint32_t max_children; /* or UNLIMITED */
    struct located_strings allow;
    bool replicated;   /* made by `replicas`: it ends when all its children have finished */
    uint32_t replicas; /* what the file asked for, even after config_scale */
    const struct child_spec *children;
    uint32_t child_count;
    const struct recipe *recipe; /* private to config: how to bind more children later */
};

/* A struct origin in half the room, since every child has one. config_origin unpacks it. */
struct packed_origin {
    uint64_t file : 16; /* in config.sources */
    uint64_t line : 24, column : 24;
};

/* A worker or a supervisor: exactly one of those two is set. The root's name is ROOT_NAME. */
struct child_spec {
    const char *name;
    const struct policy_spec *policy;
    const struct worker_spec *worker;
    const struct supervisor_spec *supervisor;
    struct command_spec command;
    struct config *config;
    struct packed_origin origin;
};

#define MAX_NAME_LENGTH 64
#define MAX_CHILDREN 100000 /* of one config, replicas included */
#define MAX_TREE_DEPTH 32   /* supervisors within supervisors, the root among them */
#define MAX_LISTEN 64       /* sockets of one worker */
#define MAX_VARIABLES 10000 /* that a file gives one worker */

/* No child can have this name. */
#define ROOT_NAME "(root)"

/* Only at the top */

enum machine_exit {
    MACHINE_POWEROFF,
    MACHINE_REBOOT,
    MACHINE_HALT
};

struct mount_spec {
    const char *source, *target, *type, *options; /* `type` and `options` may be NULL */
    struct origin origin;
};

struct interface_spec {
    const char *name;
    struct strings addresses; /* ADDRESS/PREFIX, IPv4 or IPv6 */
    const char *gateway;
    struct strings dns;
    uint32_t mtu; /* 0: unchanged */
    struct origin origin;
};

struct machine_spec {
    bool given;
    const char *hostname;
    const struct mount_spec *mounts;
    uint32_t mount_count;
    struct located_strings modules;
    struct located_strings sysctl; /* NAME=VALUE */
    const struct interface_spec *interfaces;
    uint32_t interface_count;
    enum machine_exit on_exit;
};

enum cgroups_choice {
    CGROUPS_UNSET,
    CGROUPS_OFF,
    CGROUPS_ON
};

struct top_spec {
    bool exit_when_idle;
    bool grace_is_given;
    uint64_t shutdown_delay;
    uint64_t grace_period;       /* with its default worked out */
    enum cgroups_choice cgroups; /* ON if unset and any `resources` are given */
    const char *pid_file;
    struct machine_spec machine;
};

/* A file, or a child that was bound later. */
struct config {
    struct arena arena;
    const struct child_spec *root; /* the root supervisor, or that child */
    struct top_spec top;           /* of a file */
    struct worker_spec *workers;   /* each distinct block that this config made */
    struct strings warnings;
    const char *const *sources; /* the files that its children are written in */
    uint32_t worker_count, child_count;
    uint32_t longest_name;
    struct config *base; /* the config that this one points into, of which it holds a reference */
    uint32_t references; /* 1 when made */
    struct config *next_released;    /* the daemon's */
    const struct loaded_file *files; /* private to config: env files and profiles, as they were */
};

/* Where the child's name is written. */
static inline struct origin config_origin(const struct child_spec *child)
{
    return (struct origin){child->config->sources[child->origin.file], child->origin.line,
                           child->origin.column};
}
