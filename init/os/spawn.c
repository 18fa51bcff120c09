#include "lane.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    LANE_SIZE = 256 * 1024,
    STACK_SIZE = 32 * 1024 + 1280, /* the odd part shares a page with the lane */
    /* A child copies this many descriptors at no extra cost. */
    CHEAP_DESCRIPTORS = 64,
};

_Static_assert(STACK_SIZE + sizeof(struct lane) + LANE_WORDS * sizeof(char *) <= LANE_SIZE,
               "a lane fits its place");

#define EACH_BIT(index, bits)                                                                      \
    for (uint64_t rest = (bits), (index); rest && ((index) = __builtin_ctzll(rest), true);         \
         rest &= rest - 1)

static struct lane *lane_at(const struct spawner *spawner, size_t index)
{
    return (struct lane *)(spawner->lanes + index * LANE_SIZE + STACK_SIZE);
}

static void *map(size_t size, int flags)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static int share_reports(struct spawner *spawner)
{
    spawner->reports = map(SPAWN_LANES * sizeof *spawner->reports, MAP_SHARED);
    return spawner->reports ? 0 : -ENOMEM;
}

int spawner_open(struct spawner *spawner, bool for_many)
{
    unsigned count = for_many ? SPAWN_LANES : 1;
    *spawner = (struct spawner){
        .lanes = map((size_t)count * LANE_SIZE, MAP_PRIVATE | MAP_NORESERVE | MAP_STACK),
        .lane_count = count,
        .can_share_memory = true,
        .has_pidfds = true,
    };
    if (!spawner->lanes)
        return -ENOMEM;
    if (!for_many) {
        spawner->reports = &lane_at(spawner, 0)->own_report;
        return 0;
    }
    /* A huge page would make the first spawn clear, and keep, two megabytes. */
    madvise(spawner->lanes, (size_t)count * LANE_SIZE, MADV_NOHUGEPAGE);
    spawner->can_share_descriptors = raw_syscall(SYS_close_range, ~0U, ~0U, 0) == 0;
    /* Only a robust futex tells when a child is done with our memory. This list has a bad size. */
    spawner->can_share_memory = raw_syscall(SYS_set_robust_list, NULL, 0) == -EINVAL;
    return share_reports(spawner);
}

void spawner_reserve_parking(struct spawner *spawner, int filler)
{
    spawner->filler = filler;
    while (spawner->can_share_descriptors && spawner->parking_count < SPAWN_PARKING) {
        int place = (int)raw_syscall(SYS_fcntl, filler, F_DUPFD_CLOEXEC, 0);
        if (place < 0)
            return;
        spawner->parking[spawner->parking_count++] = place;
    }
}

struct spawn *spawn_begin(struct spawner *spawner)
{
    uint64_t free_lanes = ~spawner->busy & UINT64_MAX >> (SPAWN_LANES - spawner->lane_count);
    if (!free_lanes)
        return NULL;
    int index = __builtin_ctzll(free_lanes);
    spawner->touched |= UINT64_C(1) << index;
    struct spawn *spawn = &lane_at(spawner, index)->spawn;
    memset(spawn, 0, offsetof(struct spawn, variables));
    spawn->umask = spawn->terminal = -1;
    return spawn;
}

static void add_descriptor(struct spawn *spawn, struct spawn_descriptor descriptor)
{
    if (spawn->descriptor_count < SPAWN_MOST_DESCRIPTORS) {
        spawn->descriptors[spawn->descriptor_count++] = descriptor;
        return;
    }
    spawn->overflowed = true;
    if (descriptor.given_away)
        close(descriptor.from);
}

void spawn_lend(struct spawn *spawn, int from, int to)
{
    add_descriptor(spawn, (struct spawn_descriptor){from, to, false});
}

void spawn_give(struct spawn *spawn, int from, int to)
{
    add_descriptor(spawn, (struct spawn_descriptor){from, to, true});
}

void spawn_setenv(struct spawn *spawn, const char *format, ...)
{
    struct buffer out = {.data = spawn->text + spawn->text_length,
                         .capacity = sizeof spawn->text - spawn->text_length,
                         .fixed = true};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&out, format, arguments);
    va_end(arguments);
    if (out.failed || spawn->variable_count == SPAWN_OWN_VARIABLES) {
        spawn->overflowed = true;
        return;
    }
    spawn->variables[spawn->variable_count++] = buffer_text(&out);
    spawn->text_length += out.length + 1;
}

void spawn_setenv_own_pid(struct spawn *spawn, const char *name)
{
    spawn->own_pid = spawn->text + spawn->text_length + strlen(name) + 1;
    spawn_setenv(spawn, "%s=%d", name, INT_MAX);
}

void spawn_cancel(struct spawn *spawn)
{
    for (unsigned i = 0; i < spawn->descriptor_count; i++)
        if (spawn->descriptors[i].given_away)
            close(spawn->descriptors[i].from);
    spawn->descriptor_count = 0;
}

/* Where no place is free the descriptor stays high, which is only slower. */
static void park(struct spawner *spawner, struct lane *lane, struct spawn_descriptor *descriptor)
{
    unsigned place = __builtin_ctz(~spawner->parked);
    if (descriptor->from < CHEAP_DESCRIPTORS || place >= spawner->parking_count ||
        dup3(descriptor->from, spawner->parking[place], O_CLOEXEC) < 0)
        return;
    if (descriptor->given_away)
        close(descriptor->from);
    *descriptor = (struct spawn_descriptor){spawner->parking[place], descriptor->to, false};
    spawner->parked |= 1U << place;
    lane->parked |= 1U << place;
}

static void release_descriptors(struct spawner *spawner, struct lane *lane)
{
    spawn_cancel(&lane->spawn);
    EACH_BIT(place, lane->parked)
        dup3(spawner->filler, spawner->parking[place], O_CLOEXEC);
    spawner->parked &= ~lane->parked;
    lane->parked = 0;
}

static void prepare(struct spawner *spawner, struct lane *lane, struct lane_report *report)
{
    struct spawn *spawn = &lane->spawn;
    *report = (struct lane_report){
        .head = {.list.next = &report->entry,
                 .futex_offset = (char *)&report->lock - (char *)&report->entry},
        .entry.next = &report->head.list,
        .lock = FUTEX_WAITERS,
        .result.fault = SPAWN_INTERRUPTED,
    };
    lane->report = report;
    lane->file_limit = spawner->file_limit;
    lane->shares_descriptors = spawner->can_share_descriptors && !spawn->inherits_descriptors;
    lane->highest_descriptor = MAX(spawn->terminal, STDERR_FILENO);
    for (unsigned i = 0; i < spawn->descriptor_count; i++) {
        if (lane->shares_descriptors)
            park(spawner, lane, &spawn->descriptors[i]);
        lane->highest_descriptor = MAX(lane->highest_descriptor, spawn->descriptors[i].from);
    }
    if (spawn->env.count)
        memcpy(lane->words, spawn->env.items, spawn->env.count * sizeof *lane->words);
    memcpy(lane->words + spawn->env.count, spawn->variables,
           spawn->variable_count * sizeof *lane->words);
    lane->words[spawn->env.count + spawn->variable_count] = NULL;
}

/*
 * Plain clone, since Docker denies clone3. A confined child gets a copy of our memory: sharing it
 * would expose it to the child's new peers, and a change of user would make us undumpable, which
 * closes /proc/1/fd to everyone.
 */
static pid_t launch(struct spawner *spawner, struct lane *lane, int *pidfd)
{
    bool wants_pidfd = spawner->has_pidfds;
    for (;;) {
        lane->shares_memory =
            spawner->can_share_memory && !lane->spawn.confinement && !lane->spawn.own_memory;
        lane->shares_descriptors &= spawner->can_share_descriptors;
        int flags = SIGCHLD | (wants_pidfd ? CLONE_PIDFD : 0) |
                    (lane->shares_memory ? CLONE_VM : 0) |
                    (lane->shares_descriptors ? CLONE_FILES : 0);
        *pidfd = -1;
        pid_t pid = clone(lane_run, lane, flags, lane, pidfd, NULL, NULL);
        if (pid > 0)
            return pid;
        int error = errno;
        bool unsupported = error == EINVAL || error == ENOSYS || error == EPERM;
        if (wants_pidfd && (unsupported || error == EMFILE || error == ENFILE)) {
            wants_pidfd = false;
            spawner->has_pidfds = !unsupported;
        } else if (error == EINVAL && flags != SIGCHLD) {
            spawner->can_share_memory = spawner->can_share_descriptors = false;
        } else {
            return -error;
        }
    }
}

pid_t spawn_start(struct spawner *spawner, struct spawn *spawn, void *owner, uint64_t now,
                  int *pidfd)
{
    struct lane *lane = CONTAINER_OF(spawn, struct lane, spawn);
    size_t index = (size_t)((char *)lane - spawner->lanes) / LANE_SIZE;
    pid_t pid = -E2BIG;
    if (!spawn->overflowed && spawn->env.count <= SPAWN_MOST_VARIABLES) {
        prepare(spawner, lane, &spawner->reports[index]);
        pid = launch(spawner, lane, pidfd);
    }
    if (pid < 0) {
        release_descriptors(spawner, lane);
        return pid;
    }
    lane->pid = pid;
    spawner->busy |= UINT64_C(1) << index;
    spawner->owners[index] = owner;
    spawner->started_at[index] = now;
    /* An emulator made it fork, and its report cannot reach us: its exit status will have to do. */
    if (!lane->shares_memory && lane->report == &lane->own_report)
        *lane->report = (struct lane_report){.lock = FUTEX_OWNER_DIED};
    return pid;
}

static uint32_t lock_of(const struct spawner *spawner, size_t index)
{
    return __atomic_load_n(&spawner->reports[index].lock, __ATOMIC_ACQUIRE);
}

static void free_lane(struct spawner *spawner, size_t index)
{
    release_descriptors(spawner, lane_at(spawner, index));
    spawner->busy &= ~(UINT64_C(1) << index);
}

/* A disowned child may have died before it took its lock, and nobody will tell us of its reaping.
 */
static bool has_finished(const struct spawner *spawner, size_t index)
{
    return lock_of(spawner, index) & FUTEX_OWNER_DIED ||
           (!spawner->owners[index] && kill(lane_at(spawner, index)->pid, 0) < 0);
}

void *spawner_finished(struct spawner *spawner)
{
    EACH_BIT(index, spawner->busy) {
        if (!has_finished(spawner, index))
            continue;
        if (spawner->owners[index])
            return spawner->owners[index];
        free_lane(spawner, index);
    }
    return NULL;
}

void spawner_disown(struct spawner *spawner, const void *owner)
{
    EACH_BIT(index, spawner->busy)
        if (spawner->owners[index] == owner)
            spawner->owners[index] = NULL;
}

bool spawner_settle(struct spawner *spawner, const void *owner, struct spawn_result *result)
{
    EACH_BIT(index, spawner->busy) {
        if (spawner->owners[index] == owner) {
            *result = spawner->reports[index].result;
            free_lane(spawner, index);
            return true;
        }
    }
    return false;
}

unsigned spawner_count(const struct spawner *spawner, uint64_t since)
{
    unsigned count = 0;
    EACH_BIT(index, spawner->busy)
        count += spawner->started_at[index] >= since;
    return count;
}

bool spawner_wait(struct spawner *spawner, uint64_t since, uint64_t timeout)
{
    size_t oldest = SPAWN_LANES;
    EACH_BIT(index, spawner->busy) {
        uint64_t started_at = spawner->started_at[index];
        if (started_at >= since &&
            (oldest == SPAWN_LANES || started_at < spawner->started_at[oldest]))
            oldest = index;
    }
    if (spawner_finished(spawner))
        return true;
    if (oldest == SPAWN_LANES)
        return false;
    struct timespec limit = {.tv_sec = (time_t)(timeout / SECOND),
                             .tv_nsec = (long)(timeout % SECOND)};
    for (uint32_t lock; !((lock = lock_of(spawner, oldest)) & FUTEX_OWNER_DIED);) {
        long result =
            raw_syscall(SYS_futex, &spawner->reports[oldest].lock, FUTEX_WAIT, lock, &limit);
        if (result != -EAGAIN || lock == lock_of(spawner, oldest))
            return result == 0 || result == -ETIMEDOUT;
    }
    return true;
}

void spawner_trim(struct spawner *spawner)
{
    /* The first lane is kept warm for restarts. */
    if (spawner->busy || spawner->touched <= 1)
        return;
    madvise(spawner->lanes + LANE_SIZE, (size_t)(SPAWN_LANES - 1) * LANE_SIZE, MADV_DONTNEED);
    spawner->touched = 1;
}
