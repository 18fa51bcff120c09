#include "os/memory.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    STACK_DEPTH = 128 * 1024,
    OWN_FRAMES = 1024
};

/* From the linker. */
extern char __executable_start[], etext[]; /* NOLINT(bugprone-reserved-identifier) */

static void give_back(char *from, const char *to)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    from += -(uintptr_t)from % page;
    madvise(from, (size_t)(to - from) / page * page, MADV_DONTNEED);
}

__attribute__((noinline)) void memory_trim(void)
{
    char *in_use = (char *)__builtin_frame_address(0) - OWN_FRAMES;
    give_back(in_use - STACK_DEPTH, in_use);
    give_back(__executable_start, etext);
}
