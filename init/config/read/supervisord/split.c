/* The two ways in which supervisord cuts up a value. Neither is quite a shell's. */
#include "supervisord.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* Returns what follows the word, or NULL if it does not end. */
static const char *read_word(const char *at, struct buffer *word)
{
    char quote = 0;
    for (; *at && (quote || !strchr(WORD_BLANKS, *at)); at++) {
        bool escapes = *at == '\\' && (!quote || (quote == '"' && (at[1] == '"' || at[1] == '\\')));
        if (escapes && !at[1])
            return NULL;
        if (escapes)
            buffer_char(word, *++at);
        else if (quote ? *at == quote : is_quote(*at))
            quote = quote ? 0 : *at;
        else
            buffer_char(word, *at);
    }
    return quote ? NULL : at;
}

struct doc *split_command(struct builder *builder, const char *text, struct origin origin)
{
    struct doc *words = build_node(builder, NULL, NULL, DOC_LIST, origin);
    while (text && *(text += strspn(text, WORD_BLANKS))) {
        struct buffer word = {0};
        text = read_word(text, &word);
        build_scalar(builder, words, NULL, build_take(builder, &word), origin);
    }
    return text ? words : NULL;
}

struct lexer {
    struct builder *builder;
    const struct doc *source;
    const char *at;
};

static bool is_word_character(const struct lexer *lexer, char character)
{
    if (character == MARK_OPEN || character == MARK_CLOSE)
        return lexer->builder->reader->printing;
    return isalnum((unsigned char)character) || (character && strchr("_/.+-():", character));
}

static bool skip_comment(struct lexer *lexer)
{
    if (*lexer->at != '#')
        return false;
    lexer->at = strchrnul(lexer->at, '\n');
    lexer->at += *lexer->at != '\0';
    return true;
}

/* A quoted string with its quotes, a bare word, or any other single character. NULL at the end. */
static const char *next_token(struct lexer *lexer)
{
    do
        lexer->at += strspn(lexer->at, WORD_BLANKS);
    while (skip_comment(lexer));
    const char *start = lexer->at;
    if (!*start || lexer->builder->status)
        return NULL;

    if (is_word_character(lexer, *start)) {
        struct buffer word = {0};
        while (is_word_character(lexer, *lexer->at) || is_quote(*lexer->at) || *lexer->at == '#')
            if (!skip_comment(lexer))
                buffer_char(&word, *lexer->at++);
        return build_take(lexer->builder, &word);
    }
    const char *last = is_quote(*start) ? strchr(start + 1, *start) : start;
    if (!last) {
        build_fail(lexer->builder, lexer->source->origin, "environment: a quote is not closed");
        return NULL;
    }
    for (lexer->at = last + 1; (*last & 0x80) && (*lexer->at & 0xc0) == 0x80;)
        lexer->at++;
    return build_copy(lexer->builder, start, (size_t)(lexer->at - start));
}

static const char *without_quotes(struct builder *builder, const char *text)
{
    text += strspn(text, "\"'");
    size_t length = strlen(text);
    while (length && is_quote(text[length - 1]))
        length--;
    return build_copy(builder, text, length);
}

struct doc *split_environment(struct builder *builder, struct value value)
{
    struct origin origin = value.source->origin;
    struct doc *map = build_node(builder, NULL, NULL, DOC_MAP, origin);
    struct lexer lexer = {builder, value.source, value.text ? value.text : ""};
    for (const char *name; (name = next_token(&lexer));) {
        const char *equals = next_token(&lexer);
        if (has_marks(builder, name) || has_marks(builder, equals)) {
            build_warn(builder, origin,
                       "not carried over: environment, from where a variable "
                       "stands in place of a name");
            break;
        }
        const char *text = next_token(&lexer);
        if (!text || !text_equal(equals, "=")) {
            build_fail(builder, origin,
                       "environment must be NAME=\"value\",NAME=\"value\": quote each value, and "
                       "put commas between them");
            break;
        }
        build_entry(builder, map, name, DOC_SCALAR, origin)->text = without_quotes(builder, text);
        const char *separator = next_token(&lexer);
        if (separator && !text_equal(separator, ",") && !text_equal(separator, ";"))
            build_warn(builder, origin,
                       "environment: the value of %s is cut short, as in supervisord; quote it",
                       value_written(value.source) ? "a variable" : name);
    }
    return map;
}
