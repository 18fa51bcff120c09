#include "base/error.h"

#include "base/buffer.h"

#include <errno.h>
#include <string.h>

/* Composed apart, so that an argument may be the error's own earlier text. */
static void compose(struct error *error, struct origin origin, const char *reason,
                    const char *format, va_list arguments)
{
    struct error composed;
    struct buffer out = BUFFER_OVER(composed.text);
    if (origin.file)
        buffer_format(&out, "%s:%u:%u: ", origin.file, origin.line, origin.column);
    buffer_vformat(&out, format, arguments);
    if (reason)
        buffer_format(&out, ": %s", reason);
    memcpy(error->text, buffer_text(&out), out.length + 1);
}

int error_set(struct error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, (struct origin){0}, NULL, format, arguments);
    va_end(arguments);
    return -code;
}

int error_system(struct error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, (struct origin){0}, strerror(code), format, arguments);
    va_end(arguments);
    return -code;
}

int error_vat(struct error *error, struct origin origin, const char *format, va_list arguments)
{
    compose(error, origin, NULL, format, arguments);
    return -EINVAL;
}

int error_at(struct error *error, struct origin origin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, origin, NULL, format, arguments);
    va_end(arguments);
    return -EINVAL;
}

int error_no_memory(struct error *error)
{
    return error_set(error, ENOMEM, "out of memory");
}

bool error_is_shortage(int code)
{
    return code == ENOMEM || code == ENOBUFS || code == ENOSPC || code == EMFILE ||
           code == ENFILE || code == EAGAIN || code == EINTR || code == ETXTBSY;
}
