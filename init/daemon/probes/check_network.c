/* Connects to each address of a host until one answers, and for http then asks for the URL. */
#include "../daemon.h"
#include "check.h"
#include "excerpt.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

/* So that quick probes of a name do not each cost a process. */
#define LOOKUP_LIFETIME SECOND
/* Once the status is known: servers log an error if their client leaves in mid-reply. */
#define BODY_PATIENCE (100 * MILLISECOND)

enum {
    MESSAGE_SIZE = 16 * 1024
};

struct lookup_answer {
    int error; /* for gai_strerror */
    struct endpoints endpoints;
};

/* Closing will then send a reset, which leaves neither side in TIME_WAIT. */
static void close_abruptly(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
}

static void judge_reply(struct daemon *daemon, struct check *check, int error)
{
    struct http_reply *reply = &check->connection.reply;
    http_reply_end(reply);
    if (reply->stage == HTTP_PASSED) {
        check_pass(daemon, check);
    } else if (http_reply_is_decided(reply)) {
        char text[sizeof reply->line + 32];
        struct buffer outcome = BUFFER_OVER(text);
        if (reply->stage == HTTP_MALFORMED)
            buffer_string(&outcome, "the reply is not HTTP: ");
        excerpt_append(&outcome, reply->line, reply->length, sizeof reply->line);
        check_fail(daemon, check, buffer_text(&outcome));
    } else if (error) {
        check_fail_with_error(daemon, check, NULL, error);
    } else {
        check_fail(daemon, check, "the connection ended without a status line");
    }
}

static void read_reply(struct daemon *daemon, struct check *check)
{
    struct http_reply *reply = &check->connection.reply;
    char piece[MESSAGE_SIZE];
    ssize_t length = recv(check->watch.fd, piece, sizeof piece, 0);
    int error = length < 0 ? errno : 0;
    if (error == EAGAIN)
        return;
    bool was_decided = http_reply_is_decided(reply);
    if (length > 0)
        http_reply_feed(reply, piece, (size_t)length);
    if (length <= 0 || reply->received == HTTP_MOST_READ) {
        close_abruptly(check->watch.fd);
        judge_reply(daemon, check, error);
    } else if (http_reply_is_decided(reply) && !was_decided) {
        timer_set(&daemon->loop, &check->timer, daemon->loop.now + BODY_PATIENCE);
    }
}

static int send_request(struct daemon *daemon, struct check *check)
{
    char text[MESSAGE_SIZE];
    struct buffer request = BUFFER_OVER(text);
    http_write_request(&request, check->probe);
    if (request.failed)
        return -EMSGSIZE;
    check->was_costly = true;
    check->connection.stage = CONNECTION_AWAITING_REPLY;
    check->connection.reply = (struct http_reply){0};
    ssize_t sent = send(check->watch.fd, request.data, request.length, MSG_NOSIGNAL);
    if (sent < (ssize_t)request.length)
        return sent < 0 ? -errno : -ENOBUFS;
    timer_set(&daemon->loop, &check->timer, check->deadline);
    return watch_start(&daemon->loop, &check->watch, WATCH_READ);
}

static void use_connection(struct daemon *daemon, struct check *check)
{
    if (check->probe->kind == PROBE_TCP) {
        check_pass(daemon, check);
        return;
    }
    int result = send_request(daemon, check);
    if (result < 0)
        check_fail_with_error(daemon, check, "send the request", -result);
}

/* With nobody listening on a local port, a socket that is given that very port meets itself. */
static bool has_met_itself(int fd)
{
    union endpoint ours, theirs;
    socklen_t our_size = sizeof ours, their_size = sizeof theirs;
    return getsockname(fd, &ours.any, &our_size) == 0 &&
           getpeername(fd, &theirs.any, &their_size) == 0 && !memcmp(&ours, &theirs, our_size);
}

/* Starts to connect, or says how that has gone: 0, -EINPROGRESS or why it failed. */
static int connect_current(const struct check *check)
{
    const union endpoint *endpoint = &check->connection.endpoints.items[check->connection.current];
    int fd = check->watch.fd;
    if (connect(fd, &endpoint->any, endpoint_size(endpoint)) < 0 && errno != EISCONN) {
        /* For IPv4 that means no free port; for IPv6, more likely, that it is switched off. */
        if (errno == EADDRNOTAVAIL && endpoint->any.sa_family == AF_INET)
            return -ENOBUFS;
        return errno == EALREADY ? -EINPROGRESS : -errno;
    }
    if (!has_met_itself(fd))
        return 0;
    close_abruptly(fd);
    return -ECONNREFUSED;
}

static int open_current(struct daemon *daemon, struct check *check)
{
    const struct connection *connection = &check->connection;
    int family = connection->endpoints.items[connection->current].any.sa_family;
    if ((check->watch.fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) < 0)
        return -errno;
    /* For what recurs: the server reads a clean end, and once it acknowledges that, we reset. */
    if (check->probe == &worker_spec(check->worker)->health)
        setsockopt(check->watch.fd, IPPROTO_TCP, TCP_LINGER2, &(int){-1}, sizeof(int));
    int result = connect_current(check);
    /* On loopback it is over by now. */
    if (result == -EINPROGRESS)
        result = connect_current(check);
    if (result != -EINPROGRESS)
        return result;
    /* An address of a name that never answers must leave time for the others. */
    unsigned left = connection->fresh_until ? connection->endpoints.count - connection->current : 1;
    uint64_t now = MIN(daemon->loop.now, check->deadline);
    timer_set(&daemon->loop, &check->timer, now + (check->deadline - now) / left);
    result = watch_start(&daemon->loop, &check->watch, WATCH_WRITE);
    return result < 0 ? result : -EINPROGRESS;
}

/* Goes on from how the current address has fared. */
static void proceed(struct daemon *daemon, struct check *check, int result)
{
    struct connection *connection = &check->connection;
    for (; result < 0 && result != -EINPROGRESS; result = open_current(daemon, check)) {
        watch_close(&daemon->loop, &check->watch);
        if (!connection->first_error || error_is_shortage(-result))
            connection->first_error = -result;
        if (++connection->current == connection->endpoints.count) {
            check_fail_with_error(daemon, check, NULL, connection->first_error);
            return;
        }
    }
    if (result == 0)
        use_connection(daemon, check);
}

static void on_socket(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    struct check *check = CONTAINER_OF(watch, struct check, watch);
    if (check->connection.stage == CONNECTION_OPENING)
        proceed(daemon_of_loop(loop), check, connect_current(check));
    else
        read_reply(daemon_of_loop(loop), check);
}

static void open_first(struct daemon *daemon, struct check *check)
{
    check->connection.stage = CONNECTION_OPENING;
    check->connection.current = 0;
    check->connection.first_error = 0;
    check->watch.ready = on_socket;
    proceed(daemon, check, open_current(daemon, check));
}

static void on_lookup_ended(struct daemon *daemon, struct process *process,
                            const struct reaped *reaped)
{
    (void)reaped;
    struct check *check = CONTAINER_OF(process, struct check, process);
    struct lookup_answer answer;
    bool answered = read(check->watch.fd, &answer, sizeof answer) == sizeof answer;
    watch_close(&daemon->loop, &check->watch);
    if (!answered || answer.error == EAI_MEMORY) {
        check_fail_with_error(daemon, check, "look the name up", ENOMEM);
    } else if (answer.error) {
        char text[96];
        struct buffer outcome = BUFFER_OVER(text);
        buffer_format(&outcome, "cannot look the name up: %s", gai_strerror(answer.error));
        check->was_costly = true;
        check_fail(daemon, check, buffer_text(&outcome));
    } else {
        check->connection.endpoints = answer.endpoints;
        check->connection.fresh_until = daemon->loop.now + LOOKUP_LIFETIME;
        open_first(daemon, check);
    }
}

static const struct process_kind LOOKUP = {.ended = on_lookup_ended};

static _Noreturn void answer_in_child(const struct address_spec *address, int fd)
{
    struct lookup_answer found = {0};
    found.error = endpoints_look_up(address->host, address->port, &found.endpoints);
    _exit(write(fd, &found, sizeof found) < 0);
}

/* The resolver blocks, so a child does it. */
static int look_up(struct daemon *daemon, struct check *check)
{
    check->connection.stage = CONNECTION_LOOKING_UP;
    int fd = check_open_pipe(&check->watch, check->worker);
    if (fd < 0)
        return fd;
    pid_t pid = process_fork(daemon, &check->process, &LOOKUP, fd);
    if (pid == 0)
        answer_in_child(&check->probe->address, fd);
    close(fd);
    return MIN(pid, 0);
}

static void begin(struct daemon *daemon, struct check *check)
{
    const struct address_spec *address = &check->probe->address;
    if (daemon->loop.now < check->connection.fresh_until ||
        endpoints_parse(address->host, address->port, &check->connection.endpoints)) {
        open_first(daemon, check);
        return;
    }
    int result = look_up(daemon, check);
    if (result < 0)
        check_fail_with_error(daemon, check, "look the name up", -result);
}

static bool expire(struct daemon *daemon, struct check *check)
{
    const struct connection *connection = &check->connection;
    if (connection->stage == CONNECTION_OPENING && daemon->loop.now < check->deadline)
        proceed(daemon, check, -ETIMEDOUT);
    else if (connection->stage == CONNECTION_AWAITING_REPLY &&
             http_reply_is_decided(&connection->reply))
        judge_reply(daemon, check, 0);
    else
        return false;
    return true;
}

static const char *silence(const struct check *check)
{
    static const char *const WORDS[] = {
        [CONNECTION_LOOKING_UP] = "the name was not resolved",
        [CONNECTION_OPENING] = "no connection",
        [CONNECTION_AWAITING_REPLY] = "no reply",
    };
    return WORDS[check->connection.stage];
}

const struct check_kind CHECK_NETWORK = {begin, expire, silence};
