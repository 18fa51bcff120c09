#include "shell.h"

#include "../expand.h"

#include <string.h>

#define MAX_NESTING 32
#define MAX_WORDS 100000

/* Keywords, and the builtins that no program can stand in for. Slim images have no kill(1). */
static const char SHELL_WORDS[] =
    " ! . : [[ { alias bg break case cd command continue declare eval exit export fg for function "
    "getopts hash if jobs kill local read readonly return set shift source times trap type ulimit "
    "umask unalias unset until wait while ";

struct scan {
    const char *at;
    bool expands;  /* or redirects: anything that only a shell does */
    bool compound; /* more than one simple command, or too tangled to tell */
};

static void skip_piece(struct scan *scan, unsigned depth, bool quoted);

static void skip_until(struct scan *scan, char end, unsigned depth)
{
    while (*scan->at && *scan->at != end && !scan->compound)
        skip_piece(scan, depth + 1, end == '"' || end == '`');
    scan->at += *scan->at == end;
}

/* One character, or the whole of the quotation or substitution that it opens. */
static void skip_piece(struct scan *scan, unsigned depth, bool quoted)
{
    char character = *scan->at++;
    scan->expands |= character == '$' || character == '`';
    if (depth > MAX_NESTING) {
        scan->compound = true;
    } else if (character == '\\') {
        scan->at += *scan->at != '\0';
    } else if (character == '\'' && !quoted) {
        scan->at += strcspn(scan->at, "'");
        scan->at += *scan->at != '\0';
    } else if (character == '"' || character == '`') {
        skip_until(scan, character, depth);
    } else if (character == '$' && (*scan->at == '(' || *scan->at == '{')) {
        skip_until(scan, *scan->at++ == '(' ? ')' : '}', depth);
    } else if (character == '(' && !quoted) {
        skip_until(scan, ')', depth);
    }
}

static void skip_word(struct scan *scan)
{
    scan->expands |= *scan->at == '~';
    while (!strchr(SHELL_BLANKS, *scan->at) && !scan->compound) {
        char character = *scan->at;
        scan->compound = strchr("|&;()", character);
        scan->expands |= strchr("*?[<>", character) != NULL;
        if ((character == '<' || character == '>') && (scan->at[1] == '&' || scan->at[1] == '|'))
            scan->at++;
        skip_piece(scan, 0, false);
    }
}

/* Moves to the next word, past comments. A word on a later line begins another command. */
static bool next_word(struct scan *scan, bool first)
{
    for (bool new_line = false;; scan->at++) {
        if (*scan->at == '#') {
            scan->expands = true;
            scan->at += strcspn(scan->at, "\n");
        }
        if (!*scan->at)
            return false;
        if (scan->at[0] == '\\' && scan->at[1] == '\n') {
            scan->at++;
        } else if (strchr(SHELL_BLANKS, *scan->at)) {
            new_line |= *scan->at == '\n';
        } else {
            scan->compound |= new_line && !first;
            return !scan->compound;
        }
    }
}

static bool is_shell_word(const char *word, size_t length)
{
    const char *at = SHELL_WORDS;
    for (size_t other; *++at; at += other)
        if ((other = strcspn(at, " ")) == length && !memcmp(at, word, length))
            return true;
    return false;
}

enum shell_need shell_judge(const char *line, const char **program)
{
    struct scan scan = {.at = line};
    size_t length = 0;
    *program = NULL;
    for (bool first = true; next_word(&scan, first); first = false) {
        const char *word = scan.at;
        skip_word(&scan);
        size_t name = expand_name_length(word);
        if (!*program && name && word[name] == '=') {
            scan.expands = true;
        } else if (!*program) {
            *program = word;
            length = (size_t)(scan.at - word);
        }
    }
    if (scan.compound || !*program || is_shell_word(*program, length) ||
        strchr("<>", (*program)[strspn(*program, "0123456789")] ?: ' '))
        return SHELL_STAYS;
    if (length == 4 && !memcmp(*program, "exec", 4))
        return SHELL_HAS_EXEC;
    return scan.expands ? SHELL_CAN_EXEC : SHELL_NOT_NEEDED;
}

/* Returns false if a quote is left open. */
static bool read_word(const char **text, struct buffer *word)
{
    char quote = 0;
    const char *at = *text;
    for (; *at && (quote || !strchr(SHELL_BLANKS, *at)); at++) {
        if (*at == '\\' && at[1] && quote != '\'' && (!quote || strchr("$`\"\\\n", at[1]))) {
            if (*++at != '\n')
                buffer_char(word, *at);
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = quote ? '\0' : *at;
        } else {
            buffer_char(word, *at);
        }
    }
    *text = at;
    return !quote;
}

int shell_split(struct reader *reader, const char *text, struct origin origin, struct doc **list)
{
    CLEANUP(buffer_free) struct buffer word = {0};
    if (!(*list = doc_new(reader->arena, DOC_LIST, origin)))
        return error_no_memory(reader->error);
    while (*(text += strspn(text, SHELL_BLANKS))) {
        if (text[0] == '\\' && text[1] == '\n') {
            text += 2;
            continue;
        }
        buffer_clear(&word);
        if (!read_word(&text, &word))
            return error_at(reader->error, origin, "a quote in this command is not closed");
        if ((*list)->count == MAX_WORDS)
            return error_at(reader->error, origin, "a command may have at most %d words",
                            MAX_WORDS);
        if (word.failed ||
            !doc_add(*list, NULL, doc_scalar(reader->arena, buffer_text(&word), origin)))
            return error_no_memory(reader->error);
    }
    return 0;
}
