/* Ports, HOST:PORT, socket paths and http:// URLs. */
#include "base/text.h"
#include "binder.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/un.h>

#define MAX_HOST_LENGTH 253
#define MAX_URL_LENGTH 4096
#define HTTP_PORT 80

static bool is_host(const char *host, bool bracketed)
{
    struct in6_addr address;
    if (bracketed)
        return inet_pton(AF_INET6, host, &address) == 1;
    for (const char *at = host; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._-", *at))
            return false;
    return true;
}

/* HOST[:PORT] or [V6][:PORT]. An empty host, or a star, stays NULL; a missing port is left alone.
 */
static bool parse_authority(struct binder *binder, const char *text, struct address_spec *address)
{
    bool bracketed = *text == '[';
    size_t length = strcspn(text + bracketed, bracketed ? "]" : ":");
    const char *rest = text + bracketed + length;
    if (length > MAX_HOST_LENGTH || (bracketed && (!length || *rest++ != ']')))
        return false;
    int64_t port = address->port;
    if (*rest && (*rest != ':' || !isdigit((unsigned char)rest[1]) ||
                  !text_to_integer(rest + 1, 1, UINT16_MAX, &port)))
        return false;
    address->port = (uint16_t)port;
    if (length && !text_starts_with(text, "*:")) {
        address->host = binder_keep_text(binder, text + bracketed, length);
        if (!address->host || !is_host(address->host, bracketed))
            return false;
    }
    return port;
}

static bool parse_address(struct binder *binder, const char *text, struct address_spec *address)
{
    int64_t port;
    if (!text_to_integer(text, 1, UINT16_MAX, &port))
        return parse_authority(binder, text, address);
    address->port = (uint16_t)port;
    return true;
}

bool bind_address(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct address_spec *address = field;
    const char *text = binder_text(binder, key, doc);
    if (!text || !(address->written = binder_keep_string(binder, doc_written(doc))))
        return false;
    if (key->type == TYPE_LISTEN && strchr(text, '/') && !strstr(text, "://")) {
        const size_t room = sizeof((struct sockaddr_un){0}).sun_path;
        text += text_starts_with(text, "unix:") ? 5 : 0;
        if (strlen(text) >= room)
            return binder_expected(binder, key, doc, "a socket path of under %zu bytes", room);
        return (address->path = binder_keep_string(binder, text));
    }
    return parse_address(binder, text, address) ||
           (!binder->status &&
            binder_expected(binder, key, doc, "a port from 1 to 65535, HOST:PORT%s",
                            key->type == TYPE_LISTEN ? ", [IPV6]:PORT or a path with a slash"
                                                     : " or [IPV6]:PORT"));
}

bool bind_listen(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct worker_spec *worker = field;
    const void *items = NULL;
    if (doc->count > MAX_LISTEN)
        return binder_fail(binder, doc->origin, "listen takes at most %d sockets", MAX_LISTEN);
    if (!bind_list(binder, key, doc, bind_address, sizeof *worker->listen, &items,
                   &worker->listen_count))
        return false;
    const struct address_spec *all = worker->listen = items;
    for (uint32_t i = 0; i < worker->listen_count; i++)
        for (uint32_t j = 0; j < i; j++)
            if (all[i].port == all[j].port && all[i].host == all[j].host &&
                all[i].path == all[j].path)
                return binder_fail(binder, doc->origin, "listen: %s is repeated", all[i].written);
    return true;
}

struct tcp_probe {
    const struct tcp_probe *next;
    struct address_spec address;
    const struct doc *doc;
};

bool bind_note_probe(struct binder *binder, const struct probe_spec *probe, const struct doc *doc)
{
    if (probe->kind != PROBE_TCP)
        return true;
    const struct tcp_probe noted = {binder->tcp_probes, probe->address, doc};
    binder->tcp_probes =
        binder_need(binder, arena_copy(binder->reader->arena, &noted, sizeof noted));
    return binder->tcp_probes;
}

#define EVERY_HOST "*"
#define LOOPBACK "localhost"

/* One spelling for the hosts that come to the same. `any` is what no host at all stands for. */
static const char *plain_host(const char *host, const char *any)
{
    if (!host || text_equal(host, "0.0.0.0") || text_equal(host, "::"))
        return any;
    return strcasecmp(host, LOOPBACK) ? host : LOOPBACK;
}

/* Who holds this, as written, or NULL. It becomes `holder` unless that is NULL. */
static const char *hold(struct binder *binder, struct lookup *held, const char *host, uint16_t port,
                        const char *holder)
{
    struct arena *arena = binder->reader->arena;
    const char *key = arena_format(arena, "%s %u", host, port);
    struct lookup_entry *entry =
        binder_need(binder, key ? lookup_enter(held, arena, key, strlen(key)) : NULL);
    return entry ? entry->value = holder ?: entry->value : NULL;
}

/* The `listen` that a connection would reach, as written, or NULL. */
static const char *reached(struct binder *binder, struct lookup *held, const char *host,
                           uint16_t port)
{
    bool by_name = text_equal(host, LOOPBACK);
    bool is_loopback = by_name || text_equal(host, "127.0.0.1") || text_equal(host, "::1");
    const char *hosts[] = {
        host,
        is_loopback ? LOOPBACK : host,
        by_name ? "127.0.0.1" : host,
        by_name ? "::1" : host,
        is_loopback || text_starts_with(host, "127.") ? EVERY_HOST : host,
    };
    const char *holder = NULL;
    for (size_t i = 0; i < COUNT_OF(hosts) && !holder; i++)
        holder = hold(binder, held, hosts[i], port, NULL);
    return holder;
}

bool bind_check_probes(struct binder *binder)
{
    CLEANUP(lookup_free) struct lookup held = {0};
    for (const struct worker_spec *worker = binder->config->workers; worker && binder->tcp_probes;
         worker = worker->next)
        for (uint32_t i = 0; i < worker->listen_count; i++)
            hold(binder, &held, plain_host(worker->listen[i].host, EVERY_HOST),
                 worker->listen[i].port, worker->listen[i].written);
    for (const struct tcp_probe *probe = binder->tcp_probes; probe && held.table.count;
         probe = probe->next) {
        const char *host = plain_host(probe->address.host, LOOPBACK);
        const char *holder = reached(binder, &held, host, probe->address.port);
        if (holder)
            return binder_fail(binder, probe->doc->origin,
                               "%s: bonsai itself listens on %s, so a tcp probe would always pass; "
                               "use http or command",
                               probe->doc->key, holder);
    }
    return !binder->status;
}

static const char *decode_userinfo(struct binder *binder, const char *text, const char *end)
{
    buffer_clear(&binder->scratch);
    for (; text < end; text++) {
        char character = *text;
        if (character == '%' && isxdigit((unsigned char)text[1]) &&
            isxdigit((unsigned char)text[2])) {
            character = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        }
        buffer_char(&binder->scratch, character);
    }
    if (!memchr(buffer_text(&binder->scratch), ':', binder->scratch.length))
        buffer_char(&binder->scratch, ':');
    return binder_keep_scratch(binder);
}

/* Whatever a variable held, it stays inside the request line. */
static const char *encode_target(struct binder *binder, const char *text)
{
    buffer_clear(&binder->scratch);
    if (*text != '/')
        buffer_char(&binder->scratch, '/');
    for (; *text && *text != '#'; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte <= ' ' || byte > '~')
            buffer_format(&binder->scratch, "%%%02X", byte);
        else
            buffer_char(&binder->scratch, *text);
    }
    return binder_keep_scratch(binder);
}

bool bind_url(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    static const char scheme[] = "http://";
    struct probe_spec *probe = field;
    const char *text = binder_text(binder, key, doc);
    if (!text || !(probe->address.written = binder_keep_string(binder, doc_written(doc))))
        return false;
    if (strlen(text) > MAX_URL_LENGTH)
        return binder_expected(binder, key, doc, "a URL of at most %d bytes", MAX_URL_LENGTH);
    if (!strncasecmp(text, "https:", 6))
        return binder_fail(binder, doc->origin,
                           "http: bonsai has no TLS, so it cannot probe https; use a plain port, "
                           "or a `command` probe that runs curl");
    if (strncasecmp(text, scheme, strlen(scheme)) != 0)
        return binder_expected(binder, key, doc, "a URL such as http://127.0.0.1:8080/health");
    const char *host = text + strlen(scheme), *target = host + strcspn(host, "/?#");
    const char *at_sign = memrchr(host, '@', (size_t)(target - host));
    if (at_sign && !(probe->http_userinfo = decode_userinfo(binder, host, at_sign)))
        return false;
    host = at_sign ? at_sign + 1 : host;
    host = binder_need(binder, arena_text(binder->reader->arena, host, (size_t)(target - host)));
    probe->address.port = HTTP_PORT;
    if (!host || !*host || !parse_authority(binder, host, &probe->address))
        return !binder->status &&
               binder_expected(binder, key, doc, "a URL with a valid host and port");
    return (probe->http_target = encode_target(binder, target));
}
