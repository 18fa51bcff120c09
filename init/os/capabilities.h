/* Capabilities by name, and those that bonsai holds. A set has bit n for capability n. */
#pragma once

#include "config/spec.h"

#define CAPABILITY_BIT(number) (UINT64_C(1) << (number))

struct held_capabilities {
    uint64_t permitted, bounding;
};

/* "net_raw" or "CAP_NET_RAW" as a set of one; empty for anything else. */
uint64_t capability_named(const char *name);

/* "CAP_NET_RAW". */
void capability_format(struct buffer *out, int number);

int capabilities_parse(const struct located_strings *names, uint64_t *set, struct error *error);
int capabilities_held(struct held_capabilities *held, struct error *error);
