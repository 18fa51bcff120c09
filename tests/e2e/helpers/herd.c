/* Leaves orphans that all die at the same moment as it does.
 *
 *   herd COUNT STATUS */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void leave_orphan(const int gate[2])
{
    char nothing;
    if (fork() != 0) {
        wait(NULL);
        return;
    }
    close(gate[1]);
    _exit(fork() == 0 && read(gate[0], &nothing, 1) == 0);
}

int main(int argc, char **argv)
{
    int gate[2];
    if (argc != 3 || pipe(gate) != 0)
        return 2;
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
        leave_orphan(gate);
    return (int)strtol(argv[2], NULL, 10);
}
