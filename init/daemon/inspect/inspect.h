/* The modes that read a file and start nothing: --check, --print and --what-if. */
#pragma once

#include "compat/options.h"

/* Returns the exit status. */
int inspect(const struct options *options);

/* Looks up users and programs, and draws the tree. */
int inspect_check(struct config *config, struct buffer *out, struct error *error);

/* Plays the tree through the core while one child keeps crashing. */
int inspect_what_if(struct config *config, const char *name, struct buffer *out,
                    struct error *error);
