/* Admits a pool, and gives it and its client the two ends of its channels. */
#include "pool.h"

#include "../tree/changes.h"
#include "../tree/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

void pool_free(struct pool *pool)
{
    struct control *control = pool->daemon->control;
    for (struct task *task = pool->tasks; task < pool->tasks + pool->channel_count; task++) {
        free(task->argv);
        for (uint32_t i = 0; i < pool->streams; i++)
            if (task->fds[i] >= 0)
                close(task->fds[i]);
    }
    control->pool_descriptors -= pool->channel_count * (pool->streams + 1);
    list_remove(&control->pools, &pool->link);
    core_let_go(&pool->daemon->core);
    setup_drop(pool->daemon, pool->config);
    free(pool);
}

/* Returns the end to read from. */
static int open_pipe(const struct pool *pool, int *write_end)
{
    const struct identity *user = confinement_identity(pool->config->workers->setup->confinement);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    /* So that a task can open /dev/stdout. */
    if (user)
        (void)!fchown(ends[1], user->uid, user->gid);
    *write_end = ends[1];
    return ends[0];
}

static int send_descriptors(const struct pool *pool, const int *fds, size_t count)
{
    char bytes[32];
    struct buffer frame = BUFFER_OVER(bytes);
    struct channels_head head = {pool->channel_count};
    frame_put(&frame, FRAME_CHANNELS, &head, sizeof head);
    _Alignas(struct cmsghdr) char extra[CMSG_SPACE(2 * POOL_CHANNEL_BATCH * sizeof *fds)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){frame.data, frame.length},
                             .msg_iovlen = 1,
                             .msg_control = extra,
                             .msg_controllen = CMSG_SPACE(count * sizeof *fds)};
    struct cmsghdr *header = (struct cmsghdr *)extra;
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(count * sizeof *fds);
    memcpy(CMSG_DATA(header), fds, count * sizeof *fds);
    return sendmsg(pool->client->socket.fd, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static int open_channels(struct pool *pool, uint32_t first, uint32_t count)
{
    int read_ends[2 * POOL_CHANNEL_BATCH], result = 0;
    uint32_t made = 0;
    while (made < count * pool->streams && result >= 0) {
        struct task *task = &pool->tasks[first + made / pool->streams];
        if ((result = open_pipe(pool, &task->fds[made % pool->streams])) >= 0)
            read_ends[made++] = result;
    }
    if (result >= 0)
        result = send_descriptors(pool, read_ends, made);
    while (made)
        close(read_ends[--made]);
    return result;
}

/* Pools together may have half of our descriptors, and those of guests half of that. */
static uint32_t channels_allowed(const struct client *client, uint32_t streams)
{
    size_t share = client->daemon->loop.capacity / (client->rank == RANK_GUEST ? 4 : 2);
    size_t left = share - MIN(share, client->daemon->control->pool_descriptors);
    return MIN(client->request.number + POOL_AHEAD, left / (streams + 1));
}

static struct pool *pool_make(struct client *client, struct node *supervisor, struct config *config)
{
    struct control *control = client->daemon->control;
    uint32_t streams = client->request.flags & REQUEST_ONE_STREAM ? 1 : 2;
    uint32_t count = channels_allowed(client, streams);
    struct pool *pool = count ? calloc(1, sizeof *pool + count * sizeof *pool->tasks) : NULL;
    if (!pool)
        return NULL;
    *pool = (struct pool){.daemon = client->daemon,
                          .client = client,
                          .supervisor = supervisor,
                          .config = config,
                          .jobs = client->request.number,
                          .retries = client->request.retries,
                          .streams = streams,
                          .channel_count = count};
    for (uint32_t i = 0; i < count; i++)
        pool->tasks[i] = (struct task){.spec = *config->root, .pool = pool, .fds = {-1, -1}};
    control->pool_descriptors += count * (streams + 1);
    list_append(&control->pools, &pool->link);
    core_hold(&client->daemon->core);
    return pool;
}

static bool may_run_under(struct client *client, const struct node *supervisor)
{
    const char *name = supervisor->spec->name;
    struct error error;
    if (!supervisor->group) {
        client_fail(client, "%s is not a supervisor", name);
    } else if (client->rank == RANK_GUEST && !access_allows_tasks(client, supervisor)) {
        client_fail(client, "permission denied: the user %u is not in the `allow` of %s",
                    client->peer.uid, name);
    } else if (!node_is_supervising(supervisor)) {
        bool ending = core_is_ending(&client->daemon->core);
        changes_explain_refusal(&error, ending ? -ESHUTDOWN : -ENOTCONN, supervisor);
        client_fail(client, "%s", error.text);
    }
    return client->stage == CLIENT_SERVED;
}

void pool_serve(struct client *client, struct words words)
{
    struct node *supervisor = request_find(client, words_next(&words));
    struct config *config;
    struct error error;
    if (!supervisor || !may_run_under(client, supervisor) || !client_keep(client))
        return;
    if (pool_config_make(client, supervisor, words, &config, &error) < 0) {
        client_fail(client, "%s", error.text);
        return;
    }
    struct pool *pool = client->pool = pool_make(client, supervisor, config);
    if (!pool) {
        setup_drop(client->daemon, config);
        client_fail(client, "bonsai has too few descriptors or too little memory for another pool");
        return;
    }
    int result = 0;
    for (uint32_t i = 0; i < pool->channel_count && result == 0; i += POOL_CHANNEL_BATCH)
        result = open_channels(pool, i, MIN(POOL_CHANNEL_BATCH, pool->channel_count - i));
    if (result < 0)
        client_fail(client, "cannot make the tasks' pipes: %s", strerror(-result));
}
