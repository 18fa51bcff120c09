/*
 * What the readers of every format share. A reader turns a file into a document in native keys,
 * whose scalars mean what they do in YAML: `${X}` is a variable and `$${` a literal `${`. A string
 * `command` is the shell's, so nothing in it is expanded. Every result here lives in the reader's
 * arena, and every failure is a negative errno with the cause in the reader's error.
 */
#pragma once

#include "../document.h"
#include "config/config.h"

#define READER_MAX_BYTES ((size_t)16 << 20) /* of all the files of one configuration together */
#define READER_MAX_FILES 10000

struct reader {
    const struct config_host *host;
    const struct config_source *source;
    struct arena *arena; /* holds the document */
    bool printing;       /* for config_print: no variable need be set, and no env file need exist */
    struct error *error;
    struct doc warnings;    /* a list of scalars, which config_print writes as comments */
    const char *shown_path; /* if set, what errors call the file: its path, variables unexpanded */
    size_t bytes_read;
    size_t values, expanded_values, expanded_bytes; /* what the YAML so far has cost */
    uint32_t files_read, env_lines;
};

/* Reads source->path. The root is a map. */
typedef int reader_function(struct reader *reader, struct doc **root);

/* YAML with its includes in place, and other tools' files, which are only translated. */
reader_function native_read, supervisord_read, procfile_read;

/* A whole file as it is. The caller frees the buffer, whatever the result. */
int reader_bytes(struct reader *reader, const char *path, struct origin asked, struct buffer *out);

/*
 * A whole text file, for the caller to cut up as it likes: NUL-terminated, with no byte order mark,
 * and "\n" for every kind of line end. UTF-16 and NUL bytes are refused. `asked` is where the file
 * was named, if anywhere. A missing file is -ENOENT.
 */
int reader_text(struct reader *reader, const char *path, struct origin asked, char **text);

/* `path` as seen from the folder of `file`. NULL when memory is out. */
const char *reader_path(struct reader *reader, const char *file, const char *path);

/* Adds "FILE:LINE:COLUMN: ..." to config.warnings. */
int reader_warn(struct reader *reader, struct origin origin, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The value in bonsai's environment, or NULL. */
const char *reader_variable(const struct config_host *host, const char *name, size_t length);

/*
 * Reads a dotenv file into a map of NAME to its final value, each name once. The values are plain
 * text: pass them through quote_variables before they join a document.
 */
int env_file_read(struct reader *reader, const char *path, struct origin asked, struct doc **map);
