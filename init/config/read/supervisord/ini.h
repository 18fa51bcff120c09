/* supervisord's INI dialect, which is Python's configparser with inline comments. */
#pragma once

#include "../builder.h"

/*
 * Adds a file's text, which is cut up in place and must stay, to `sections`: a map of maps of
 * scalars, both searched with build_find. Repeated sections merge, and the last key wins.
 */
void ini_parse(struct builder *builder, struct doc *sections, const char *file, char *text);
