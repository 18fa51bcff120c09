/* The least that a program can do to keep COUNT copies of a command running: no configuration,
 * logs, timers or control. `sequential` stops them one at a time, and restarts none.
 * Usage: floor parallel|sequential COUNT PATH [ARG...] */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t spawn(char **command)
{
    pid_t pid = vfork(); /* NOLINT(*.vfork): the cheapest spawn there is */
    if (pid == 0) {
        execv(command[0], command);
        _exit(127);
    }
    return pid;
}

static void stop_all(int signal_number)
{
    kill(-1, signal_number);
    while (wait(NULL) > 0)
        continue;
    _exit(0);
}

static int run_in_turn(long count, char **command)
{
    pid_t *pids = calloc(count, sizeof *pids);
    if (!pids)
        return 2;
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    for (long i = 0; i < count; i++)
        pids[i] = spawn(command);
    sigwaitinfo(&term, NULL);
    while (count-- > 0)
        if (pids[count] > 0 && kill(pids[count], SIGTERM) == 0)
            waitpid(pids[count], NULL, 0);
    free(pids);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 4 || getpid() != 1)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "sequential") == 0)
        return run_in_turn(count, argv + 3);
    signal(SIGTERM, stop_all);
    while (count-- > 0)
        spawn(argv + 3);
    for (int status; wait(&status) > 0;)
        if (status)
            spawn(argv + 3);
    return 0;
}
