/* Static addresses and routes, through rtnetlink. */
#include "parts.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/rtnetlink.h>

#define RESOLVER_FILE "/etc/resolv.conf"
#define SPARE_RESOLVER_FILE "/run/resolv.conf"

struct message {
    struct nlmsghdr header;
    char body[128];
};

struct address {
    uint8_t family, size, prefix;
    union {
        struct in_addr v4;
        struct in6_addr v6;
    } bytes;
};

/* Without a prefix, the address stands alone. */
static bool address_parse(const char *text, struct address *address)
{
    char host[INET6_ADDRSTRLEN];
    int length = (int)strcspn(text, "/");
    if (snprintf(host, sizeof host, "%.*s", length, text) >= (int)sizeof host)
        return false;
    bool v6 = strchr(host, ':');
    address->family = v6 ? AF_INET6 : AF_INET;
    address->size = v6 ? sizeof address->bytes.v6 : sizeof address->bytes.v4;
    int64_t prefix = 8 * address->size;
    if (text[length] && !text_to_integer(text + length + 1, 0, prefix, &prefix))
        return false;
    address->prefix = (uint8_t)prefix;
    return inet_pton(address->family, host, &address->bytes) == 1;
}

static void message_append(struct message *message, const void *bytes, size_t size)
{
    memcpy((char *)message + message->header.nlmsg_len, bytes, size);
    message->header.nlmsg_len += NLMSG_ALIGN(size);
}

static void message_begin(struct message *message, uint16_t type, uint16_t flags, const void *head,
                          size_t size)
{
    *message = (struct message){.header = {.nlmsg_len = NLMSG_HDRLEN,
                                           .nlmsg_type = type,
                                           .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags}};
    message_append(message, head, size);
}

static void message_add(struct message *message, uint16_t type, const void *value, size_t size)
{
    struct rtattr attribute = {.rta_len = RTA_LENGTH(size), .rta_type = type};
    message_append(message, &attribute, sizeof attribute);
    message_append(message, value, size);
}

/* What is there already, from the kernel's own ip= say, is no failure. */
static int message_send(const struct message *message)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0)
        return -errno;
    struct {
        struct nlmsghdr header;
        struct nlmsgerr outcome;
    } reply = {0};
    bool answered = send(fd, message, message->header.nlmsg_len, 0) >= 0 &&
                    recv(fd, &reply, sizeof reply, 0) >= 0;
    int result = answered ? reply.outcome.error : -errno;
    close(fd);
    return result == -EEXIST ? 0 : result;
}

static int bring_up(uint32_t index, uint32_t mtu)
{
    struct message message;
    struct ifinfomsg link = {.ifi_index = (int)index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    message_begin(&message, RTM_SETLINK, 0, &link, sizeof link);
    if (mtu)
        message_add(&message, IFLA_MTU, &mtu, sizeof mtu);
    return message_send(&message);
}

static int add_address(uint32_t index, const char *text)
{
    struct address address;
    if (!address_parse(text, &address))
        return -EINVAL;
    /* While IPv6 looks for a duplicate, for a second or so, no worker could bind the address. */
    struct ifaddrmsg head = {.ifa_family = address.family,
                             .ifa_prefixlen = address.prefix,
                             .ifa_flags = IFA_F_NODAD,
                             .ifa_index = index};
    /* The kernel refuses two scopes in one subnet, and 127.0.0.1 has this one. */
    if (address.family == AF_INET && ntohl(address.bytes.v4.s_addr) >> 24 == IN_LOOPBACKNET)
        head.ifa_scope = RT_SCOPE_HOST;
    struct message message;
    message_begin(&message, RTM_NEWADDR, NLM_F_CREATE, &head, sizeof head);
    message_add(&message, IFA_LOCAL, &address.bytes, address.size);
    if (address.family == AF_INET && address.prefix < 31) {
        uint32_t broadcast = address.bytes.v4.s_addr | htonl(UINT32_MAX >> address.prefix);
        message_add(&message, IFA_BROADCAST, &broadcast, sizeof broadcast);
    }
    return message_send(&message);
}

/* On the link by decree, since clouds hand out a /32 with a gateway outside it. */
static int add_gateway(uint32_t index, const char *text)
{
    struct address address;
    if (!address_parse(text, &address))
        return -EINVAL;
    struct rtmsg head = {.rtm_family = address.family,
                         .rtm_table = RT_TABLE_MAIN,
                         .rtm_protocol = RTPROT_STATIC,
                         .rtm_type = RTN_UNICAST,
                         .rtm_flags = RTNH_F_ONLINK};
    struct message message;
    message_begin(&message, RTM_NEWROUTE, NLM_F_CREATE | NLM_F_APPEND, &head, sizeof head);
    message_add(&message, RTA_GATEWAY, &address.bytes, address.size);
    message_add(&message, RTA_OIF, &index, sizeof index);
    return message_send(&message);
}

int interface_configure(const struct interface_spec *interface, struct error *error)
{
    uint32_t index;
    for (int naps = 0; !(index = if_nametoindex(interface->name));)
        if (errno != ENODEV || !machine_keep_waiting(&naps))
            return error_at(error, interface->origin,
                            "there is no interface %s (is its driver in 'modules'?)",
                            interface->name);
    const char *step = "bring up";
    int result = bring_up(index, interface->mtu);
    for (uint32_t i = 0; !result && i < interface->addresses.count; i++) {
        step = "add an address to";
        result = add_address(index, interface->addresses.items[i]);
    }
    if (!result && interface->gateway) {
        step = "set the gateway of";
        result = add_gateway(index, interface->gateway);
    }
    if (!result)
        return 0;
    return error_at(error, interface->origin, "cannot %s %s: %s", step, interface->name,
                    strerror(-result));
}

/* On a read-only root the file is covered by one in /run, or is a link to that one. */
static int write_resolver(const char *text)
{
    mkdir("/etc", 0755);
    int result = machine_write_file(RESOLVER_FILE, O_CREAT | O_TRUNC, text);
    if (result != -EROFS || machine_write_file(SPARE_RESOLVER_FILE, O_CREAT | O_TRUNC, text))
        return result;
    return mount(SPARE_RESOLVER_FILE, RESOLVER_FILE, NULL, MS_BIND, NULL) ? result : 0;
}

int resolver_configure(const struct machine_spec *spec, struct error *error)
{
    struct buffer text = {0};
    for (uint32_t i = 0; i < spec->interface_count; i++)
        for (uint32_t n = 0; n < spec->interfaces[i].dns.count; n++)
            buffer_format(&text, "nameserver %s\n", spec->interfaces[i].dns.items[n]);
    int result = text.failed ? -ENOMEM : text.length ? write_resolver(buffer_text(&text)) : 0;
    buffer_free(&text);
    return result ? error_system(error, -result, "cannot write " RESOLVER_FILE) : 0;
}
