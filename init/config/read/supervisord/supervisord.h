/*
 * What the parts of the supervisord reader share. A value goes from the file's text through
 * %(...)s expansion and a conversion to a native scalar.
 *
 * For --print no variable is expanded. Its name travels between MARK_OPEN and MARK_CLOSE, which
 * both splitters take for letters, and becomes ${NAME} when the value joins the document.
 */
#pragma once

#include "../builder.h"

#define MARK_OPEN '\1'
#define MARK_CLOSE '\2'

#define WORD_BLANKS " \t\r\n"
#define MAX_VALUE_BYTES ((size_t)128 << 10) /* the kernel's limit for one argument */
#define MAX_PROCESSES 10000

struct translation {
    struct builder builder;
    struct doc *sections;
    const struct doc *default_section;
    const struct doc *global_environment;
    bool prefixes_log_events; /* the file has the supervisor_stdout listener */
    bool changes_user;
    struct doc *names, *aliases; /* those that are taken */
    uint32_t process_count;
};

/* Where values are looked up, and what their names mean. Only `translation` must be set. */
struct scope {
    struct translation *translation;
    const struct doc *section;
    const char *program_name, *group_name;
    bool settles; /* even for --print, a variable that is set gives its present value */
    bool numbered;
    int64_t process_num, numprocs;
    const struct doc *environment; /* the program's own */
};

struct value {
    const char *text;         /* expanded; NULL if the key is not set */
    const struct doc *source; /* the key as written, or else its section */
};

enum value_kind {
    VALUE_TEXT,
    VALUE_BOOLEAN,
    VALUE_COUNT,
    VALUE_SECONDS,
    VALUE_SIZE,
    VALUE_OCTAL,
    VALUE_SIGNAL,
    VALUE_AUTORESTART,
};

/* expand.c */

/* Python's % operator over `text`, which came from `source`. */
const char *expand_text(const struct scope *scope, const char *text, const struct doc *source);
/* The absolute folder of a file. */
const char *expand_here(struct builder *builder, const char *file);
bool has_marks(const struct builder *builder, const char *text);
/* What follows the variable that the text starts with; NULL if it starts with none. */
const char *marks_skip_first(const char *text);
/* Refuses text from outside that would pass for marks. */
void marks_forbid(struct builder *builder, const char *text, const char *what,
                  struct origin origin);
/* Replaces marks by today's values. NULL if one is not set. */
const char *marks_resolve(struct builder *builder, const char *text);
/* The text as a native scalar that expands to it. */
const char *marks_to_native(struct builder *builder, const char *text, struct origin origin);

/* value.c */

/* The key as written, in the scope's section or in [DEFAULT]; or NULL. */
const struct doc *value_source(const struct scope *scope, const char *key);
/* What a message shows in place of a value that has a variable in it; else NULL. */
const char *value_written(const struct doc *source);
struct value value_get(const struct scope *scope, const char *key);
/* For a value that decides the shape of the tree, so that --print cannot leave it a variable. */
struct value value_settled(const struct scope *scope, const char *key);
int64_t value_integer(const struct scope *scope, struct value value, int64_t fallback);
bool value_is_true(const struct scope *scope, const char *key);
/* In native words, perhaps with marks; NULL if it is not set. */
const char *value_convert(const struct scope *scope, struct value value, enum value_kind type);
/* Adds expanded text to the document. */
struct doc *value_put(const struct scope *scope, struct doc *parent, const char *key,
                      const char *text, const struct doc *source);
/* The items of a list with commas, trimmed. */
struct doc *value_list(const struct scope *scope, struct value value);
/* Refuses what supervisord refuses in the name of a program or group. Returns it trimmed. */
const char *value_name(const struct scope *scope, const char *text, const struct doc *source);

/* split.c: each returns expanded text in a new node */

/* A list of words, or NULL if a quote is left open. */
struct doc *split_command(struct builder *builder, const char *text, struct origin origin);
/* A map for build_find. */
struct doc *split_environment(struct builder *builder, struct value value);

/* sections.c */

enum section_kind {
    SECTION_PROGRAM,
    SECTION_LISTENER,
    SECTION_GROUP,
    SECTION_OTHER
};

enum section_kind section_kind(const struct doc *section);
/* What follows the colon. */
const char *section_name(const struct scope *scope);
/* Warns of, or refuses, every section and key that will not do what it says. */
void sections_review(struct translation *translation);

/* program.c */

/* Fills `defaults` with supervisord's own, which the workers then leave out. */
void program_defaults(struct translation *translation, struct doc *defaults);
/* Appends a worker for each process of a [program] or [eventlistener]. */
void program_translate(struct translation *translation, const struct doc *section,
                       const char *group, struct doc *workers);
/* A native name like `wanted` that nothing has yet, and that is now taken. */
const char *program_claim_name(struct translation *translation, const char *wanted);

/* output.c */

void output_translate(const struct scope *scope, struct doc *worker);
bool output_is_prefixing_listener(const struct scope *scope);
