/*
 * Who may do what. The kernel records a caller's user when it connects, but its capabilities and
 * filters have to be looked up by pid, and by then the pid may be another process's, or the caller
 * may have run a privileged program. So the process is examined first, and must then itself repeat
 * a nonce, while its pidfd shows that it is still the same one.
 */
#include "server.h"

#include "../tree/setup.h"

#include <errno.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t access_secret(const struct daemon *daemon)
{
    /* Early in a machine's boot there is only the clock. */
    uint64_t secret = daemon->loop.now;
    (void)!getrandom(&secret, sizeof secret, GRND_NONBLOCK);
    return secret;
}

static bool confines_user(const struct child_spec *spec, uid_t uid)
{
    const struct confinement_spec *asked = &spec->worker->confinement;
    const struct identity *identity = confinement_identity(spec->worker->setup->confinement);
    return (identity ? identity->uid : geteuid()) == uid &&
           (asked->seccomp.kind != SECCOMP_NONE || asked->no_new_privileges ||
            asked->capabilities_kind == CAPABILITIES_EXACTLY);
}

static bool may_be_confined_worker(const struct client *client)
{
    NODE_EACH_BELOW(node, client->daemon->core.root)
        if (!node->group && confines_user(node->life_spec, client->peer.uid))
            return true;
    return false;
}

static bool holds_enough(struct client *client)
{
    client->pidfd = (int)syscall(SYS_pidfd_open, client->peer.pid, 0);
    if (client->pidfd < 0 && errno == ESRCH)
        return false;
    enum peer_standing standing = peer_standing(client->peer.pid);
    return standing == PEER_EQUAL || (standing == PEER_UNSURE && !may_be_confined_worker(client));
}

bool access_examine(struct client *client)
{
    if (peer_of(client->socket.fd, &client->peer) < 0)
        return false;
    const struct peer *peer = &client->peer;
    /* An abstract name is open to the whole pod. A path is open to those who were given it. */
    if (!peer->pid && !client->daemon->control->path)
        return false;
    if ((peer->uid == 0 || peer->uid == geteuid()) && (!peer->pid || holds_enough(client)))
        client->rank = RANK_OPERATOR;
    client->nonce = access_secret(client->daemon);
    return true;
}

void access_confirm(struct client *client, uint64_t nonce)
{
    struct pollfd ended = {.fd = client->pidfd, .events = POLLIN};
    if (nonce != client->nonce || (client->pidfd >= 0 && poll(&ended, 1, 0) != 0))
        client->rank = RANK_GUEST;
    if (client->pidfd >= 0)
        close(client->pidfd);
    client->pidfd = -1;
}

bool access_allows_tasks(const struct client *client, const struct node *supervisor)
{
    const struct located_strings *allow = &supervisor->spec->supervisor->allow;
    CLEANUP(arena_free) struct arena arena = {0};
    for (uint32_t i = 0; i < allow->count; i++) {
        struct identity user;
        struct error error;
        if (user_find(allow->items[i], allow->origin, &arena, &user, &error) == 0 &&
            user.uid == client->peer.uid)
            return true;
    }
    return false;
}
