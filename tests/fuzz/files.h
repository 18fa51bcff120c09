/*
 * A config host whose files are all in the fuzzer's input. The input starts with the top file, and
 * a line "=== PATH" starts each further one.
 */
#pragma once

#include "../../init/config/read/reader.h"
#include "fuzz.h"

extern const struct config_host FILES_HOST;

/* The input must last for as long as the host is used. */
void files_serve(const char *top, struct input input);

/* The same for an input that is one file, whatever its bytes. */
void files_serve_one(const char *path, struct input content);

/* Adds one file, whatever its bytes. */
void files_add(const char *path, struct input content);

/* Requires that the text does not show the value of $SECRET, which no input knows. */
void files_require_discreet(const char *text);

/* Requires that a refusal says where the fault is. */
void files_require_located(const struct error *error);
