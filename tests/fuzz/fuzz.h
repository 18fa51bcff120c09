/* What every fuzz target uses. Each fuzz_NAME.c checks one parser against what it promises. */
#pragma once

#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A broken promise is a crash, so that libFuzzer keeps the input. */
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #condition);                \
            fprintf(stderr, __VA_ARGS__);                                                          \
            fputc('\n', stderr);                                                                   \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* The part of the input that is still unread. */
struct input {
    const char *bytes;
    size_t length;
};

static inline struct input input_of(const uint8_t *data, size_t size)
{
    return (struct input){(const char *)data, size};
}

/* Fewer than `most` bytes at the end. */
static inline struct input input_take(struct input *input, size_t most)
{
    struct input taken = {input->bytes, MIN(most, input->length)};
    *input = (struct input){input->bytes + taken.length, input->length - taken.length};
    return taken;
}

/* Little-endian, with zeros for the bytes that the input lacks. */
static inline uint64_t input_number(struct input *input, size_t size)
{
    struct input taken = input_take(input, size);
    uint64_t number = 0;
    while (taken.length)
        number = number << 8 | (uint8_t)taken.bytes[--taken.length];
    return number;
}

/* A C string with no byte to spare, so that ASan sees a read past its end. The caller frees it. */
static inline char *input_string(struct input input)
{
    char *string = strndup(input.bytes, input.length);
    REQUIRE(string, "out of memory");
    return string;
}

static inline bool input_is(struct input input, const char *bytes, size_t length)
{
    return input.length == length && (!length || !memcmp(input.bytes, bytes, length));
}
