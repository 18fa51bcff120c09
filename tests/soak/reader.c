/* Reads bonsai's output with many pauses, and fails on the first line that is not the next one. */
#include "tally.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    PIECE = 1 << 16,
    READS_BETWEEN_PAUSES = 2000,
    LONG_PAUSE = 200000 /* microseconds: over what a TERM may take */
};

static bool is_next(volatile struct tally *tally, const char *line, size_t length)
{
    unsigned source = length > 2 ? (unsigned)(line[1] - '0') : SOURCES;
    const char *bar = memchr(line, '|', length);
    if (source >= SOURCES || !bar)
        return false;
    uint64_t number = tally->lines_read[source]++;
    size_t filling = filling_of(number);
    char letters[16];
    write_number(letters, number);
    const char *text = bar + 2, *filled = text + sizeof letters;
    return filled + filling == line + length && memcmp(text, letters, sizeof letters) == 0 &&
           (!filling ||
            (*filled == (char)('a' + source) && memcmp(filled, filled + 1, filling - 1) == 0));
}

int main(void)
{
    static char text[PIECE + 2 * LONGEST_FILLING];
    volatile struct tally *tally = tally_open();
    size_t held = 0;
    ssize_t count;
    for (unsigned reads = 1; (count = read(STDIN_FILENO, text + held, sizeof text - held)) > 0;
         reads++) {
        const char *line = text, *end = text + held + count;
        for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            if (!is_next(tally, line, (size_t)(newline - line))) {
                printf("a line is lost, mixed or damaged: %.*s\n", (int)(newline - line), line);
                return 1;
            }
        }
        held = (size_t)(end - line);
        memmove(text, line, held);
        if (reads % READS_BETWEEN_PAUSES == 0)
            rest(reads % (10 * READS_BETWEEN_PAUSES) ? LONG_PAUSE / 20 : LONG_PAUSE);
    }
    if (held)
        printf("the output ends in the middle of a line\n");
    return held != 0;
}
