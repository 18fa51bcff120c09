/* The service that every init runs. It takes its orders from the board and has no arguments, so
 * that s6 and runit can run it through a link, with no shell in between. */
#include "board.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

enum {
    LINE_LENGTH = 100,
    MOST_LINES_TO_A_WRITE = 40,
    ORPHANS_TO_A_PARENT = 50
};

static void *rest(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* Returns the child's pid, or 0 if there is none. */
static pid_t start_company(enum company company)
{
    pthread_t thread;
    if (company == COMPANY_THREAD && pthread_create(&thread, NULL, rest, NULL))
        _exit(2);
    if (company != COMPANY_CHILD)
        return 0;
    pid_t child = fork();
    if (child < 0)
        _exit(2);
    if (child == 0)
        rest(NULL);
    return child;
}

static void end_child(pid_t child)
{
    if (child) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
}

static void crash(struct board *board, int64_t turn, pid_t child)
{
    int64_t due = board->go + (turn + 1) * board->amount;
    struct timespec at = {due / NS_PER_SECOND, due % NS_PER_SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, NULL);
    end_child(child);
    board->deaths[board->died++] = board_now();
    _exit(1);
}

static void leave_orphans(int64_t count)
{
    for (; count > 0; count -= ORPHANS_TO_A_PARENT) {
        pid_t parent = fork();
        if (parent == 0) {
            for (int i = 0; i < ORPHANS_TO_A_PARENT; i++)
                if (vfork() == 0) /* NOLINT(*.vfork): the cheapest process there is */
                    _exit(0);
            _exit(0);
        }
        waitpid(parent, NULL, 0);
    }
}

static void write_lines(int64_t count, int64_t batch)
{
    char text[LINE_LENGTH * MOST_LINES_TO_A_WRITE];
    memset(text, 'x', sizeof text);
    for (size_t end = LINE_LENGTH; end <= sizeof text; end += LINE_LENGTH)
        text[end - 1] = '\n';
    for (; count > 0; count -= batch)
        if (batch > MOST_LINES_TO_A_WRITE ||
            write(STDOUT_FILENO, text, LINE_LENGTH * batch) != LINE_LENGTH * batch)
            _exit(2);
}

static void act(struct board *board, int64_t turn, pid_t child)
{
    board_wait_at("BENCH_JOB_GATE");
    switch ((enum job)board->job) {
    case JOB_IDLE:
        break;
    case JOB_CRASH:
        crash(board, turn, child);
        break;
    case JOB_ORPHANS:
        leave_orphans(board->amount);
        break;
    case JOB_LOG:
        write_lines(board->amount, board->batch);
        break;
    }
    board->finished++;
}

static void say_ready(void)
{
    const char *descriptor = getenv("BENCH_READY_FD");
    if (descriptor && write((int)strtol(descriptor, NULL, 10), "\n", 1) != 1)
        _exit(2);
}

int main(void)
{
    int64_t born = board_now();
    struct board *board = board_map();
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    pid_t child = start_company(board->company);
    say_ready();

    int64_t index = board->started++;
    board->births[index % BOARD_SLOTS] = born;
    if (index % board->stride == 0 && index / board->stride < board->actors)
        act(board, index / board->stride, child);

    while (sigwaitinfo(&term, NULL) != SIGTERM)
        continue;
    end_child(child);
    board->terminated++;
    return 0;
}
