#include "capabilities.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/capability.h>

#define PREFIX "cap_"

enum {
    PREFIX_LENGTH = sizeof PREFIX - 1,
    SET_SIZE = 64,
    NAME_SIZE = 48
};

static const char *without_prefix(const char *name)
{
    return strncasecmp(name, PREFIX, PREFIX_LENGTH) ? name : name + PREFIX_LENGTH;
}

uint64_t capability_named(const char *name)
{
    char full[NAME_SIZE];
    struct buffer out = BUFFER_OVER(full);
    buffer_string(&out, PREFIX);
    /* libcap stops at the first character that is no part of a name, and would take "chown,kill".
     */
    for (name = without_prefix(name); isalpha((unsigned char)*name) || *name == '_'; name++)
        buffer_char(&out, *name);
    cap_value_t number;
    if (*name || out.failed || cap_from_name(buffer_text(&out), &number) || number >= SET_SIZE)
        return 0;
    return CAPABILITY_BIT(number);
}

void capability_format(struct buffer *out, int number)
{
    char *name = cap_to_name(number);
    if (!name) {
        buffer_format(out, "capability %d", number);
        return;
    }
    for (const char *at = name; *at; at++)
        buffer_char(out, (char)toupper((unsigned char)*at));
    cap_free(name);
}

static int reject(const char *name, struct origin origin, struct error *error)
{
    char known[CAP_LAST_CAP + 1][NAME_SIZE];
    struct nearest nearest = {.word = without_prefix(name)};
    for (int number = 0; number <= CAP_LAST_CAP; number++) {
        struct buffer out = BUFFER_OVER(known[number]);
        capability_format(&out, number);
        nearest_offer(&nearest, without_prefix(buffer_text(&out)));
    }
    if (!nearest.best)
        return error_at(error, origin, "unknown capability '%s'", name);
    return error_at(error, origin, "unknown capability '%s'; did you mean '%s'?", name,
                    nearest.best);
}

int capabilities_parse(const struct located_strings *names, uint64_t *set, struct error *error)
{
    *set = 0;
    for (uint32_t i = 0; i < names->count; i++) {
        uint64_t one = capability_named(names->items[i]);
        if (!one)
            return reject(names->items[i], names->origin, error);
        *set |= one;
    }
    return 0;
}

int capabilities_held(struct held_capabilities *held, struct error *error)
{
    cap_t own = cap_get_proc();
    if (!own)
        return error_system(error, errno, "cannot read bonsai's capabilities");
    *held = (struct held_capabilities){0};
    for (int number = 0; number < SET_SIZE; number++) {
        int bound = cap_get_bound(number);
        if (bound < 0 && errno == EINVAL)
            break; /* past the kernel's last */
        cap_flag_value_t flag = CAP_CLEAR;
        cap_get_flag(own, number, CAP_PERMITTED, &flag);
        held->permitted |= flag == CAP_SET ? CAPABILITY_BIT(number) : 0;
        held->bounding |= bound ? CAPABILITY_BIT(number) : 0;
    }
    cap_free(own);
    return 0;
}
