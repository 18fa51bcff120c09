/* The types whose value is one word or number, and sets of those. */
#include "base/signals.h"
#include "base/text.h"
#include "binder.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_unlimited(const struct key *key, const char *text)
{
    return key->flags & KEY_UNLIMITED && !strcasecmp(text, "unlimited");
}

static const char *or_unlimited(const struct key *key)
{
    return key->flags & KEY_UNLIMITED ? ", or unlimited" : "";
}

static const char *above_zero(const struct key *key)
{
    return key->flags & KEY_POSITIVE ? " above 0" : "";
}

bool bind_boolean(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    const char *text = binder_text(binder, key, doc);
    return text &&
           (text_to_boolean(text, field) || binder_expected(binder, key, doc, "true or false"));
}

bool bind_cgroups(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    bool on;
    if (!bind_boolean(binder, key, doc, &on))
        return false;
    *(enum cgroups_choice *)field = on ? CGROUPS_ON : CGROUPS_OFF;
    return true;
}

static bool unknown_keyword(struct binder *binder, const struct key *key, const struct doc *doc)
{
    char names[128];
    struct buffer list = BUFFER_OVER(names);
    /* From the text as written, since a hint would tell something of a variable's value. */
    struct nearest nearest = {.word = doc_written(doc)};
    for (const char *const *word = key->words; *word; word++) {
        const char *joint = word == key->words ? "" : word[1] || key->fields ? ", " : " or ";
        buffer_format(&list, "%s%s", joint, *word);
        nearest_offer(&nearest, *word);
    }
    binder_expected(binder, key, doc, "%s%s", buffer_text(&list), key->fields ? " or a map" : "");
    return binder_suggest(binder, nearest.best);
}

bool bind_keyword(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    const char *text = binder_text(binder, key, doc);
    for (int i = 0; text && key->words[i]; i++) {
        if (!strcasecmp(text, key->words[i])) {
            memcpy(field, &i, sizeof i);
            return true;
        }
    }
    return text && unknown_keyword(binder, key, doc);
}

bool bind_integer(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    const char *text = binder_text(binder, key, doc);
    int64_t value = -1; /* as a count, UNLIMITED */
    if (!text)
        return false;
    if (!is_unlimited(key, text) && !text_to_integer(text, key->lowest, key->highest, &value))
        return binder_expected(binder, key, doc, "a whole number from %d to %d%s", key->lowest,
                               key->highest, or_unlimited(key));
    *(int *)field = (int)value;
    return true;
}

bool bind_decimal(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    const char *text = binder_text(binder, key, doc);
    double *value = field;
    return text && ((decimal_parse(text, value) && *value >= key->lowest &&
                     *value <= key->highest && (*value > 0 || !(key->flags & KEY_POSITIVE))) ||
                    binder_expected(binder, key, doc, "a number %s %d %s %d",
                                    key->flags & KEY_POSITIVE ? "above" : "from", key->lowest,
                                    key->flags & KEY_POSITIVE ? "and up to" : "to", key->highest));
}

bool bind_duration(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    const char *text = binder_text(binder, key, doc);
    uint64_t *value = field;
    if (!text)
        return false;
    *value = FOREVER;
    return is_unlimited(key, text) ||
           (duration_parse(text, value) && (*value || !(key->flags & KEY_POSITIVE))) ||
           binder_expected(binder, key, doc, "a duration%s such as 250ms, 5s or 1m30s%s",
                           above_zero(key), or_unlimited(key));
}

bool bind_size(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    const char *text = binder_text(binder, key, doc);
    uint64_t *value = field;
    if (!text)
        return false;
    *value = 0;
    return is_unlimited(key, text) ||
           (size_parse(text, value) && (*value || !(key->flags & KEY_POSITIVE))) ||
           binder_expected(binder, key, doc, "a size%s such as 64K, 10MB or 1GiB%s",
                           above_zero(key), or_unlimited(key));
}

bool bind_umask(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    const char *text = binder_text(binder, key, doc);
    if (!text)
        return false;
    if (!strncasecmp(text, "0o", 2))
        text += 2;
    size_t length = strspn(text, "01234567");
    unsigned long mask = strtoul(text, NULL, 8);
    if (!length || text[length] || mask > 0777)
        return binder_expected(binder, key, doc, "octal digits such as 022");
    *(int *)field = (int)mask;
    return true;
}

bool bind_signal(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    const char *text = binder_text(binder, key, doc);
    int number = text ? signal_parse(text) : 0;
    if (text && number <= 0)
        binder_expected(binder, key, doc, "a signal such as TERM, SIGUSR1 or 15");
    *(int *)field = number;
    return number > 0;
}

/* Each item of a list, or one value in place of a list, adds itself to the set. */
static bool bind_set(struct binder *binder, const struct key *key, const struct doc *doc,
                     value_binder *add, void *set, size_t size)
{
    memset(set, 0, size);
    if (doc->kind != DOC_LIST)
        return doc->null || add(binder, key, doc, set);
    DOC_EACH(item, doc)
        if (!add(binder, key, item, set))
            return false;
    return true;
}

static bool add_signal(struct binder *binder, const struct key *key, const struct doc *doc,
                       void *set)
{
    int number = 0;
    if (!bind_signal(binder, key, doc, &number))
        return false;
    if (number == SIGKILL || number == SIGSTOP)
        return binder_expected(binder, key, doc, "a signal that bonsai can catch");
    if (SIGNAL_BIT(number) & (SIGNALS_THAT_STOP | SIGNAL_BIT(SIGCHLD)))
        return binder_expected(binder, key, doc, "a signal that bonsai passes on (%s)",
                               number == SIGCHLD ? "it keeps CHLD" : "for a stop, see stop_signal");
    *(uint64_t *)set |= SIGNAL_BIT(number);
    return true;
}

bool bind_signals(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    return bind_set(binder, key, doc, add_signal, field, sizeof(uint64_t));
}

static bool add_status(struct binder *binder, const struct key *key, const struct doc *doc,
                       void *set)
{
    unsigned status = 0;
    if (!bind_integer(binder, key, doc, &status))
        return false;
    ((uint64_t *)set)[status / 64] |= UINT64_C(1) << status % 64;
    return true;
}

bool bind_statuses(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    if (doc->null)
        return binder_expected(binder, key, doc, "a list of exit statuses");
    return bind_set(binder, key, doc, add_status, field, sizeof binder->worker.success);
}

bool bind_text(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    return (*(const char **)field = binder_keep_string(binder, binder_text(binder, key, doc)));
}

bool bind_expanded(struct binder *binder, const struct key *key, const struct doc *doc, void *field)
{
    struct expanded *expanded = field;
    return bind_text(binder, key, doc, &expanded->value) &&
           (expanded->written = binder_keep_string(binder, doc_written(doc)));
}
