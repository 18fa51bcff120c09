/* What the parts of the control server share. */
#pragma once

#include "../daemon.h"
#include "control.h"
#include "os/peer.h"
#include "proto/messages.h"

/* A guest holds less than bonsai does. With limits of its own, neither rank crowds the other. */
enum rank {
    RANK_GUEST,
    RANK_OPERATOR,
    RANK_COUNT
};

enum client_stage {
    CLIENT_GREETED, /* its request has yet to arrive */
    CLIENT_SERVED,
    CLIENT_ANSWERED, /* it has yet to take the end of its answer */
    CLIENT_GONE,
};

struct crowd {
    struct list clients; /* oldest first */
    uint32_t count;
};

struct control {
    struct watch listener;
    struct timer pause; /* of accepting, while descriptors are short */
    struct timer alarm; /* asks for another turn while there is work */
    char *path;         /* to remove at the end, if it still has this inode */
    ino_t inode;
    /* A client is idle while the next move is its own. The oldest makes way for a newcomer. */
    struct crowd idle[RANK_COUNT], served[RANK_COUNT];
    struct list woken;
    struct list observers, readers; /* the clients that follow notices, and output */
    struct table awaits;
    struct list pools;
    uint32_t pool_descriptors;
    uint32_t task_serial;
};

struct client {
    struct daemon *daemon;
    struct watch socket;
    struct timer timer;
    struct crowd *crowd;
    struct link crowded, woken, following;
    enum client_stage stage;
    enum rank rank;
    struct peer peer;
    int pidfd; /* of an operator, until its request has arrived */
    uint64_t nonce;
    struct buffer in, out;
    size_t sent;     /* of `out` */
    bool is_blocked; /* its socket is full */
    bool timed_out;
    struct request_head request;
    struct node *subject; /* what it follows */
    uint32_t name_width;
    uint64_t missed;
    struct job *job;
    struct pool *pool;
};

typedef void request_handler(struct client *client, struct words words);

/* listen.c */
void listen_open(struct daemon *daemon);
void listen_close(struct daemon *daemon);

/* client.c */

/* Takes over the descriptor. */
void client_admit(struct daemon *daemon, int fd);
/* Closes the oldest idle client. False if there is none. */
bool clients_make_room(struct control *control);
/* For a request that goes on: false, and answered, if too many do already. */
bool client_keep(struct client *client);
/* Has client_step called soon. This is all that an observer may do to a client, besides writing. */
void client_wake(struct client *client);
void client_step(struct client *client);
void client_flush(struct client *client);
/* Sends a long answer as it is made, so that little of it needs to be held. */
void client_pace(struct client *client);
void client_finish(struct client *client, enum exit_status status);
void client_fail(struct client *client, const char *format, ...) PRINTF_LIKE(2, 3);

/* access.c */

/* A number that no other process can guess. */
uint64_t access_secret(const struct daemon *daemon);
/* Sets its rank. False if it may not use this socket at all. */
bool access_examine(struct client *client);
/* The request has come, with this nonce: the rank stands if the examined process sent it. */
void access_confirm(struct client *client, uint64_t nonce);
bool access_allows_tasks(const struct client *client, const struct node *supervisor);

/* requests.c */
void request_serve(struct client *client, const struct frame *frame);
/* NULL, and answered, if there is no such node. */
struct node *request_find(struct client *client, const char *name);
bool request_find_all(struct client *client, struct words names);

/* snapshot.c */
request_handler snapshot_serve;
/* A task runs from the moment that it starts, though the core waits for its exit. */
enum label shown_label(const struct node *node);

/* health.c */
request_handler health_serve;

/* orders.c */
request_handler order_wish, order_signal, order_wait, order_reload, order_add, order_scale,
    order_shutdown;

/* follow.c */
request_handler follow_logs, follow_events;
/* Ends the client's answer at the next notice. */
void follow_any_change(struct client *client);
void follow_observe(struct control *control, const struct notice *notice);
void follow_hear_line(struct control *control, struct worker *worker, enum stream_id stream,
                      const char *line, size_t length);
void follow_step(struct client *client);
void follow_leave(struct client *client);

/* job.c: a request that is done once each of some nodes has got where it was sent */

enum goal {
    GOAL_STARTED, /* ready, with all below it; the first failure is final */
    GOAL_READY,   /* the same, however many tries that takes */
    GOAL_DOWN,    /* the present life is over */
    GOAL_GONE,
};

/* False, and answered, if there is no room. */
bool job_begin(struct client *client);
void job_await(struct client *client, struct node *node, enum goal goal);
/* Whether the node is on its way up, or there. */
bool job_expects_up(const struct node *node);
void job_observe(struct control *control, const struct notice *notice);
void job_step(struct client *client);
void job_free(struct client *client);

/* pool_open.c */
request_handler pool_serve;

/* pool.c */
/* False if the frame is no task, or breaks a limit. */
bool pool_take(struct pool *pool, const struct frame *frame);
/* The client has gone. */
void pool_abandon(struct pool *pool);
void pools_observe(struct control *control, const struct notice *notice);
void pools_step(struct control *control);
