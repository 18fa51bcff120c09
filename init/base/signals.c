#include "base/signals.h"

#include "base/text.h"

#include <signal.h>
#include <strings.h>

enum {
    FIRST_REAL_TIME = 34
};

static const char NAMES[][7] = {
    [SIGHUP] = "HUP",   [SIGINT] = "INT",       [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
    [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",     [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
    [SIGKILL] = "KILL", [SIGUSR1] = "USR1",     [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
    [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM",     [SIGTERM] = "TERM", [SIGSTKFLT] = "STKFLT",
    [SIGCHLD] = "CHLD", [SIGCONT] = "CONT",     [SIGSTOP] = "STOP", [SIGTSTP] = "TSTP",
    [SIGTTIN] = "TTIN", [SIGTTOU] = "TTOU",     [SIGURG] = "URG",   [SIGXCPU] = "XCPU",
    [SIGXFSZ] = "XFSZ", [SIGVTALRM] = "VTALRM", [SIGPROF] = "PROF", [SIGWINCH] = "WINCH",
    [SIGIO] = "IO",     [SIGPWR] = "PWR",       [SIGSYS] = "SYS",
};

static int real_time(const char *offset, int base, char sign)
{
    int64_t distance = 0;
    if (*offset && (*offset != sign ||
                    !text_to_integer(offset + 1, 0, SIGNAL_MAX - FIRST_REAL_TIME, &distance)))
        return 0;
    return base + (int)(sign == '+' ? distance : -distance);
}

int signal_parse(const char *text)
{
    int64_t number;
    if (text_to_integer(text, 1, SIGNAL_MAX, &number))
        return (int)number;
    if (!strncasecmp(text, "SIG", 3))
        text += 3;
    for (size_t i = 1; i < COUNT_OF(NAMES); i++)
        if (!strcasecmp(text, NAMES[i]))
            return (int)i;
    if (!strncasecmp(text, "RTMIN", 5))
        return real_time(text + 5, FIRST_REAL_TIME, '+');
    if (!strncasecmp(text, "RTMAX", 5))
        return real_time(text + 5, SIGNAL_MAX, '-');
    return 0;
}

void signal_format(struct buffer *out, int number)
{
    if (number > 0 && (size_t)number < COUNT_OF(NAMES))
        buffer_string(out, NAMES[number]);
    else
        buffer_number(out, (uint64_t)number);
}
