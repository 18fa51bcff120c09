/* The board: a file that the driver and the measured processes all map, to give orders and to stamp
 * what happens with no system call. board.py has the same layout. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    BOARD_SLOTS = 65536,
    NS_PER_SECOND = 1000000000
};

enum job {
    JOB_IDLE,
    JOB_CRASH,   /* exit with 1, `amount` ns after the actor before */
    JOB_ORPHANS, /* leave `amount` orphans */
    JOB_LOG      /* write `amount` lines, `batch` to a write */
};

enum company {
    COMPANY_NONE,
    COMPANY_THREAD,
    COMPANY_CHILD
};

struct board {
    /* Orders. Every `stride`th worker to start is an actor, and does the job, `actors` in all. */
    int64_t job, actors, stride, amount, batch, company, go;
    /* Times, then counts. */
    _Atomic int64_t launched, answered, waiting, started, died, finished, terminated, served;
    int64_t births[BOARD_SLOTS], deaths[BOARD_SLOTS];
};

static inline int64_t board_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline int board_open_file(const char *variable)
{
    const char *path = getenv(variable);
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        _exit(2);
    return file;
}

static inline struct board *board_map(void)
{
    struct board *board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED,
                               board_open_file("BENCH_BOARD"), 0);
    if (board == MAP_FAILED)
        _exit(2);
    return board;
}

/* A gate is a file that the driver keeps locked, so that waiting at one uses no CPU. */
static inline void board_wait_at(const char *gate_variable)
{
    int gate = board_open_file(gate_variable);
    flock(gate, LOCK_SH);
    close(gate);
}
