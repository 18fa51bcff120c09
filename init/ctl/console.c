#include "console.h"

#include "base/text.h"
#include "base/units.h"
#include "proto/messages.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    SPILL_BYTES = 16 << 10,
    USUAL_COLUMNS = 80
};

static bool write_all(int fd, const char *bytes, size_t length)
{
    while (length) {
        ssize_t count = write(fd, bytes, length);
        if (count < 0 && errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (count < 0 && errno != EINTR)
            return false;
        bytes += MAX(count, 0);
        length -= (size_t)MAX(count, 0);
    }
    return true;
}

void console_write(int fd, const char *bytes, size_t length)
{
    if (!write_all(fd, bytes, length))
        _exit(console_complain(STATUS_FAILED, "cannot write the output: %s", strerror(errno)));
}

void console_flush(struct buffer *out)
{
    if (out->failed)
        _exit(console_complain(STATUS_FAILED, "out of memory"));
    console_write(STDOUT_FILENO, out->data, out->length);
    buffer_clear(out);
}

void console_spill(struct buffer *out)
{
    if (out->length >= SPILL_BYTES)
        console_flush(out);
}

void console_print(const char *format, ...)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&out, format, arguments);
    va_end(arguments);
    console_flush(&out);
}

int console_complain(int status, const char *format, ...)
{
    char text[4096];
    struct buffer out = BUFFER_OVER(text);
    buffer_string(&out, "bonsaictl: ");
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&out, format, arguments);
    va_end(arguments);
    text[out.length] = '\n';
    write_all(STDERR_FILENO, text, out.length + 1);
    return status;
}

unsigned console_columns(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) < 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

bool console_has_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return (!refusal || !*refusal) && !text_equal(getenv("TERM"), "dumb") && isatty(STDOUT_FILENO);
}

void console_tame(struct buffer *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        buffer_char(out, (unsigned char)text[i] < ' ' || text[i] == 0x7f ? ' ' : text[i]);
}

uint64_t console_now(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

void console_sleep(uint64_t duration)
{
    struct timespec left = {(time_t)(duration / SECOND), (long)(duration % SECOND)};
    while (nanosleep(&left, &left) < 0 && errno == EINTR) {
    }
}
