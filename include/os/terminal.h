/* The controlling terminal, for job control. TTOU is blocked, so none of this can stop us. */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

/* A new descriptor of it, or -1 if we have none. */
int terminal_open(void);

/* Whether this process group is the one in the foreground. */
bool terminal_belongs_to(int terminal, pid_t group);

void terminal_give(int terminal, pid_t group);
