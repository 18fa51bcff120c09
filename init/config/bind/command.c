/* Commands: a list is run as it is, and a string through a shell only where it needs one. */
#include "binder.h"
#include "shell.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

bool command_keeps_shell(const struct doc *command)
{
    const char *program;
    return command->kind == DOC_SCALAR && shell_judge(command->text, &program) == SHELL_STAYS;
}

/* Line breaks and the blanks around them become one space, and no control character is left. */
static void write_on_one_line(struct buffer *out, const char *text)
{
    while (*text) {
        size_t blanks = strspn(text, SHELL_BLANKS);
        if (!blanks)
            buffer_char(out, iscntrl((unsigned char)*text) ? '?' : *text);
        else if (text[blanks])
            buffer_repeat(out, ' ', memchr(text, '\n', blanks) ? 1 : blanks);
        text += MAX(blanks, 1);
    }
}

static void write_words(struct buffer *out, const struct doc *list)
{
    DOC_EACH(word, list) {
        const char *quote = !*word->text || strpbrk(word->text, SHELL_BLANKS "\"'")
                                ? strchr(word->text, '\'') ? "\"" : "'"
                                : "";
        buffer_string(out, quote);
        write_on_one_line(out, word->text);
        buffer_string(out, quote);
        if (word->next)
            buffer_char(out, ' ');
    }
}

static bool keep_words(struct binder *binder, const struct key *key, const struct doc *list,
                       bool expands, struct command_spec *command)
{
    const char **argv = binder_temporary(binder, list->count + 1, sizeof *argv), **next = argv;
    if (!argv)
        return false;
    DOC_EACH(word, list) {
        if (word->kind != DOC_SCALAR)
            return binder_fail(binder, word->origin,
                               "%s: an argument with \": \", [ or { in it needs quotes", key->name);
        const char *text = expands ? binder_expand(binder, key, word, true) : word->text;
        if (!(*next++ = binder_keep_string(binder, text)))
            return false;
    }
    if (!argv[0] || !*argv[0])
        return binder_fail(binder, list->origin, "%s names no program", key->name);
    return (command->argv = binder_keep(binder, argv, (list->count + 1) * sizeof *argv));
}

static int split_line(struct reader *reader, const char *line, struct origin origin,
                      struct doc **words)
{
    const char *program;
    line += strspn(line, SHELL_BLANKS);
    enum shell_need need = *line ? shell_judge(line, &program) : SHELL_NOT_NEEDED;
    if (need == SHELL_NOT_NEEDED)
        return shell_split(reader, line, origin, words);
    if (need == SHELL_CAN_EXEC)
        line = arena_format(reader->arena, "%.*sexec %s", (int)(program - line), line, program);
    const char *argv[] = {"/bin/sh", "-c", line};
    *words = doc_new(reader->arena, DOC_LIST, origin);
    for (size_t i = 0; i < COUNT_OF(argv); i++)
        if (!doc_add(*words, NULL, doc_scalar(reader->arena, argv[i], origin)))
            return error_no_memory(reader->error);
    return 0;
}

int config_command(struct arena *arena, const char *line, const char *const **argv,
                   bool *shell_stays, struct error *error)
{
    struct reader reader = {.arena = arena, .error = error};
    struct doc *words;
    int result = split_line(&reader, line, (struct origin){0}, &words);
    if (result)
        return result;
    if (!words->count)
        return error_set(error, EINVAL, "the command is empty");
    const char **next = arena_array(arena, words->count + 1, sizeof *next);
    if (!(*argv = next))
        return error_no_memory(error);
    DOC_EACH(word, words)
        *next++ = word->text;
    *shell_stays = command_keeps_shell(&(struct doc){.kind = DOC_SCALAR, .text = line});
    return 0;
}

static bool bind_line(struct binder *binder, const struct key *key, const struct doc *doc,
                      struct command_spec *command)
{
    struct doc *words;
    return binder_spend(binder, doc->origin, 8 * strlen(doc->text)) &&
           binder_check(binder, split_line(binder->reader, doc->text, doc->origin, &words)) &&
           binder_spend(binder, doc->origin, words->count * sizeof *words) &&
           keep_words(binder, key, words, false, command);
}

bool bind_command(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct command_spec *command = field;
    if (doc->kind == DOC_MAP)
        return binder_expected(binder, key, doc, "a string, in quotes if it has \": \", or a list");
    if (doc->kind == DOC_LIST ? !keep_words(binder, key, doc, true, command)
                              : !bind_line(binder, key, doc, command))
        return false;
    const char *line = doc_written(doc);
    buffer_clear(&binder->scratch);
    if (line)
        write_on_one_line(&binder->scratch, line + strspn(line, SHELL_BLANKS));
    else
        write_words(&binder->scratch, doc);
    return (command->written = binder_keep_scratch(binder));
}
