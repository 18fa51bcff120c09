/* A document as YAML, for --print. */
#pragma once

#include "base/buffer.h"
#include "document.h"

/* The document as short, readable YAML, without its `x-` keys. Fails on text that is not UTF-8. */
int yaml_write(struct buffer *out, const struct doc *root, struct error *error);

/* One line. What YAML would not take there becomes a question mark. */
void yaml_write_comment(struct buffer *out, const char *text);
