/* The promises that the readers of all three formats keep. */
#pragma once

#include "files.h"

/*
 * Loads the input as the file `path`, whose name gives the format. A refusal must say where and
 * keep secrets. What loads must be a sound tree, and must print as YAML that means the same.
 */
void readers_check(const char *path, struct input input);
