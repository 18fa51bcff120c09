/*
 * The hot path. musl's memchr and memcpy take longer to get going than a line takes to handle, so
 * lines are searched and copied here, 16 bytes at a time, with the compiler's portable vectors.
 */
#include "lines.h"

#include "base/json.h"
#include "base/text.h"

#include <string.h>

typedef signed char block __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t block_halves __attribute__((vector_size(16)));

enum {
    BLOCK = sizeof(block),
    TAIL_MOST = sizeof "\"\"}\n" - 1,
};

static inline block block_at(const char *text)
{
    return *(const block *)text;
}

static inline bool block_any(block hits)
{
    block_halves halves = (block_halves)hits;
    return halves[0] | halves[1];
}

static inline size_t block_first(block hits)
{
    block_halves halves = (block_halves)hits;
    uint64_t half = halves[0] ? halves[0] : halves[1];
    int bit =
        __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? __builtin_ctzll(half) : __builtin_clzll(half);
    return (halves[0] ? 0 : 8) + (size_t)bit / 8;
}

size_t line_length(const char *text, size_t length)
{
    size_t at = 0;
    for (; at + BLOCK <= length; at += BLOCK) {
        block hits = block_at(text + at) == '\n';
        if (block_any(hits))
            return at + block_first(hits);
    }
    while (at < length && text[at] != '\n')
        at++;
    return at;
}

/* The text is longer than LINE_LIMIT. A character has at most three continuation bytes. */
static size_t piece_length(const char *text)
{
    for (size_t at = LINE_LIMIT; at >= LINE_LIMIT - 3; at--)
        if (((unsigned char)text[at] & 0xc0) != 0x80)
            return at;
    return LINE_LIMIT;
}

size_t line_next(const char *text, size_t length, bool last, struct line *line)
{
    size_t end = line_length(text, MIN(length, (size_t)LINE_LIMIT + 1));
    *line = (struct line){.text = text, .length = end};
    if (end > LINE_LIMIT) {
        line->cut = true;
        return line->length = piece_length(text);
    }
    if (end < length)
        return end + 1;
    return last ? length : 0;
}

static void head_json(struct buffer *head, const struct label *label, size_t name_length)
{
    buffer_string(head, "{\"time\":\"");
    buffer_string(head, label->time);
    buffer_string(head, "\",\"name\":");
    json_text(head, label->name, name_length);
    buffer_string(head, label->stream == STREAM_STDOUT ? ",\"stream\":\"stdout\",\"message\":"
                                                       : ",\"stream\":\"stderr\",\"message\":");
}

static void head_prefix(struct buffer *head, const struct label *label, size_t name_length)
{
    /* No red, which reads as an error, and nothing that vanishes on a dark or a light ground. */
    static const char COLOURS[][6] = {"\033[32m", "\033[33m", "\033[34m", "\033[35m", "\033[36m",
                                      "\033[92m", "\033[94m", "\033[95m", "\033[96m"};
    size_t width = MIN(MAX(label->width, name_length), (size_t)LABEL_LIMIT);
    if (label->colour)
        buffer_string(head, COLOURS[text_hash(label->name) % COUNT_OF(COLOURS)]);
    buffer_append(head, label->name, name_length);
    buffer_repeat(head, ' ', width - name_length);
    buffer_string(head, label->colour ? " |\033[0m " : " | ");
}

void style_init(struct style *style, const struct label *label)
{
    struct buffer head = BUFFER_OVER(style->head);
    size_t name_length = strnlen(label->name, LABEL_LIMIT);
    style->json = label->format == LOG_JSON;
    if (style->json) {
        head_json(&head, label, name_length);
    } else if (label->time) {
        buffer_string(&head, label->time);
        buffer_char(&head, ' ');
    }
    if (label->format == LOG_PREFIX)
        head_prefix(&head, label, name_length);
    style->head_length = MIN(head.length, sizeof style->head - BLOCK);
}

size_t style_intake(const struct style *style, size_t room, size_t held)
{
    size_t growth = style->json ? JSON_GROWTH : 1;
    size_t around = style->head_length + (style->json ? TAIL_MOST : 1);
    /* Each newline costs one wrapping; so do each piece and a last line without a newline. */
    size_t fixed = held * growth + (room / (LINE_LIMIT - 3) + 2) * around + 2 * BLOCK;
    return room > fixed ? (room - fixed) / MAX(around, growth) : 0;
}

/* Reads and writes up to a block too far. */
static inline char *copy_blocks(char *to, const char *from, size_t length)
{
    for (size_t at = 0; at < length; at += BLOCK) {
        *(block *)(to + at) = block_at(from + at);
        __asm__(""); /* or the compiler turns the loop back into memcpy */
    }
    return to + length;
}

static inline char *copy_line(char *to, const struct line *line, const char *text_end)
{
    if ((size_t)(text_end - line->text) >= line->length + BLOCK)
        return copy_blocks(to, line->text, line->length);
    return mempcpy(to, line->text, line->length);
}

/* Copies printable ASCII into a JSON string, and returns how much of the line that was. */
static size_t copy_printable(char **to, const struct line *line, const char *text_end)
{
    size_t at = 0;
    while (at < line->length && text_end - (line->text + at) >= BLOCK) {
        block bytes = *(block *)*to = block_at(line->text + at);
        block special = (bytes < ' ') | (bytes == '"') | (bytes == '\\'); /* signed: 0x80 is less */
        size_t plain = block_any(special) ? block_first(special) : BLOCK;
        plain = MIN(plain, line->length - at);
        *to += plain;
        at += plain;
        if (plain == BLOCK || at == line->length)
            continue;
        if (line->text[at] != '"' && line->text[at] != '\\')
            break;
        *(*to)++ = '\\';
        *(*to)++ = line->text[at++];
    }
    return at;
}

static char *put_json(struct buffer *out, char *to, const struct line *line, const char *text_end)
{
    *to++ = '"';
    size_t done = copy_printable(&to, line, text_end);
    if (done < line->length) {
        /* The rest is a string of its own, whose opening quote falls on our last byte. */
        char *joint = to - 1, last = *joint;
        out->length = (size_t)(joint - out->data);
        json_text(out, line->text + done, line->length - done);
        *joint = last;
        to = out->data + out->length;
    } else {
        *to++ = '"';
    }
    *to++ = '}';
    return to;
}

__attribute__((flatten)) size_t lines_format(struct buffer *out, const struct style *style,
                                             const char *text, size_t length, bool last)
{
    char *to = out->data + out->length;
    size_t used = 0;
    struct line line;
    for (size_t step; (step = line_next(text + used, length - used, last, &line)); used += step) {
        to = copy_blocks(to, style->head, style->head_length);
        if (style->json)
            to = put_json(out, to, &line, text + length);
        else
            to = copy_line(to, &line, text + length);
        if (style->head_length || !line.cut)
            *to++ = '\n';
    }
    out->length = (size_t)(to - out->data);
    return used;
}
