/*
 * $NOTIFY_SOCKET. Each life has its own, so a flood holds up nobody else, and nothing that an
 * earlier life left running can reach it. It is abstract, so it needs no file system.
 */
#pragma once

#include "../tree/worker.h"
#include "notify_message.h"

/* As much as systemd takes. */
enum {
    NOTIFY_MOST_BYTES = 4096
};

/* Returns a non-blocking socket, whose address it has added to the spawn. */
int notify_socket_open(struct spawn *spawn);

/*
 * Takes one datagram into `bytes`. Returns 1 if that is a message from one of the worker's own
 * processes, 0 if it is to be ignored, and a negative errno if there is none.
 */
int notify_socket_receive(const struct daemon *daemon, const struct worker *worker, int fd,
                          char bytes[NOTIFY_MOST_BYTES], struct notify_message *message);
