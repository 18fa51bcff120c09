/* Runs the commands in turn, LAPS times, and prints a line for each lap with each one's time in ns.
 * Usage: race LAPS PATH [ARG...] [, PATH [ARG...]]... */
#include "board.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

static int64_t time_command(char **command, int output)
{
    int64_t began = board_now();
    pid_t pid = vfork(); /* NOLINT(*.vfork): the spawn that adds least to the time */
    if (pid == 0) {
        dup2(output, STDOUT_FILENO); /* NOLINT(*.Vfork): the child's descriptors are its own */
        execv(command[0], command);
        _exit(127);
    }
    int status = -1;
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || status) {
        fprintf(stderr, "%s failed with wait status %d\n", command[0], status);
        exit(1);
    }
    return board_now() - began;
}

int main(int argc, char **argv)
{
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (argc < 3 || null < 0)
        return 2;
    for (int i = 2; i < argc; i++)
        if (strcmp(argv[i], ",") == 0)
            argv[i] = NULL;
    for (long laps = strtol(argv[1], NULL, 10); laps > 0; laps--) {
        for (int i = 2; i < argc; i++)
            if (argv[i] && (i == 2 || !argv[i - 1]))
                printf("%lld ", (long long)time_command(argv + i, null));
        putchar('\n');
    }
    return 0;
}
