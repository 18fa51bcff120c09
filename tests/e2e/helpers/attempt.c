/*
 * Makes system calls and prints how each went: "mount=EPERM getpid=ok".
 * Usage: attempt CALL[,ARGUMENT...]...
 * A call is a name or a number, perhaps after "x86:" or "x32:" for that ABI. Arguments default to
 * 0.
 */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long call_as_x86(long number, const unsigned long *arguments)
{
#ifdef __x86_64__
    __asm__ volatile("int $0x80"
                     : "+a"(number)
                     : "b"(arguments[0]), "c"(arguments[1]), "d"(arguments[2])
                     : "memory", "r8", "r9", "r10", "r11");
    return (int)number;
#else
    (void)number, (void)arguments;
    return -ENOSYS;
#endif
}

static long attempt(char *words)
{
    uint32_t abi = !strncmp(words, "x86:", 4)   ? SCMP_ARCH_X86
                   : !strncmp(words, "x32:", 4) ? SCMP_ARCH_X32
                                                : SCMP_ARCH_NATIVE;
    const char *name = strsep(&words, ",") + (abi == SCMP_ARCH_NATIVE ? 0 : 4);
    unsigned long a[6] = {0};
    for (int i = 0; i < 6 && words; i++)
        a[i] = strtoul(strsep(&words, ","), NULL, 0);
    long number = strtol(name, NULL, 10) ?: seccomp_syscall_resolve_name_arch(abi, name);
    if (abi == SCMP_ARCH_X86)
        return call_as_x86(number, a);
    return syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]) < 0 ? -errno : 0;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char words[128];
        snprintf(words, sizeof words, "%s", argv[i]);
        long result = attempt(words);
        printf("%s=%s\n", argv[i], result < 0 ? strerrorname_np((int)-result) : "ok");
        fflush(stdout);
    }
    return 0;
}
