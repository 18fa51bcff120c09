/* Small questions about strings. */
#pragma once

#include "base/macros.h"

bool text_equal(const char *a, const char *b); /* either may be NULL */
bool texts_equal(const char *const *a, size_t a_count, const char *const *b, size_t b_count);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* What follows the last slash. */
const char *text_base_name(const char *path);

/* A whole decimal number within the range, with nothing around it. */
bool text_to_integer(const char *text, int64_t lowest, int64_t highest, int64_t *value);

/* true, yes, on or 1, or their opposites, in any letter case. */
bool text_to_boolean(const char *text, bool *value);

/* The same on every machine and in every release: `bonsaictl route` depends on that. */
uint32_t text_hash(const char *text);

/* Finds what a misspelt word meant. Set `word`, offer each candidate, then read `best`. */
struct nearest {
    const char *word;
    const char *best; /* NULL if nothing came close */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);
