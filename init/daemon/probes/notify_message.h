/* Reads one sd_notify datagram: lines of NAME=VALUE, of which unknown ones are ignored. Pure. */
#pragma once

#include "base/macros.h"

struct notify_message {
    bool ready;         /* READY=1 */
    bool alive;         /* WATCHDOG=1 */
    bool trigger;       /* WATCHDOG=trigger */
    uint64_t watchdog;  /* WATCHDOG_USEC in nanoseconds, FOREVER for 0; 0 if it is not there */
    const char *status; /* points into the datagram, or is NULL */
    size_t status_length;
};

/* False if it says nothing that we know, or is not text. */
bool notify_message_parse(const char *bytes, size_t length, struct notify_message *message);
