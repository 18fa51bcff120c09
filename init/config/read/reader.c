#include "reader.h"

#include "base/text.h"

#include <errno.h>
#include <string.h>

static const char *shown(const struct reader *reader, const char *path)
{
    return reader->shown_path ? reader->shown_path : path;
}

int reader_bytes(struct reader *reader, const char *path, struct origin asked, struct buffer *out)
{
    if (++reader->files_read > READER_MAX_FILES)
        return error_at(reader->error, asked, "a configuration may have at most %d files",
                        READER_MAX_FILES);
    int result = reader->host->read(path, READER_MAX_BYTES - reader->bytes_read, out);
    if (result == -EFBIG)
        error_at(reader->error, asked, "%s is too large: a configuration may have %zu MiB in all",
                 shown(reader, path), READER_MAX_BYTES >> 20);
    else if (result < 0)
        error_at(reader->error, asked, "cannot read %s: %s", shown(reader, path),
                 strerror(-result));
    if (result < 0)
        return result;
    reader->bytes_read += out->length;
    return out->failed ? error_no_memory(reader->error) : 0;
}

int reader_text(struct reader *reader, const char *path, struct origin asked, char **text)
{
    CLEANUP(buffer_free) struct buffer bytes = {0};
    int result = reader_bytes(reader, path, asked, &bytes);
    if (result < 0)
        return result;
    const char *at = buffer_text(&bytes), *end = at + bytes.length;
    char *out = *text = arena_allocate(reader->arena, bytes.length + 1);
    if (!out)
        return error_no_memory(reader->error);
    if (text_starts_with(at, "\xef\xbb\xbf"))
        at += 3;
    for (struct origin origin = {shown(reader, path), 1, 1}; at < end; at++, origin.column++) {
        if (!*at)
            return error_at(reader->error, origin,
                            "a NUL byte: this is UTF-16 or not text; save the file as UTF-8");
        if (at[0] == '\r' && at[1] == '\n')
            continue;
        *out = *at == '\r' ? '\n' : *at;
        if (*out++ == '\n')
            origin = (struct origin){origin.file, origin.line + 1, 0};
    }
    return 0;
}

const char *reader_path(struct reader *reader, const char *file, const char *path)
{
    int folder = *path == '/' ? 0 : (int)(text_base_name(file) - file);
    return arena_format(reader->arena, "%.*s%s", folder, file, path);
}

int reader_warn(struct reader *reader, struct origin origin, const char *format, ...)
{
    struct error warning;
    va_list arguments;
    va_start(arguments, format);
    error_vat(&warning, origin, format, arguments);
    va_end(arguments);
    if (!doc_add(&reader->warnings, NULL, doc_scalar(reader->arena, warning.text, origin)))
        return error_no_memory(reader->error);
    return 0;
}

const char *reader_variable(const struct config_host *host, const char *name, size_t length)
{
    for (const char *const *entry = host->environment; entry && *entry; entry++)
        if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}
