/*
 * Builds a document without a check after every step. The first failure is kept in `status` and
 * the reader's error. From then on nothing is allocated, and each call returns something harmless:
 * an empty string, or a node that belongs to no document.
 */
#pragma once

#include "base/table.h"
#include "reader.h"

/* What one file may grow to, in memory and in text handled, before it is refused. */
#define BUILDER_MAX_BYTES ((size_t)64 << 20)

struct builder {
    struct reader *reader;
    int status;
    size_t work;
    struct table index;
    struct doc spare;
};

/* Frees what is not part of the document, and returns the status. */
int build_finish(struct builder *builder);

/* Keeps the result of a call that has set the reader's error. Returns whether all is still well. */
bool build_check(struct builder *builder, int status);
void build_fail(struct builder *builder, struct origin origin, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The same warning for the same place is given once. */
void build_warn(struct builder *builder, struct origin origin, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Counts bytes of work towards the limit. Returns whether all is still well. */
bool build_charge(struct builder *builder, size_t bytes, struct origin origin);

/* Zeroed; NULL after a failure. */
void *build_array(struct builder *builder, size_t count, size_t size);
const char *build_copy(struct builder *builder, const char *text, size_t length);
const char *build_format(struct builder *builder, const char *format, ...) PRINTF_LIKE(2, 3);
/* Moves the buffer's text into the arena, and frees the buffer. */
const char *build_take(struct builder *builder, struct buffer *buffer);

/* Appends to `parent`, unless that is NULL. Neither the key nor the text is copied. */
struct doc *build_node(struct builder *builder, struct doc *parent, const char *key,
                       enum doc_kind kind, struct origin origin);
struct doc *build_scalar(struct builder *builder, struct doc *parent, const char *key,
                         const char *text, struct origin origin);
/* For text in which a ${ must stay as it is. */
struct doc *build_literal(struct builder *builder, struct doc *parent, const char *key,
                          const char *text, struct origin origin);

/* Maps that are searched in constant time. `build_entry` adds the key unless it is there.
 * For `build_find`, a NULL map is an empty one. */
struct doc *build_entry(struct builder *builder, struct doc *map, const char *key,
                        enum doc_kind kind, struct origin origin);
struct doc *build_find(const struct builder *builder, const struct doc *map, const char *key);

/* It comes with text that is pasted from a web page. */
#define NO_BREAK_SPACE "\xc2\xa0"

/* Cuts blanks, that one included, off both ends, in place. */
char *trim_blanks(char *line);
