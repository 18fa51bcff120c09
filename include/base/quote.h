/* Text as a configuration file must hold it, which --print and `bonsaictl add` both write. */
#pragma once

#include "base/buffer.h"

/* Whether YAML would not keep the character that starts here as it is. `size` gets its length. */
bool quote_needs_escape(const char *text, unsigned *code, size_t *size);

/* The text must be UTF-8. */
void quote_for_yaml(struct buffer *out, const char *text);

/* Appends text so that the expansion of ${NAME} gives it back unchanged. */
void quote_variables(struct buffer *out, const char *text, size_t length);
