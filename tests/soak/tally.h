/* The file `tally`, which soak.py and every part of the load map, and the lines that they write. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    SOURCES = 4, /* the workers named w0 to w3 */
    LONGEST_FILLING = 20000
};

struct tally {
    /* The load waits whenever it has done this much. */
    uint64_t restart_quota, orphan_quota, byte_quota;
    uint64_t restarts, orphans, bytes, signals;
    uint64_t lines_written[SOURCES], lines_read[SOURCES];
    uint64_t stop_wanted, stop_delay, pings, slowest_ping; /* in nanoseconds */
    uint64_t victim, victim_seen, reuses, strangers_signalled;
};

#define ADD(counter, amount) __atomic_add_fetch(&(counter), amount, __ATOMIC_SEQ_CST)

static inline volatile struct tally *tally_open(void)
{
    void *tally = mmap(NULL, sizeof(struct tally), PROT_READ | PROT_WRITE, MAP_SHARED,
                       open("tally", O_RDWR | O_CLOEXEC), 0);
    if (tally == MAP_FAILED)
        abort();
    return tally;
}

static inline void rest(long microseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

/* A line is its number in 16 letters, and then this many of its source's own letter. */
static inline size_t filling_of(uint64_t number)
{
    return number % 1000 == 999 ? number % LONGEST_FILLING : number * 37 % 300;
}

static inline void write_number(char *out, uint64_t number)
{
    for (int i = 15; i >= 0; i--, number >>= 4)
        out[i] = (char)('A' + (number & 15));
}
