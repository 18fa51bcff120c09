/* Enough of the shell's grammar to tell whether a command line needs one, and whether it stays. */
#pragma once

#include "../read/reader.h"

#define SHELL_BLANKS " \t\n"

enum shell_need {
    SHELL_NOT_NEEDED, /* words and quotes alone */
    SHELL_CAN_EXEC,   /* one simple command: `exec` goes in front of the program */
    SHELL_HAS_EXEC,   /* the same, and it is there already */
    SHELL_STAYS,
};

/* `program` gets where the program's word starts, after any assignments. */
enum shell_need shell_judge(const char *line, const char **program);

/*
 * Splits at blanks into a list of scalars, removing quotes and backslashes as a shell does. No
 * other character is special. Fails on an unclosed quote.
 */
int shell_split(struct reader *reader, const char *text, struct origin origin, struct doc **list);
