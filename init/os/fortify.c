/* Debian builds its static libraries against glibc with _FORTIFY_SOURCE, so they call these. */
#include <stdarg.h>
#include <stdio.h>

#ifndef __GLIBC__
/* NOLINTBEGIN(bugprone-reserved-identifier) */

#define FORWARD(last, call)                                                                        \
    va_list arguments;                                                                             \
    va_start(arguments, last);                                                                     \
    int length = (call);                                                                           \
    va_end(arguments);                                                                             \
    (void)flag;                                                                                    \
    return length

int __sprintf_chk(char *out, int flag, size_t room, const char *format, ...);
int __snprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, ...);
int __asprintf_chk(char **out, int flag, const char *format, ...);
int __fprintf_chk(FILE *out, int flag, const char *format, ...);

__attribute__((used)) int __sprintf_chk(char *out, int flag, size_t room, const char *format, ...)
{
    FORWARD(format, vsnprintf(out, room < __INT_MAX__ ? room : __INT_MAX__, format, arguments));
}

__attribute__((used)) int __snprintf_chk(char *out, size_t size, int flag, size_t room,
                                         const char *format, ...)
{
    FORWARD(format, vsnprintf(out, size < room ? size : room, format, arguments));
}

__attribute__((used)) int __asprintf_chk(char **out, int flag, const char *format, ...)
{
    FORWARD(format, vasprintf(out, format, arguments));
}

__attribute__((used)) int __fprintf_chk(FILE *out, int flag, const char *format, ...)
{
    FORWARD(format, vfprintf(out, format, arguments));
}

/* NOLINTEND(bugprone-reserved-identifier) */
#endif
