/*
 * Linked into the test build with --wrap. It notes each place from which bonsai allocates or calls
 * the kernel, and fails the one that the board names. The board is a file that the test, bonsai and
 * its children in flight all map.
 *
 * bonsai is built with frame pointers, and this file comes after its code and before the libraries.
 */
#include "board.h"
#include "os/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct frame {
    const struct frame *caller;
    uint64_t returns_to;
};

static volatile struct board *board;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
long __real_open(long, ...);
long __real_mmap(long, ...);
int __real_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);

__attribute__((constructor)) static void open_board(void)
{
    const char *path = getenv("FAULTS_BOARD");
    if (!path)
        return;
    long fd = __real_open((long)path, O_RDWR);
    long address = __real_mmap(0, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L);
    if (address == -1)
        _exit(125);
    board = (struct board *)address; /* NOLINT(performance-no-int-to-ptr) */
    close((int)fd);
    unsetenv("FAULTS_BOARD");
}

IN_CHILD static bool is_bonsai(uint64_t address)
{
    return address < (uint64_t)open_board;
}

IN_CHILD static uint64_t note(const char *name, const struct frame *frame)
{
    uint64_t frames[DEEPEST], key = 0;
    for (unsigned i = 0; i < DEEPEST; i++) {
        frames[i] = frame && i < board->depth ? frame->returns_to : 0;
        key = (key ^ frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
        frame = frames[i] && is_bonsai(frames[i]) ? frame->caller : NULL;
    }
    volatile struct site *site;
    for (uint64_t at = key >> 40, found;; at++) {
        site = &board->sites[at % SITES];
        if (!(found = __sync_val_compare_and_swap(&site->key, 0, key)) || found == key)
            break;
    }
    for (unsigned i = 0; i < DEEPEST; i++)
        site->frames[i] = frames[i];
    for (unsigned i = 0; name[i]; i++)
        site->name[i] = name[i];
    __sync_fetch_and_or(&site->phases, UINT64_C(1) << board->phase);
    return key;
}

static int recurse(int depth)
{
    volatile char room[512] = {0};
    return depth < 0 ? 0 : recurse(depth + 1) + room[0];
}

IN_CHILD static int strike(const volatile struct fault *fault)
{
    if (!fault)
        return 0;
    if (fault->error == BAD_POINTER)
        *(volatile char *)open_board = 0;
    if (fault->error == ABORT)
        abort();
    return fault->error == STACK_OVERFLOW ? recurse(0) : (int)fault->error;
}

IN_CHILD static bool fires(volatile struct fault *fault, uint64_t key)
{
    return key == fault->target && board->phase >= fault->target_phase &&
           __sync_fetch_and_add(&fault->fired, 1) < fault->times;
}

/* The fault that this call is to meet, or NULL. */
IN_CHILD static volatile struct fault *fault_at(const char *name, const struct frame *frame)
{
    if (!board)
        return NULL;
    __sync_fetch_and_add(&board->calls, 1);
    uint64_t key = note(name, frame);
    return fires(&board->fault, key)     ? &board->fault
           : fires(&board->earlier, key) ? &board->earlier
                                         : NULL;
}

/* What a library does with the kernel is its own affair, but not what it does with the heap. */
static int call_fault(const char *name, const struct frame *frame)
{
    return is_bonsai(frame->returns_to) ? strike(fault_at(name, frame)) : 0;
}

/* Memory that has run out for good has run out for every site. */
static int allocation_fault(const char *name, const struct frame *frame)
{
    if (!board)
        return 0;
    const volatile struct fault *fault = fault_at(name, frame);
    board->allocations += getpid() == 1;
    board->out_of_memory |= fault && fault->times > 1;
    return strike(fault) || board->out_of_memory ? ENOMEM : 0;
}

IN_CHILD long injected_raw_syscall(const char *name, long number, long a, long b, long c, long d,
                                   long e)
{
    int error = strike(fault_at(name, __builtin_frame_address(0)));
    return error ? -error : raw_syscall5(number, a, b, c, d, e);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = __real_clock_gettime(clock, time);
    if (board && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
        time->tv_sec += board->wall_clock_shift;
    return result;
}

/* Each takes at most seven integers or pointers, so one signature passes them all on. */
#define WRAP(name, decide, failure)                                                                \
    long __real_##name(long, ...);                                                                 \
    long __wrap_##name(long, long, long, long, long, long, long);                                  \
    long __wrap_##name(long a, long b, long c, long d, long e, long f, long g)                     \
    {                                                                                              \
        int error = decide(#name, __builtin_frame_address(0));                                     \
        return error ? (failure) : __real_##name(a, b, c, d, e, f, g);                             \
    }
#define ALLOCATES(name) WRAP(name, allocation_fault, (errno = error, 0))
#define GIVES_NULL(name) WRAP(name, call_fault, (errno = error, 0))
#define GIVES_ERROR(name) WRAP(name, call_fault, -error)
#define SETS_ERRNO(name) WRAP(name, call_fault, (errno = error, -1))
#include "calls.def"
/* NOLINTEND(bugprone-reserved-identifier) */
