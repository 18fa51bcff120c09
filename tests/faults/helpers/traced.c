/* Makes its parent its tracer, and runs a program, which then stops at its exec. */
#include <sys/ptrace.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc > 1 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
        execvp(argv[1], argv + 1);
    return 127;
}
