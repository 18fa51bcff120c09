/* load ROLE: one worker of the soak test. Each role is described above its function. */
#include "tally.h"

#include <errno.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

typedef volatile struct tally shared_tally;

static bool take_signal(int number, long microseconds)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    return sigtimedwait(&wanted, NULL, &(struct timespec){.tv_nsec = microseconds * 1000}) > 0;
}

/* False once it is time to stop. */
static bool await_quota(const volatile uint64_t *done, const volatile uint64_t *quota)
{
    while (!take_signal(SIGTERM, *done < *quota ? 0 : 2000))
        if (*done < *quota)
            return true;
    return false;
}

static size_t make_line(shared_tally *tally, char *out)
{
    const char *name = getenv("BONSAI_NAME");
    int source = name ? name[1] - '0' : 0;
    uint64_t number = tally->lines_written[source]++;
    size_t filling = filling_of(number);
    write_number(out, number);
    memset(out + 16, 'a' + source, filling);
    out[16 + filling] = '\n';
    return 16 + filling + 1;
}

static void put(const char *bytes, size_t length)
{
    if (write(STDOUT_FILENO, bytes, length) != (ssize_t)length)
        abort();
}

/* Writes numbered lines, in pieces that end in the middle of one. */
static int write_lines(shared_tally *tally)
{
    char text[3 * LONGEST_FILLING];
    while (await_quota(&tally->bytes, &tally->byte_quota)) {
        size_t length = 0;
        while (length < sizeof text - 2 * LONGEST_FILLING + 16384)
            length += make_line(tally, text + length);
        put(text, length / 3);
        put(text + length / 3, length - length / 3);
        ADD(tally->bytes, length);
    }
    return 0;
}

/* Writes one numbered line, at times with no newline, and fails. */
static int crash(shared_tally *tally)
{
    char text[2 * LONGEST_FILLING];
    if (!await_quota(&tally->restarts, &tally->restart_quota))
        return 0;
    uint64_t life = ADD(tally->restarts, 1);
    put(text, make_line(tally, text) - life % 2);
    if (life % 3 == 0)
        raise(SIGKILL);
    return 1;
}

static int end_at_once(void *unused)
{
    (void)unused;
    return 0;
}

/* Returns the last one's pid. */
static pid_t leave_orphans(shared_tally *tally)
{
    enum {
        BROOD = 100
    };
    static char stack[16384] __attribute__((aligned(16)));
    static volatile pid_t last;
    /* Shared memory makes a process cheap. */
    for (int i = 0; i < BROOD; i++) {
        last = clone(end_at_once, stack + sizeof stack,
                     CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, NULL);
        ADD(tally->orphans, last > 0);
    }
    return last;
}

/* Has children that never wait for theirs. It keeps at most a few hundred ahead of the reaping. */
static int make_orphans(shared_tally *tally)
{
    pid_t *latest =
        mmap(NULL, 4 * sizeof *latest, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (unsigned turn = 0; await_quota(&tally->orphans, &tally->orphan_quota); turn++) {
        pid_t *oldest = &latest[turn % 4];
        for (int tries = 0; tries < 100 && *oldest > 0 && kill(*oldest, 0) == 0; tries++)
            rest(1000);
        if (fork() == 0) {
            *oldest = leave_orphans(tally);
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}

/* Sends PID 1 bursts of signals, of kinds that merge and that queue. */
static int flood(shared_tally *tally)
{
    static const int NUMBERS[] = {SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGCHLD, SIGCONT, 40};
    while (!take_signal(SIGTERM, 5000))
        for (int i = 0; i < 280; i++)
            ADD(tally->signals, kill(1, NUMBERS[i % 7]) == 0);
    return 0;
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t time_round_trip(int number)
{
    uint64_t began = now();
    kill(1, number);
    while (!take_signal(number, 100000)) {
    }
    return now() - began;
}

/* The first to be stopped. It times a forwarded WINCH again and again, and at last a TERM. */
static int stand_watch(shared_tally *tally)
{
    for (; !tally->stop_wanted; rest(10000)) {
        uint64_t delay = time_round_trip(SIGWINCH);
        if (delay > tally->slowest_ping)
            tally->slowest_ping = delay;
        tally->pings++;
    }
    tally->stop_delay = time_round_trip(SIGTERM);
    return 0;
}

/* Ends as soon as the thief is after its pid. It has forked, so bonsai looks for leftovers. */
static int be_victim(shared_tally *tally)
{
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    tally->victim = (uint64_t)getpid();
    while (tally->victim_seen != tally->victim)
        if (take_signal(SIGTERM, 100))
            return 0;
    return 1;
}

static _Noreturn void be_stranger(shared_tally *tally)
{
    setpgid(0, 0);
    rest(3000);
    sigset_t pending;
    sigpending(&pending);
    ADD(tally->strangers_signalled, !sigisemptyset(&pending) && !tally->stop_wanted);
    ADD(tally->reuses, 1);
    _exit(0);
}

/* The moment a victim's pid is free, gives it to a new child of bonsai's that leads a group. */
static int steal_pids(shared_tally *tally)
{
    while (await_quota(&tally->victim_seen, &tally->victim)) {
        pid_t pid = (pid_t)(tally->victim_seen = tally->victim);
        struct clone_args wish = {
            .flags = CLONE_PARENT, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
        long result;
        while ((result = syscall(SYS_clone3, &wish, sizeof wish)) < 0 && errno == EEXIST &&
               !tally->stop_wanted)
            sched_yield();
        if (result == 0)
            be_stranger(tally);
        if (result < 0 && errno != EEXIST)
            return 1;
        /* The counter of pids does not move for a chosen one, but may wrap. */
        if (tally->victim < tally->victim_seen)
            tally->victim_seen = 0;
    }
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*play)(shared_tally *tally);
    } ROLES[] = {{"writer", write_lines}, {"crasher", crash},     {"parent", make_orphans},
                 {"flood", flood},        {"watch", stand_watch}, {"victim", be_victim},
                 {"thief", steal_pids}};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (size_t i = 0; argc == 2 && i < sizeof ROLES / sizeof *ROLES; i++)
        if (strcmp(argv[1], ROLES[i].name) == 0)
            return ROLES[i].play(tally_open());
    return 2;
}
