#include "personality.h"

#include <stdio.h>
#include <unistd.h>

#define HELP_COLUMN 27

static void finish(struct invocation *invocation, int descriptor, struct buffer *text, int status)
{
    bool written = dprintf(descriptor, "%s", buffer_text(text)) >= 0;
    invocation->options->mode = MODE_DONE;
    invocation->options->status = status == 0 && !written ? 1 : status;
}

static void describe_flag(struct buffer *out, const struct flag *flag)
{
    size_t start = out->length;
    if (flag->letter)
        buffer_format(out, "  -%c%s", flag->letter, flag->word ? ", " : "");
    else
        buffer_string(out, "      ");
    if (flag->word)
        buffer_format(out, "--%s", flag->word);
    if (flag->value)
        buffer_format(out, " %s", flag->value);
    buffer_repeat(out, ' ', HELP_COLUMN - MIN(out->length - start, HELP_COLUMN - 2));
    buffer_format(out, "%s\n", flag->help);
}

void usage_help(struct invocation *invocation)
{
    const struct personality *personality = invocation->personality;
    char storage[4096];
    struct buffer out = BUFFER_OVER(storage);
    buffer_format(&out, personality->usage, invocation->name);
    buffer_string(&out, "\nOptions:\n");
    for (const struct flag *flag = NULL; (flag = flag_next(personality->tool, flag));)
        if (flag->help)
            describe_flag(&out, flag);
    if (personality->tool != TOOL_BONSAI)
        buffer_format(&out, "\nThis is bonsai " BONSAI_VERSION ", standing in for %s.\n",
                      personality->names[0]);
    finish(invocation, personality->help_descriptor, &out, 0);
}

void usage_print(struct invocation *invocation, int descriptor, const char *line)
{
    char storage[256];
    struct buffer out = BUFFER_OVER(storage);
    buffer_format(&out, "%s\n", line);
    finish(invocation, descriptor, &out, 0);
}

void usage_error(struct invocation *invocation, const char *format, ...)
{
    char cause[512], storage[1280];
    struct buffer out = BUFFER_OVER(storage);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    buffer_format(&out, "%s: %s\nTry '%s %s'.\n", invocation->name, cause, invocation->name,
                  invocation->personality->tool == TOOL_BONSAI ? "--help" : "-h");
    finish(invocation, STDERR_FILENO, &out, invocation->personality->usage_status);
}
