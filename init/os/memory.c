#include "os/memory.h"

#include "os/raw.h"

#include <link.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    STACK_DEPTH = 128 * 1024,
    OWN_FRAMES = 1024
};

/* The whole pages within the range. */
static void give_back(uintptr_t from, size_t size)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), start = (from + page - 1) & -page;
    uintptr_t end = (from + size) & -page;
    if (start < end)
        raw_syscall(SYS_madvise, start, end - start, MADV_DONTNEED);
}

static int unmap_constants(struct dl_phdr_info *program, size_t size, void *context)
{
    (void)size, (void)context;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            give_back(program->dlpi_addr + segment->p_vaddr, segment->p_memsz);
    }
    return 1; /* the program comes first, and its libraries are shared anyway */
}

__attribute__((noinline)) void memory_trim(void)
{
    give_back((uintptr_t)__builtin_frame_address(0) - OWN_FRAMES - STACK_DEPTH, STACK_DEPTH);
    dl_iterate_phdr(unmap_constants, NULL);
}
