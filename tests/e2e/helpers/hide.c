/* Runs a program as the most secretive of daemons: orphaned, in a session of its own, with no
 * environment and none of its parent's descriptors.
 *
 *   hide PROGRAM [ARG...] */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    if (fork() != 0)
        return wait(NULL) < 0;
    setsid();
    if (fork() != 0)
        return 0;
    closefrom(0);
    for (int standard = 0; standard < 3; standard++)
        open("/dev/null", O_RDWR);
    execvpe(argv[1], argv + 1, (char *[]){NULL});
    return 127;
}
