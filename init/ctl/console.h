/* bonsaictl's own stdout and stderr. */
#pragma once

#include "base/buffer.h"

/* Writes all of it. Output that cannot be written ends the program, with a message. */
void console_write(int fd, const char *bytes, size_t length);

/* Writes the buffer to stdout and empties it. `spill` does so only once there is plenty. */
void console_flush(struct buffer *out);
void console_spill(struct buffer *out);

void console_print(const char *format, ...) PRINTF_LIKE(1, 2);

/* "bonsaictl: ..." on stderr. Returns `status`. */
int console_complain(int status, const char *format, ...) PRINTF_LIKE(2, 3);

/* The terminal's width, or 0 if the descriptor is no terminal. */
unsigned console_columns(int fd);
bool console_has_colour(void);

/* Text from elsewhere, with each control character as a space, so it cannot steer a terminal. */
void console_tame(struct buffer *out, const char *text, size_t length);

/* CLOCK_MONOTONIC. */
uint64_t console_now(void);
void console_sleep(uint64_t duration);
