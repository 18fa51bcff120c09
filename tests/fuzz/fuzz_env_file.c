/* Env files: what is read can be written and read again, and line ends make no difference. */
#include "base/text.h"
#include "files.h"

static const struct doc *read_text(struct arena *arena, struct input text)
{
    struct error error;
    struct reader reader = {&FILES_HOST, .arena = arena, .error = &error};
    struct doc *map;
    files_serve_one(".env", text);
    if (env_file_read(&reader, ".env", (struct origin){0}, &map) == 0)
        return map;
    files_require_located(&error);
    return NULL;
}

static void require_same(struct arena *arena, const struct doc *map, struct buffer *text)
{
    const struct doc *again = read_text(arena, (struct input){buffer_text(text), text->length});
    REQUIRE(!again == !map && (!map || again->count == map->count), "%s", buffer_text(text));
    for (const struct doc *a = map ? map->first : NULL, *b = map ? again->first : NULL; a;
         a = a->next, b = b->next)
        REQUIRE(text_equal(a->key, b->key) && text_equal(a->text, b->text), "%s", a->key);
    buffer_free(text);
}

static void write_quoted(struct buffer *out, const char *name, const char *value)
{
    buffer_format(out, "%s=\"", name);
    for (; *value; value++) {
        buffer_repeat(out, '\\', strchr("\r\"\\", *value) != NULL);
        buffer_char(out, *value == '\r' ? 'r' : *value);
    }
    buffer_string(out, "\"\n");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct buffer text = {0};
    const struct doc *map = read_text(&arena, input_of(data, size));

    if (size && data[0] != 0xef)
        buffer_string(&text, "\xef\xbb\xbf");
    for (size_t i = 0; i < size; i++) {
        buffer_repeat(&text, '\r', data[i] == '\n' && (!i || data[i - 1] != '\r'));
        buffer_char(&text, (char)data[i]);
    }
    require_same(&arena, map, &text);
    if (!map)
        return 0;

    DOC_EACH(item, map) {
        REQUIRE(*item->key && !strchr(item->key, '=') && doc_find(map, item->key) == item, "%s",
                item->key);
        write_quoted(&text, item->key, item->text);
    }
    require_same(&arena, map, &text);
    return 0;
}
