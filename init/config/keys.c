#include "keys.h"

#include <string.h>
#include <sys/resource.h>

/* Only the generator of the manual and the schema is built with the words. */
#ifdef KEYS_WITH_HELP
#define HELP(text) .help = (text)
#define USUAL(text) .usual = (text),
#else
#define HELP(text)
#define USUAL(text)
#endif

#define WORDS(...) .words = ((const char *const[]){__VA_ARGS__, NULL})
#define RANGE(low, high) .lowest = (low), .highest = (high)
#define IN(type, field) .offset = offsetof(struct type, field)
#define CHILD(field) .scope = SCOPE_CHILD, IN(policy_spec, field)
#define SUPERVISOR(field) .scope = SCOPE_SUPERVISOR, IN(supervisor_spec, field)
#define TOP(field) .scope = SCOPE_TOP, IN(top_spec, field)
#define WORKER(field) .scope = SCOPE_WORKER, IN(worker_spec, field)
#define BILLION 1000000000
#define MAX_INTENSITY 1000000 /* the time of each restart that it allows has to be kept */

/* clang-format off */

static const struct key DELAY[] = {
    {"min", TYPE_DURATION, IN(delay_spec, min), .fallback = "100ms",
     HELP("The first wait. Unless it is given, one restart comes at once before it.")},
    {"max", TYPE_DURATION, IN(delay_spec, max), .fallback = "30s", HELP("The longest wait.")},
    {"factor", TYPE_DECIMAL, IN(delay_spec, factor), RANGE(1, 1000), .fallback = "2",
     HELP("Each wait is the last one times this, plus `step`.")},
    {"step", TYPE_DURATION, IN(delay_spec, step), .fallback = "0", HELP("Added to each wait.")},
    {"jitter", TYPE_DECIMAL, IN(delay_spec, jitter), RANGE(0, 1), .fallback = "0",
     HELP("Spreads each wait at random by this share of it, either way.")},
    {"reset_after", TYPE_DURATION, IN(delay_spec, reset_after), .flags = KEY_UNLIMITED,
     .fallback = "10s", HELP("After this long up, earlier failures are forgotten.")},
    {0},
};

#define NETWORK_AND_COMMAND_PROBES                                                                 \
    {"tcp", TYPE_ADDRESS, IN(probe_spec, address), .choice = PROBE_TCP,                            \
     HELP("A connection to this port succeeds.")},                                                 \
    {"http", TYPE_URL, .choice = PROBE_HTTP, HELP("A GET of this URL succeeds.")},                 \
    {"command", TYPE_COMMAND, IN(probe_spec, command), .choice = PROBE_COMMAND,                    \
     HELP("This command, run as the worker is, exits with 0.")}

static const struct key READY[] = {
    {"fd", TYPE_INTEGER, IN(probe_spec, fd), RANGE(3, 1023), .choice = PROBE_FD,
     HELP("The worker writes a newline to this descriptor.")},
    NETWORK_AND_COMMAND_PROBES,
    {"file", TYPE_EXPANDED, IN(probe_spec, text), .choice = PROBE_FILE,
     HELP("This file is made or changed during this life.")},
    {"log", TYPE_EXPANDED, IN(probe_spec, text), .choice = PROBE_LOG,
     HELP("A line of the worker's output contains this text.")},
    {"after", TYPE_DURATION, IN(probe_spec, duration), .choice = PROBE_AFTER,
     HELP("The worker has stayed up this long.")},
    {0},
};

static const struct key HEALTH[] = {
    NETWORK_AND_COMMAND_PROBES,
    {"watchdog", TYPE_DURATION, IN(probe_spec, duration), .flags = KEY_POSITIVE,
     .choice = PROBE_WATCHDOG, HELP("The worker sends sd_notify's `WATCHDOG=1` this often.")},
    {"interval", TYPE_DURATION, IN(probe_spec, interval), .flags = KEY_POSITIVE, .fallback = "10s",
     HELP("The time between probes.")},
    {"timeout", TYPE_DURATION, IN(probe_spec, timeout), .flags = KEY_POSITIVE, .fallback = "2s",
     HELP("A probe that takes longer has failed.")},
    {"failures", TYPE_COUNT, IN(probe_spec, failures), RANGE(1, BILLION), .fallback = "3",
     HELP("This many failed probes in a row stop the worker.")},
    {0},
};

/* The first row is also what a bare word sets. */
static const struct key LOG[] = {
    {"format", TYPE_KEYWORD, IN(log_spec, format), .fallback = "prefix",
     WORDS("prefix", "json", "raw", "inherit", "none"),
     HELP("`NAME | line`, JSON objects, unchanged lines, bonsai's own descriptors, or nothing.")},
    {"timestamps", TYPE_BOOLEAN, IN(log_spec, timestamps), .fallback = "false",
     HELP("Starts each line with the time.")},
    {"file", TYPE_EXPANDED, IN(log_spec, file), USUAL("bonsai's output")
     HELP("Appends to this file.")},
    {"max_size", TYPE_SIZE, IN(log_spec, max_size), .flags = KEY_UNLIMITED, .fallback = "10MB",
     HELP("Rotates the file at this size. `0` never does.")},
    {"keep", TYPE_COUNT, IN(log_spec, keep), RANGE(0, 1000), .fallback = "5",
     HELP("How many rotated files are kept.")},
    {"on_full", TYPE_KEYWORD, IN(log_spec, on_full), WORDS("wait", "drop"), .fallback = "wait",
     HELP("When nobody reads: the worker waits, or lines are dropped and counted.")},
    {0},
};

static const struct key SECCOMP[] = {
    {"deny", TYPE_LOCATED, IN(seccomp_spec, calls), .choice = SECCOMP_DENY,
     HELP("These system calls fail.")},
    {"allow", TYPE_LOCATED, IN(seccomp_spec, calls), .choice = SECCOMP_ALLOW,
     HELP("Only these system calls work.")},
    {"profile", TYPE_PROFILE, IN(seccomp_spec, profile), .choice = SECCOMP_PROFILE,
     HELP("A profile in Docker's JSON format, relative to the file that names it.")},
    {0},
};

/* These fill no field: `choice` is the resource. */
#define LIMIT(name, resource, text) {name, TYPE_SIZE, .choice = (resource), HELP(text)}
static const struct key LIMITS[] = {
    LIMIT("as", RLIMIT_AS, "Address space, in bytes."),
    LIMIT("core", RLIMIT_CORE, "The size of a core dump."),
    LIMIT("cpu", RLIMIT_CPU, "CPU time, in seconds."),
    LIMIT("data", RLIMIT_DATA, "The data segment, in bytes."),
    LIMIT("fsize", RLIMIT_FSIZE, "The size of a file."),
    LIMIT("locks", RLIMIT_LOCKS, "File locks."),
    LIMIT("memlock", RLIMIT_MEMLOCK, "Locked memory, in bytes."),
    LIMIT("msgqueue", RLIMIT_MSGQUEUE, "POSIX message queues, in bytes."),
    LIMIT("nice", RLIMIT_NICE, "20 minus the lowest nice value."),
    LIMIT("nofile", RLIMIT_NOFILE, "Open descriptors."),
    LIMIT("nproc", RLIMIT_NPROC, "Processes and threads of the user."),
    LIMIT("rss", RLIMIT_RSS, "Resident memory, which Linux does not enforce."),
    LIMIT("rtprio", RLIMIT_RTPRIO, "Real-time priority."),
    LIMIT("rttime", RLIMIT_RTTIME, "Real-time CPU use without a pause, in microseconds."),
    LIMIT("sigpending", RLIMIT_SIGPENDING, "Queued signals."),
    LIMIT("stack", RLIMIT_STACK, "The stack, in bytes."),
    {0},
};

static const struct key RESOURCES[] = {
    {"memory", TYPE_SIZE, IN(resources_spec, memory), .flags = KEY_UNLIMITED | KEY_POSITIVE,
     HELP("The most memory.")},
    {"cpu", TYPE_DECIMAL, IN(resources_spec, cpu), RANGE(0, 100000), .flags = KEY_POSITIVE,
     HELP("The most CPUs' worth of time, such as `0.5`.")},
    {"pids", TYPE_COUNT, IN(resources_spec, pids), RANGE(1, 4194304),
     HELP("The most processes and threads.")},
    {0},
};

static const struct key MOUNT[] = {
    {"source", TYPE_TEXT, IN(mount_spec, source), USUAL("the type")
     HELP("A device, a folder or a tag.")},
    {"target", TYPE_TEXT, IN(mount_spec, target), USUAL("required") HELP("An absolute path.")},
    {"type", TYPE_TEXT, IN(mount_spec, type), HELP("The file system. A bind mount needs none.")},
    {"options", TYPE_TEXT, IN(mount_spec, options), HELP("As in fstab: `ro,noatime`.")},
    {0},
};

static const struct key INTERFACE[] = {
    {"address", TYPE_STRINGS, IN(interface_spec, addresses),
     HELP("`ADDRESS/PREFIX`, IPv4 or IPv6.")},
    {"gateway", TYPE_TEXT, IN(interface_spec, gateway), HELP("The default route.")},
    {"dns", TYPE_STRINGS, IN(interface_spec, dns), HELP("The addresses of name servers.")},
    {"mtu", TYPE_COUNT, IN(interface_spec, mtu), RANGE(68, 65536), USUAL("unchanged")
     HELP("The largest packet.")},
    {0},
};

static const struct key MACHINE[] = {
    {"hostname", TYPE_TEXT, IN(machine_spec, hostname), HELP("The machine's name.")},
    {"mounts", TYPE_MOUNTS, .fields = MOUNT, HELP("File systems to mount, in order.")},
    {"modules", TYPE_LOCATED, IN(machine_spec, modules), HELP("Kernel modules to load.")},
    {"sysctl", TYPE_SYSCTL, IN(machine_spec, sysctl), HELP("Kernel settings: `vm.swappiness: 10`.")},
    {"network", TYPE_NETWORK, .fields = INTERFACE, HELP("Interfaces to bring up, by name.")},
    {"on_exit", TYPE_KEYWORD, IN(machine_spec, on_exit), WORDS("poweroff", "reboot", "halt"),
     .fallback = "poweroff", HELP("What the machine does when the tree has ended.")},
    {0},
};

const struct key KEYS[KEY_COUNT + 1] = {
    [KEY_NAME] = {"name", TYPE_NAME, .scope = SCOPE_CHILD, .flags = KEY_APART | KEY_NOT_INHERITED,
        USUAL("required") HELP("Unique in the whole tree.")},
    [KEY_RESTART] = {"restart", TYPE_KEYWORD, CHILD(restart), .flags = KEY_LIVE,
        WORDS(RESTART_WORDS), .fallback = "permanent",
        USUAL("`permanent`; `temporary` with `ready: exit`; `transient` if significant or with "
              "`auto_shutdown`")
        HELP("Restart it always, only after a failure, or never.")},
    [KEY_SIGNIFICANT] = {"significant", TYPE_BOOLEAN, CHILD(significant), .flags = KEY_LIVE,
        .fallback = "false", HELP("Its end counts for its supervisor's `auto_shutdown`.")},
    [KEY_RESTART_DELAY] = {"restart_delay", TYPE_DELAY, CHILD(delay), .flags = KEY_LIVE,
        .fields = DELAY, USUAL("at once, then 100ms doubling to 30s")
        HELP("The wait before a restart. A plain duration is the same every time, the first too.")},
    [KEY_RETRIES] = {"retries", TYPE_COUNT, CHILD(retries), .flags = KEY_LIVE | KEY_UNLIMITED,
        RANGE(0, BILLION), .fallback = "10", USUAL("`10`; `unlimited` under an `intensity`")
        HELP("One more failure in a row than this, and its supervisor gives up.")},
    [KEY_MIN_UPTIME] = {"min_uptime", TYPE_DURATION, CHILD(min_uptime), .flags = KEY_LIVE,
        HELP("An earlier exit is a failed start, whatever its status.")},
    [KEY_CRITICAL] = {"critical", TYPE_BOOLEAN, CHILD(critical), .flags = KEY_LIVE,
        .fallback = "true",
        HELP("With `false`, a child whose retries are spent stays failed and the rest go on.")},
    [KEY_ENABLED] = {"enabled", TYPE_BOOLEAN, .scope = SCOPE_CHILD, .flags = KEY_LIVE | KEY_APART,
        .fallback = "true", HELP("With `false`, the child is left out.")},
    [KEY_AUTOSTART] = {"autostart", TYPE_BOOLEAN, CHILD(autostart), .flags = KEY_LIVE,
        .fallback = "true", HELP("With `false`, it waits for `bonsaictl start`.")},

    [KEY_CHILDREN] = {"children", TYPE_CHILDREN, .scope = SCOPE_SUPERVISOR,
        .flags = KEY_LIVE | KEY_APART, HELP("Workers and supervisors, in the order they start.")},
    [KEY_STRATEGY] = {"strategy", TYPE_KEYWORD, SUPERVISOR(strategy), .flags = KEY_LIVE,
        WORDS(STRATEGY_WORDS), .fallback = "one_for_one",
        HELP("A failure restarts that child, all the children, or that child and those after it.")},
    [KEY_INTENSITY] = {"intensity", TYPE_COUNT, SUPERVISOR(intensity), RANGE(0, MAX_INTENSITY),
        .flags = KEY_LIVE | KEY_UNLIMITED | KEY_OF_REPLICAS, USUAL("each child's `retries` decide")
        HELP("More restarts than this within `period`, of all its children, and it gives up.")},
    [KEY_PERIOD] = {"period", TYPE_DURATION, SUPERVISOR(period), .fallback = "10s",
        .flags = KEY_LIVE | KEY_POSITIVE | KEY_OF_REPLICAS, HELP("The window of `intensity`.")},
    [KEY_AUTO_SHUTDOWN] = {"auto_shutdown", TYPE_KEYWORD, SUPERVISOR(auto_shutdown),
        .flags = KEY_LIVE, WORDS(AUTO_SHUTDOWN_WORDS),
        .fallback = "never", HELP("Ends when one, or all, of its significant children have.")},
    [KEY_ORDER] = {"order", TYPE_KEYWORD, SUPERVISOR(order), .flags = KEY_LIVE,
        WORDS(ORDER_WORDS), .fallback = "sequential",
        HELP("Each child starts once the last is ready and they stop in reverse, or all at once.")},
    [KEY_DYNAMIC] = {"dynamic", TYPE_BOOLEAN, SUPERVISOR(dynamic), .flags = KEY_LIVE,
        .fallback = "false",
        HELP("Takes children at run time. It is then `one_for_one` and `parallel`.")},
    [KEY_MAX_CHILDREN] = {"max_children", TYPE_COUNT, SUPERVISOR(max_children), RANGE(0, BILLION),
        .flags = KEY_LIVE | KEY_UNLIMITED, .fallback = "unlimited",
        HELP("The most children of a dynamic supervisor.")},
    [KEY_ALLOW] = {"allow", TYPE_LOCATED, SUPERVISOR(allow), .flags = KEY_LIVE,
        HELP("Users who may run `bonsaictl map` in this dynamic supervisor, as themselves.")},
    [KEY_DEFAULTS] = {"defaults", TYPE_DEFAULTS, .scope = SCOPE_SUPERVISOR,
        .flags = KEY_LIVE | KEY_APART, HELP("Keys that every worker below inherits.")},

    [KEY_EXIT_WHEN_IDLE] = {"exit_when_idle", TYPE_BOOLEAN, TOP(exit_when_idle), .fallback = "true",
        HELP("Exit once every worker has ended for good.")},
    [KEY_SHUTDOWN_DELAY] = {"shutdown_delay", TYPE_DURATION, TOP(shutdown_delay), .fallback = "0",
        HELP("On TERM, fail `bonsaictl health` but keep serving this long.")},
    [KEY_GRACE_PERIOD] = {"grace_period", TYPE_DURATION, TOP(grace_period), .flags = KEY_UNLIMITED,
        USUAL("10s (30s on Kubernetes) + `shutdown_delay` + the longest `stop_timeout` given")
        HELP("What the runtime allows for a stop. With 3s left, every worker is signalled.")},
    [KEY_INCLUDE] = {"include", TYPE_STRINGS, .scope = SCOPE_TOP, .flags = KEY_APART,
        HELP("Files or globs, relative to this file, whose `children` are appended.")},
    [KEY_CGROUPS] = {"cgroups", TYPE_CGROUPS, TOP(cgroups),
        USUAL("`true` in a VM or with any `resources`")
        HELP("Gives each worker a cgroup v2 of its own.")},
    [KEY_PID_FILE] = {"pid_file", TYPE_TEXT, TOP(pid_file), HELP("bonsai writes its pid here.")},
    [KEY_MACHINE] = {"machine", TYPE_MAP, TOP(machine), .fields = MACHINE,
        .given_offset = offsetof(struct top_spec, machine.given),
        HELP("How to prepare the machine when bonsai is a kernel's own init.")},

    [KEY_COMMAND] = {"command", TYPE_COMMAND, .scope = SCOPE_WORKER,
        .flags = KEY_APART | KEY_NOT_INHERITED, USUAL("required")
        HELP("A list runs as it is. A string is split into words, or run by `/bin/sh` if need be.")},
    [KEY_ENV] = {"env", TYPE_ENV, WORKER(env), .flags = KEY_APART,
        HELP("Variables added to bonsai's own.")},
    [KEY_ENV_FILE] = {"env_file", TYPE_STRINGS, .scope = SCOPE_WORKER, .flags = KEY_APART,
        HELP("Files of `NAME=VALUE` lines, relative to this file. `env` wins over them.")},
    [KEY_DIRECTORY] = {"directory", TYPE_EXPANDED, WORKER(directory), USUAL("bonsai's")
        HELP("The working directory.")},
    [KEY_UMASK] = {"umask", TYPE_UMASK, WORKER(umask), USUAL("bonsai's")
        HELP("The mode bits that new files lack.")},
    [KEY_STDIN] = {"stdin", TYPE_KEYWORD, WORKER(stdin_kind), WORDS("null", "open"),
        .fallback = "null", HELP("`/dev/null`, or a pipe that stays open and silent.")},
    [KEY_SUCCESS] = {"success", TYPE_STATUSES, WORKER(success), .flags = KEY_LIVE, RANGE(0, 255),
        .fallback = "0", HELP("Exit statuses that are no failure.")},
    [KEY_READY] = {"ready", TYPE_PROBE, WORKER(ready), WORDS("exec", "exit", "notify"),
        .fields = READY, .fallback = "exec",
        HELP("Ready once started, once it has run to success, on sd_notify, or by a probe.")},
    [KEY_START_TIMEOUT] = {"start_timeout", TYPE_DURATION, WORKER(start_timeout),
        .flags = KEY_LIVE | KEY_UNLIMITED | KEY_POSITIVE, .fallback = "90s",
        USUAL("`90s`; `unlimited` with `ready: exit`") HELP("Not being ready by then is a failure.")},
    [KEY_HEALTH] = {"health", TYPE_PROBE, WORKER(health), .flags = KEY_LIVE, .fields = HEALTH,
        HELP("A probe of the running worker, whose failure counts as a crash. A change to "
             "`watchdog` takes a restart.")},
    [KEY_STOP_SIGNAL] = {"stop_signal", TYPE_SIGNAL, WORKER(stop_signal), .flags = KEY_LIVE,
        .fallback = "TERM", HELP("Asks the worker to stop. CONT follows it.")},
    [KEY_STOP_TIMEOUT] = {"stop_timeout", TYPE_DURATION, WORKER(stop_timeout),
        .flags = KEY_LIVE | KEY_UNLIMITED, .fallback = "30s",
        HELP("Then it gets KILL. `0` kills at once.")},
    [KEY_STOP_GROUP] = {"stop_group", TYPE_BOOLEAN, WORKER(stop_group), .flags = KEY_LIVE,
        USUAL("`false`; `true` where a shell stays") HELP("Signals its whole process group.")},
    [KEY_STOP_COMMAND] = {"stop_command", TYPE_COMMAND, WORKER(stop_command), .flags = KEY_LIVE,
        HELP("Runs in place of the stop signal.")},
    [KEY_LEFTOVERS] = {"leftovers", TYPE_KEYWORD, WORKER(leftovers), .flags = KEY_LIVE,
        WORDS("stop", "keep"), .fallback = "stop",
        HELP("What becomes of the processes that it leaves behind.")},
    [KEY_FORWARD_SIGNALS] = {"forward_signals", TYPE_SIGNALS, WORKER(forward_signals),
        .flags = KEY_LIVE, HELP("Signals that bonsai passes on to it.")},
    [KEY_LOG] = {"log", TYPE_LOG, WORKER(log), .fields = LOG, .fallback = "prefix",
        HELP("Where its output goes, and in what form.")},
    [KEY_STDERR_LOG] = {"stderr_log", TYPE_STDERR_LOG, .scope = SCOPE_WORKER, .fields = LOG,
        USUAL("as `log`") HELP("The same for stderr alone. `merge` makes stderr its stdout.")},
    [KEY_LISTEN] = {"listen", TYPE_LISTEN, .scope = SCOPE_WORKER,
        .origin_offset = offsetof(struct worker_spec, listen_origin),
        HELP("Sockets that bonsai binds once and passes to every life as `LISTEN_FDS`.")},
    [KEY_REPLICAS] = {"replicas", TYPE_REPLICAS, .scope = SCOPE_WORKER, RANGE(0, MAX_CHILDREN),
        .flags = KEY_LIVE | KEY_APART | KEY_NOT_INHERITED,
        HELP("Makes NAME a supervisor of the copies `NAME.0`, `NAME.1` and so on.")},
    [KEY_SCHEDULE] = {"schedule", TYPE_SCHEDULE, WORKER(schedule), .flags = KEY_LIVE,
        HELP("Runs it at these times. Runs never overlap, and a failed one is only logged.")},
    [KEY_USER] = {"user", TYPE_TEXT, WORKER(confinement.user), USUAL("bonsai's")
        .origin_offset = offsetof(struct worker_spec, confinement.user_origin),
        HELP("`NAME` or `UID`, perhaps with `:GROUP`.")},
    [KEY_USER_ENV] = {"user_env", TYPE_BOOLEAN, WORKER(user_env), .fallback = "true",
        HELP("With `false`, a `user` leaves `HOME`, `USER` and `LOGNAME` as bonsai has them.")},
    [KEY_CAPABILITIES] = {"capabilities", TYPE_CAPABILITIES, WORKER(confinement),
        USUAL("unchanged; none with a non-root `user`")
        HELP("Exactly these, in every set. `inherit` leaves them to the kernel, so sudo works.")},
    [KEY_NO_NEW_PRIVILEGES] = {"no_new_privileges", TYPE_BOOLEAN,
        WORKER(confinement.no_new_privileges), USUAL("`true` with `capabilities` or `seccomp`")
        HELP("Set-user-ID programs and file capabilities give it nothing.")},
    [KEY_SECCOMP] = {"seccomp", TYPE_SECCOMP, WORKER(confinement.seccomp), WORDS("none", "default"),
        .fields = SECCOMP, .fallback = "none", HELP("A filter of system calls.")},
    [KEY_LIMITS] = {"limits", TYPE_LIMITS, WORKER(confinement), .fields = LIMITS, USUAL("bonsai's")
        HELP("Resource limits, each a number, a size, `unlimited`, `SOFT:HARD`, or `N+` for "
             "at least N.")},
    [KEY_NICE] = {"nice", TYPE_INTEGER, WORKER(confinement.nice), RANGE(-20, 19), USUAL("bonsai's")
        .given_offset = offsetof(struct worker_spec, confinement.has_nice),
        HELP("Its scheduling priority; higher yields more.")},
    [KEY_OOM_SCORE_ADJ] = {"oom_score_adj", TYPE_INTEGER, WORKER(confinement.oom_score_adj),
        RANGE(-1000, 1000), USUAL("bonsai's")
        .given_offset = offsetof(struct worker_spec, confinement.has_oom_score_adj),
        HELP("Higher is killed sooner when memory runs out.")},
    [KEY_RESOURCES] = {"resources", TYPE_MAP, WORKER(resources), .fields = RESOURCES,
        HELP("Limits on the worker and all that it starts, through cgroup v2.")},
    [KEY_EVENTS] = {"events", TYPE_EVENTS, WORKER(events),
        HELP("Makes it a supervisord event listener for these types, such as `PROCESS_STATE`.")},
    [KEY_EVENT_BUFFER] = {"event_buffer", TYPE_COUNT, WORKER(event_buffer), RANGE(1, 1000000),
        .fallback = "10", HELP("How many events wait for a busy listener.")},
    [KEY_ALIAS] = {"alias", TYPE_TEXT, WORKER(alias),
        HELP("Its `GROUP:NAME` for supervisorctl and event listeners.")},
};

/* clang-format on */

bool key_belongs(const struct key *key, enum key_place place)
{
    switch (place) {
    case PLACE_WORKER:
        return key->scope == SCOPE_CHILD || key->scope == SCOPE_WORKER ||
               key->flags & KEY_OF_REPLICAS;
    case PLACE_SUPERVISOR:
        return key->scope == SCOPE_CHILD || key->scope == SCOPE_SUPERVISOR;
    case PLACE_ROOT:
        return key->scope == SCOPE_SUPERVISOR || key->scope == SCOPE_TOP;
    case PLACE_DEFAULTS:
        return (key->scope == SCOPE_CHILD || key->scope == SCOPE_WORKER) &&
               !(key->flags & KEY_NOT_INHERITED);
    }
    return false;
}

const struct key *key_find(const struct key *table, const char *name)
{
    for (; table->name; table++)
        if (*table->name == *name && !strcmp(table->name, name))
            return table;
    return NULL;
}
