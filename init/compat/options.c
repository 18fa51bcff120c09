/* Not getopt: musl's never permutes and glibc's does, while here the personality decides. */
#include "personality.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct scan {
    struct invocation *invocation;
    char **next;    /* the word to read */
    char **command; /* where the next word of the command goes: never past `next` */
    char **first_of_command;
};

static bool done(const struct scan *scan)
{
    return scan->invocation->options->mode == MODE_DONE;
}

static const struct flag *find_letter(enum tool tool, char letter)
{
    const struct flag *flag = NULL;
    do
        flag = flag_next(tool, flag);
    while (flag && flag->letter != letter);
    return flag;
}

static const struct flag *find_word(const struct personality *personality, const char *word,
                                    size_t length)
{
    const struct flag *abbreviated = NULL;
    size_t candidates = 0;
    for (const struct flag *flag = NULL; (flag = flag_next(personality->tool, flag));) {
        if (!flag->word || strncmp(flag->word, word, length) != 0)
            continue;
        if (!flag->word[length])
            return flag;
        abbreviated = flag;
        candidates++;
    }
    return personality->abbreviates && candidates == 1 ? abbreviated : NULL;
}

static void refuse_unknown(const struct scan *scan, const char *argument)
{
    struct invocation *invocation = scan->invocation;
    if (invocation->in_machine)
        return;
    char storage[64];
    struct buffer word = BUFFER_OVER(storage);
    const char *name = argument + strspn(argument, "-");
    buffer_append(&word, name, strcspn(name, "="));
    struct nearest nearest = {.word = buffer_text(&word)};
    for (const struct flag *flag = NULL; (flag = flag_next(invocation->personality->tool, flag));)
        if (flag->word)
            nearest_offer(&nearest, flag->word);

    if (scan->command != scan->first_of_command)
        usage_error(invocation, "unknown option '%s'; if it is meant for %s, put -- before that",
                    argument, *scan->first_of_command);
    else if (nearest.best)
        usage_error(invocation, "unknown option '%s'; did you mean --%s?", argument, nearest.best);
    else
        usage_error(invocation, "unknown option '%s'", argument);
}

/* `value` is what was attached to the flag, if anything. */
static void apply(struct scan *scan, const struct flag *flag, const char *value)
{
    struct invocation *invocation = scan->invocation;
    if (flag->value && !value && *scan->next)
        value = *scan->next++;
    const char *wanted = NULL;
    if (flag->value && !value)
        wanted = flag->value;
    else if (!flag->value && value)
        wanted = "no value";
    else if (flag->apply)
        wanted = flag->apply(invocation, value);
    if (!wanted)
        return;

    const char letter[] = {flag->letter, '\0'};
    const char *dashes = flag->word ? "--" : "-", *name = flag->word ? flag->word : letter;
    if (value)
        usage_error(invocation, "%s%s takes %s, not '%s'", dashes, name, wanted, value);
    else
        usage_error(invocation, "%s%s needs a value: %s", dashes, name, wanted);
}

static void read_long_flag(struct scan *scan, const char *argument)
{
    const char *word = argument + 2, *end = strchrnul(word, '=');
    const struct flag *flag = find_word(scan->invocation->personality, word, (size_t)(end - word));
    if (flag)
        apply(scan, flag, *end ? end + 1 : NULL);
    else
        refuse_unknown(scan, argument);
}

static void read_letters(struct scan *scan, const char *argument)
{
    const struct personality *personality = scan->invocation->personality;
    /* -check is a slip for --check, not -c -h and so on. */
    bool is_word = personality->tool == TOOL_BONSAI &&
                   find_word(personality, argument + 1, strlen(argument + 1));
    for (const char *at = argument + 1; *at && !done(scan); at++) {
        const struct flag *flag = find_letter(personality->tool, *at);
        if (!flag || is_word) {
            refuse_unknown(scan, argument);
            return;
        }
        apply(scan, flag, flag->value && at[1] ? at + 1 : NULL);
        if (flag->value)
            return;
    }
}

/* Applies the flags, and gathers the other words where they began. Returns those, or NULL. */
static char **read_words(struct invocation *invocation, char **words)
{
    struct scan scan = {invocation, words, words, words};
    while (*scan.next && !done(&scan)) {
        char *word = *scan.next++;
        if (strcmp(word, "--") == 0)
            break;
        if (word[0] == '-' && word[1] == '-') {
            read_long_flag(&scan, word);
        } else if (word[0] == '-' && word[1]) {
            read_letters(&scan, word);
        } else if (!invocation->in_machine) {
            *scan.command++ = word;
            if (!invocation->personality->permutes || getenv("POSIXLY_CORRECT"))
                break;
        }
    }
    if (scan.command == words)
        return *scan.next ? scan.next : NULL;
    if (scan.command != scan.next)
        while ((*scan.command++ = *scan.next))
            scan.next++;
    return words;
}

void options_parse(struct options *options, int argc, char **argv, bool in_machine)
{
    const char *name = argc > 0 ? text_base_name(argv[0]) : "";
    const struct personality *personality = personality_find(name);
    struct invocation invocation = {
        .options = options,
        .personality = personality,
        .name = personality->tool == TOOL_BONSAI ? personality->names[0] : name,
        .in_machine = in_machine && personality->tool == TOOL_BONSAI,
        .has_one_argument = argc == 2,
    };
    *options = (struct options){
        .mode = MODE_WRAP,
        .usage_status = personality->usage_status,
        .source.supervisord.expects_daemon = personality->tool == TOOL_SUPERVISORD,
        .subreaper = personality->subreaper,
        .wrap = personality->wrap,
    };
    for (int number = 1; number <= SIGNAL_MAX; number++)
        if (!(personality->dropped_signals & SIGNAL_BIT(number)))
            options->wrap.rewrite[number] = (uint8_t)number;

    options->command = (const char *const *)read_words(&invocation, argv + (argc > 0));
    if (options->mode != MODE_DONE)
        personality->finish(&invocation);
}
