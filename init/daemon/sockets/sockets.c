#include "sockets.h"

#include "../daemon.h"
#include "../tree/setup.h"
#include "base/text.h"
#include "loop/guard.h"
#include "socket_bind.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_LISTEN_FD = 3,
    MOST_NAME_BYTES = 256
};

_Static_assert(MAX_LISTEN + 8 <= SPAWN_MOST_DESCRIPTORS, "a spawn has room for them");

struct held_socket {
    struct link link;
    struct bound_socket bound;
    uint32_t holders;              /* the specs that name it */
    const struct worker *borrower; /* the first; only ever compared */
    bool shared;                   /* a second worker has had it too */
    uint16_t port;                 /* 0 for a path */
    char place[];                  /* the path or the host; empty for every address */
};

struct sockets {
    struct list held;
};

static const char *place_of(const struct address_spec *address)
{
    if (address->path)
        return address->path;
    if (!address->host)
        return "";
    return strcasecmp(address->host, "localhost") == 0 ? "127.0.0.1" : address->host;
}

/* Any place will do if it is NULL. */
static struct held_socket *find(const struct sockets *sockets, const char *place, uint16_t port)
{
    LIST_EACH(at, &sockets->held) {
        struct held_socket *held = CONTAINER_OF(at, struct held_socket, link);
        if (held->port == port && (!place || text_equal(held->place, place)))
            return held;
    }
    return NULL;
}

/* Returns why not, or NULL. */
static const char *bind_host(const struct daemon *daemon, struct held_socket *held)
{
    struct endpoints endpoints;
    if (!endpoints_parse(held->place, held->port, &endpoints)) {
        /* Before the tree runs, a slow resolver holds nothing up. */
        if (daemon_has_tree(daemon))
            return "names are looked up only when bonsai starts, so give an IP address";
        int error = endpoints_look_up(held->place, held->port, &endpoints);
        if (error)
            return gai_strerror(error);
    }
    int result = socket_bind_first(&held->bound, &endpoints);
    return result < 0 ? strerror(-result) : NULL;
}

static int bind_path(struct held_socket *held, const struct worker_spec *spec)
{
    return socket_bind_path(&held->bound, held->place,
                            confinement_identity(spec->setup->confinement));
}

static const char *bind_held(const struct daemon *daemon, struct held_socket *held,
                             const struct worker_spec *spec)
{
    if (held->port && *held->place)
        return bind_host(daemon, held);
    int result = held->port ? socket_bind_port(&held->bound, held->port) : bind_path(held, spec);
    if (result == -EEXIST)
        return "a file that is not a socket is in the way";
    return result < 0 ? strerror(-result) : NULL;
}

static int add(struct daemon *daemon, const struct worker_spec *spec,
               const struct address_spec *address, struct held_socket **added, struct error *error)
{
    size_t size = strlen(place_of(address)) + 1;
    struct held_socket *held = calloc(1, sizeof *held + size);
    if (!held)
        return error_no_memory(error);
    memcpy(held->place, place_of(address), size);
    held->port = address->port;
    held->holders = 1;
    const char *problem = bind_held(daemon, held, spec);
    if (problem) {
        free(held);
        bool ours = address->port && find(daemon->sockets, NULL, address->port);
        return error_at(error, spec->listen_origin, "listen: cannot bind %s: %s%s",
                        address->written, problem,
                        ours ? " (bonsai already holds that port under another address)" : "");
    }
    list_append(&daemon->sockets->held, &held->link);
    *added = held;
    return 0;
}

int sockets_hold(struct daemon *daemon, const struct worker_spec *spec, struct arena *arena,
                 struct error *error)
{
    if (!spec->listen_count)
        return 0;
    if (!daemon->sockets && !(daemon->sockets = calloc(1, sizeof *daemon->sockets)))
        return error_no_memory(error);
    struct held_socket **all = arena_array(arena, spec->listen_count, sizeof *all);
    if (!(spec->setup->sockets = all))
        return error_no_memory(error);
    for (uint32_t i = 0; i < spec->listen_count; i++) {
        const struct address_spec *address = &spec->listen[i];
        int result = 0;
        if ((all[i] = find(daemon->sockets, place_of(address), address->port)))
            all[i]->holders++;
        else if ((result = add(daemon, spec, address, &all[i], error)) < 0)
            return result;
    }
    return 0;
}

static void remove_path(const struct held_socket *held)
{
    if (!held->port && socket_is_at(&held->bound, held->place))
        unlink(held->place);
}

void sockets_let_go(struct daemon *daemon, const struct worker_spec *spec)
{
    struct held_socket **all = spec->setup->sockets;
    for (uint32_t i = 0; all && i < spec->listen_count && all[i]; i++) {
        if (--all[i]->holders)
            continue;
        remove_path(all[i]);
        struct guard guard;
        guard_begin(&guard);
        close(all[i]->bound.fd);
        guard_end(&guard);
        list_remove(&daemon->sockets->held, &all[i]->link);
        free(all[i]);
    }
    spec->setup->sockets = NULL;
}

/* Undoes what an earlier life may have done to it. What cannot be undone is passed on as it is. */
static void restore(struct held_socket *held, const struct worker *worker)
{
    if (!held->port && access(held->place, F_OK) < 0) {
        int old = held->bound.fd;
        /* Under its old number, which a spawn in flight may be about to use. */
        if (bind_path(held, worker_spec(worker)) == 0) {
            struct guard guard;
            guard_begin(&guard);
            dup3(held->bound.fd, old, O_CLOEXEC);
            guard_end(&guard);
            close(held->bound.fd);
            held->bound.fd = old;
        }
    }
    held->shared |= held->borrower && held->borrower != worker;
    held->borrower = worker;
    /* The flag belongs to all who have the socket, and a running replica may depend on it. */
    if (!held->shared)
        fcntl(held->bound.fd, F_SETFL, 0);
    socket_listen(held->bound.fd);
}

/* A colon would end the name. */
static void append_name(struct buffer *names, const struct held_socket *held)
{
    if (held->port)
        buffer_number(names, held->port);
    else
        for (const char *at = text_base_name(held->place); *at; at++)
            buffer_char(names, *at != ':' && *at >= ' ' && *at <= '~' ? *at : '_');
}

int sockets_lend(struct daemon *daemon, struct worker *worker, struct spawn *spawn)
{
    (void)daemon;
    const struct worker_spec *spec = worker_spec(worker);
    if (!spec->listen_count)
        return 0;
    char text[MOST_NAME_BYTES];
    struct buffer names = BUFFER_OVER(text);
    for (uint32_t i = 0; i < spec->listen_count; i++) {
        struct held_socket *held = spec->setup->sockets[i];
        restore(held, worker);
        spawn_lend(spawn, held->bound.fd, FIRST_LISTEN_FD + (int)i);
        buffer_string(&names, i ? ":" : "");
        append_name(&names, held);
    }
    spawn_setenv(spawn, "LISTEN_FDS=%u", spec->listen_count);
    spawn_setenv_own_pid(spawn, "LISTEN_PID");
    /* The protocol does without names, but not with too few. */
    if (!names.failed)
        spawn_setenv(spawn, "LISTEN_FDNAMES=%s", buffer_text(&names));
    return 0;
}

void sockets_close(struct daemon *daemon)
{
    if (!daemon->sockets)
        return;
    LIST_EACH(at, &daemon->sockets->held)
        remove_path(CONTAINER_OF(at, struct held_socket, link));
}
