/* The process at the other end of a Unix socket, and how its privileges compare with ours. */
#pragma once

#include "os/users.h"

/* As of when it connected or listened. */
struct peer {
    pid_t pid; /* 0 if it is outside our PID namespace */
    uid_t uid;
    gid_t gid;
};

int peer_of(int socket, struct peer *peer);

/* Its user, group and supplementary groups. */
int peer_identity(int socket, const struct peer *peer, struct arena *arena,
                  struct identity *identity);

enum peer_standing {
    PEER_LESSER,
    PEER_EQUAL,  /* all our capabilities, in our user namespace, and no more seccomp filters */
    PEER_UNSURE, /* it has the capabilities, but without /proc the rest cannot be seen */
};

enum peer_standing peer_standing(pid_t pid);

/* 1 or 0, or a negative errno if /proc does not tell. */
int peer_descends_from(pid_t pid, pid_t ancestor);

/* Whether it is PID 1 of its own namespace. */
bool peer_is_init(pid_t pid);
