/*
 * Line framing: in every format, taking the wrapping off gives back every byte, and the output fits
 * the room that was asked for. The input is five bytes of settings and then a worker's output.
 */
#include "../../init/log/lines.h"
#include "fuzz.h"

#include <locale.h>
#include <wchar.h>

#define TIME "2000-01-01T00:00:00.000Z"
#define NAME "name"

static const struct {
    struct label label;
    const char *head, *tail;
} STYLES[] = {
    {{LOG_RAW, NAME, .time = NULL}, "", ""},
    {{LOG_RAW, NAME, .time = TIME}, TIME " ", ""},
    {{LOG_PREFIX, NAME, .width = 6}, NAME "   | ", ""},
    {{LOG_JSON, NAME, .time = TIME},
     "{\"time\":\"" TIME "\",\"name\":\"" NAME "\",\"stream\":\"stdout\",\"message\":\"",
     "\"}"},
};

static bool starts_with(struct input text, const char *start)
{
    return input_is(input_take(&text, strlen(start)), start, strlen(start));
}

/* By the C library's idea of UTF-8, not ours. 0 where no character starts. */
static size_t character_length(struct input text)
{
    static locale_t utf8;
    if (!(*text.bytes & 0x80))
        return 1;
    utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    REQUIRE(utf8 && uselocale(utf8), "there is no C.UTF-8 locale");
    wchar_t character;
    size_t length = mbrtowc(&character, text.bytes, text.length, &(mbstate_t){0});
    return length <= 4 && character <= 0x10ffff ? length : 0;
}

static char unescape(struct input *json)
{
    static const char LETTERS[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    input_take(json, 1);
    char letter = (char)input_number(json, 1), digits[5] = "", *end;
    if (letter && strchr(LETTERS, letter))
        return MEANINGS[strchr(LETTERS, letter) - LETTERS];
    REQUIRE(letter == 'u' && json->length >= 4, "\\%c", letter);
    long code = strtol(memcpy(digits, input_take(json, 4).bytes, 4), &end, 16);
    REQUIRE(!*end && code < 0x80, "\\u%s", digits);
    return (char)code;
}

/* Takes off `written` what the inside of a JSON string stands for. */
static void match_json(struct input json, struct input *written)
{
    while (json.length) {
        REQUIRE(written->length && (unsigned char)*json.bytes >= ' ' && *json.bytes != '"',
                "%zu bytes from the end", written->length);
        size_t length = character_length(*written);
        struct input character = input_take(written, MAX(length, 1));
        if (*json.bytes == '\\')
            REQUIRE(input_is(character, (char[]){unescape(&json)}, 1), "an escape");
        else if (length)
            REQUIRE(input_is(input_take(&json, length), character.bytes, length), "a character");
        else
            REQUIRE(input_is(input_take(&json, 3), "\xef\xbf\xbd", 3), "a stray byte");
    }
}

static void check_wrapped(struct input out, struct input written, const char *head,
                          const char *tail)
{
    while (out.length) {
        const char *newline = memchr(out.bytes, '\n', out.length);
        REQUIRE(newline && written.length && starts_with(out, head), "a line is not whole");
        input_take(&out, strlen(head));
        struct input line = input_take(&out, (size_t)(newline - out.bytes) - strlen(tail));
        REQUIRE(starts_with(input_take(&out, strlen(tail) + 1), tail), "a line has no tail");
        size_t before = written.length;
        if (*tail)
            match_json(line, &written);
        else
            REQUIRE(input_is(input_take(&written, line.length), line.bytes, line.length), "a line");
        size_t length = before - written.length;
        REQUIRE(length <= LINE_LIMIT, "%zu bytes in a line", length);
        if (starts_with(written, "\n"))
            input_take(&written, 1);
        else
            REQUIRE(!written.length || length > LINE_LIMIT - 4, "cut after %zu bytes", length);
    }
    REQUIRE(!written.length, "%zu bytes are lost", written.length);
}

/* As a stream does it. Each buffer has no byte to spare, so that ASan sees an overrun. */
static void format(struct buffer *all, const struct style *style, struct input written, size_t room)
{
    for (size_t held = 0; written.length;) {
        size_t intake = style_intake(style, room, held);
        if (!intake) {
            room *= 2;
            continue;
        }
        size_t length = MIN(held + intake, written.length);
        char *text = malloc(length);
        struct buffer out = {malloc(room), .capacity = room, .fixed = true};
        REQUIRE(text && out.data, "out of memory");
        memcpy(text, written.bytes, length);
        size_t used = lines_format(&out, style, text, length, length == written.length);
        held = length - used;
        REQUIRE(!out.failed && held <= LINE_LIMIT, "%zu bytes are held", held);
        buffer_append(all, out.data, out.length);
        input_take(&written, used);
        room += used ? 0 : room;
        free(text);
        free(out.data);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = input_of(data, size);
    size_t choice = input_number(&input, 1) % COUNT_OF(STYLES), room = input_number(&input, 2) + 1;
    CLEANUP(buffer_free) struct buffer written = {0};
    CLEANUP(buffer_free) struct buffer out = {0};
    /* Short inputs must reach the limit too, so some start with most of a long line. */
    if (input_number(&input, 1) == 'L')
        buffer_repeat(&written, 'x', LINE_LIMIT - input_number(&input, 1));
    buffer_append(&written, input.bytes, input.length);
    input = (struct input){buffer_text(&written), written.length};

    struct style style;
    style_init(&style, &STYLES[choice].label);
    format(&out, &style, input, room);
    struct input result = {buffer_text(&out), out.length};
    if (*STYLES[choice].head) {
        check_wrapped(result, input, STYLES[choice].head, STYLES[choice].tail);
        return 0;
    }
    buffer_repeat(&written, '\n', input.length && input.bytes[input.length - 1] != '\n');
    REQUIRE(input_is(result, written.data, written.length), "raw output differs");
    return 0;
}
