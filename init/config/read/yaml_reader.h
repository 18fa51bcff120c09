/* YAML, and so JSON, into a document. Aliases and `<<` are resolved, within fixed limits. */
#pragma once

#include "reader.h"

#define YAML_MAX_DEPTH 80 /* two for each of MAX_TREE_DEPTH, and room for a worker's keys */
#define YAML_MAX_VALUES 500000
/* With every alias written out. */
#define YAML_MAX_EXPANDED_VALUES 2000000
#define YAML_MAX_EXPANDED_BYTES ((size_t)64 << 20)

/* The root of an empty file is a null. `file` must outlive the document. */
int yaml_read_text(struct reader *reader, const char *file, const char *text, size_t length,
                   struct doc **root);
int yaml_read_file(struct reader *reader, const char *path, struct origin asked, struct doc **root);

/* Whether YAML takes this for a null when it has no quotes. */
bool yaml_means_null(const char *text);
