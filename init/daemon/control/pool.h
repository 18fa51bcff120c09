/*
 * The tasks of one `map`: a bounded queue in front of the core. Their output goes straight to the
 * client, through pipes that are made once and used by one task after another.
 */
#pragma once

#include "server.h"

/* A channel, and the task that is on it. */
struct task {
    struct child_spec spec;
    struct pool *pool;
    struct link link; /* in its pool's `queued` or `ended` */
    struct node *node;
    const char **argv; /* with its words after it; NULL while the channel is free */
    uint32_t size;
    uint32_t tries;
    int fds[2];
    bool may_retry;
    char name[16];
    char failure[200];
};

struct pool {
    struct daemon *daemon;
    struct client *client;   /* NULL once it has gone */
    struct node *supervisor; /* NULL once it has gone */
    struct config *config;
    struct link link;
    struct list queued, ended;
    struct error refusal; /* why no more tasks can start, once that is so */
    uint32_t jobs, retries, streams;
    uint32_t running, queued_count;
    uint32_t bytes;
    bool tasks_were_stopped;
    uint32_t channel_count;
    struct task tasks[];
};

/* pool_open.c */
void pool_free(struct pool *pool);

/* pool_config.c: what a pool's tasks run by. Its root is the spec to copy for each. */
int pool_config_make(struct client *client, const struct node *supervisor, struct words words,
                     struct config **config, struct error *error);
