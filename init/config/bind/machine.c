/* The lists under `machine`. */
#include "base/text.h"
#include "binder.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <string.h>

static void *new_array(struct binder *binder, const struct doc *doc, size_t size)
{
    return binder_need(binder, arena_array(&binder->config->arena, doc->count, size));
}

static bool bind_mount(struct binder *binder, const struct key *key, const struct doc *doc,
                       void *field)
{
    struct mount_spec *mount = field;
    if (!bind_map(binder, key, doc, mount) ||
        !binder_keep_origin(binder, doc->origin, &mount->origin))
        return false;
    if (!mount->source)
        mount->source = mount->type;
    if (binder->unsure)
        return true;
    if (!mount->target || *mount->target != '/')
        return binder_fail(binder, doc->origin, "a mount needs a target that starts with /");
    return mount->source || binder_fail(binder, doc->origin, "a mount needs a source or a type");
}

bool bind_mounts(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct machine_spec *machine = field;
    const void *items = NULL;
    bool bound = bind_list(binder, key, doc, bind_mount, sizeof *machine->mounts, &items,
                           &machine->mount_count);
    machine->mounts = items;
    return bound;
}

static bool is_ip_address(const char *text, bool with_prefix)
{
    char host[INET6_ADDRSTRLEN];
    struct in6_addr address;
    int64_t prefix;
    size_t length = strcspn(text, "/");
    if (length >= sizeof host || (text[length] == '/') != with_prefix)
        return false;
    *(char *)mempcpy(host, text, length) = '\0';
    bool v6 = strchr(host, ':');
    return inet_pton(v6 ? AF_INET6 : AF_INET, host, &address) == 1 &&
           (!with_prefix || text_to_integer(text + length + 1, 0, v6 ? 128 : 32, &prefix));
}

static bool check_addresses(struct binder *binder, const struct doc *map, const char *name,
                            struct strings addresses, bool with_prefix)
{
    for (uint32_t i = 0; i < addresses.count; i++)
        if (!is_ip_address(addresses.items[i], with_prefix))
            return binder_fail(binder, doc_find(map, name)->origin, "%s: expected %s", name,
                               with_prefix ? "ADDRESS/PREFIX, such as 10.0.2.15/24"
                                           : "an IP address");
    return true;
}

static bool bind_interface(struct binder *binder, const struct key *key, const struct doc *map,
                           struct interface_spec *interface)
{
    return bind_map(binder, key, map, interface) &&
           (interface->name = binder_keep_string(binder, map->key)) &&
           check_addresses(binder, map, "address", interface->addresses, true) &&
           check_addresses(binder, map, "dns", interface->dns, false) &&
           check_addresses(binder, map, "gateway",
                           (struct strings){&interface->gateway, interface->gateway != NULL},
                           false);
}

bool bind_network(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct machine_spec *machine = field;
    struct interface_spec *next = new_array(binder, doc, sizeof *next);
    if (!(machine->interfaces = next) || !bind_is_map(binder, key, doc))
        return false;
    DOC_EACH(item, doc) {
        if (key_is_ignored(item->key))
            continue;
        if (!*item->key || strlen(item->key) >= IF_NAMESIZE || key_find(key->fields, item->key))
            return binder_fail(binder, key_origin(doc, item),
                               "network: expected an interface's name, such as eth0, not \"%.60s\"",
                               item->key);
        if (!binder_keep_origin(binder, key_origin(doc, item), &next->origin) ||
            !bind_interface(binder, key, item, next++))
            return false;
        machine->interface_count++;
    }
    return true;
}

bool bind_sysctl(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct located_strings *settings = field;
    const char **items = new_array(binder, doc, sizeof *items);
    if (!(settings->items = items) || !bind_is_map(binder, key, doc))
        return false;
    DOC_EACH(item, doc) {
        if (key_is_ignored(item->key))
            continue;
        if (!*item->key || strchr(item->key, '=') || strstr(item->key, ".."))
            return binder_fail(binder, key_origin(doc, item),
                               "sysctl: \"%.60s\" is not the name of a setting", item->key);
        const char *value = binder_expand(binder, key, item, false);
        if (!value || !(items[settings->count] = bind_assignment(binder, item->key, value)))
            return false;
        settings->count++;
    }
    return binder_keep_origin(binder, doc->origin, &settings->origin);
}
