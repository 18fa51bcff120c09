#include "config/seccomp_profile.h"

#include "../document.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_ERRNO = 4095,
    /* Together they bound the time that compiling takes. The kernel takes 4096 instructions. */
    MAX_RULES = 1024,
    MAX_NAMES = 4096
};

struct profile_binder {
    struct arena *arena;
    struct error *error;
    const char *file;
    size_t names;
};

/* Tables of these end with a NULL text. */
struct word {
    const char *text;
    uint32_t value;
};

static const struct word VERDICTS[] = {
    {"SCMP_ACT_ALLOW", VERDICT_ALLOW},
    {"SCMP_ACT_LOG", VERDICT_LOG},
    {"SCMP_ACT_TRACE", VERDICT_TRACE},
    {"SCMP_ACT_ERRNO", VERDICT_ERRNO},
    {"SCMP_ACT_TRAP", VERDICT_TRAP},
    {"SCMP_ACT_KILL", VERDICT_KILL_THREAD},
    {"SCMP_ACT_KILL_THREAD", VERDICT_KILL_THREAD},
    {"SCMP_ACT_KILL_PROCESS", VERDICT_KILL_PROCESS},
    {0},
};

static const struct word COMPARISONS[] = {
    {"SCMP_CMP_NE", COMPARE_NE},
    {"SCMP_CMP_LT", COMPARE_LT},
    {"SCMP_CMP_LE", COMPARE_LE},
    {"SCMP_CMP_EQ", COMPARE_EQ},
    {"SCMP_CMP_GE", COMPARE_GE},
    {"SCMP_CMP_GT", COMPARE_GT},
    {"SCMP_CMP_MASKED_EQ", COMPARE_MASKED_EQ},
    {0},
};

static const struct word ABIS[] = {
    {"SCMP_ARCH_X86", ABI_X86},
    {"SCMP_ARCH_X32", ABI_X32},
    {"SCMP_ARCH_ARM", ABI_ARM},
    {0},
};

static const struct word ERRNOS[] = {
    {"EPERM", EPERM},
    {"ENOENT", ENOENT},
    {"EIO", EIO},
    {"EACCES", EACCES},
    {"EINVAL", EINVAL},
    {"ENOSYS", ENOSYS},
    {"ENOMEM", ENOMEM},
    {"EOPNOTSUPP", EOPNOTSUPP},
    {"EAFNOSUPPORT", EAFNOSUPPORT},
    {0},
};

/* A misspelt key would quietly loosen a filter, so only these are taken. */
static const char *const PROFILE_KEYS[] = {
    "defaultAction", "defaultErrnoRet", "defaultErrno", "architectures",    "archMap", "syscalls",
    "flags",         "listenerPath",    "comment",      "listenerMetadata", NULL};
static const char *const RULE_KEYS[] = {"names", "name",     "action",   "errnoRet", "errno",
                                        "args",  "includes", "excludes", "comment",  NULL};
static const char *const ARGUMENT_KEYS[] = {"index", "value", "valueTwo", "op", "comment", NULL};
static const char *const CONDITION_KEYS[] = {"caps", "arches", "minKernel", NULL};

/* Keys take any letter case, as they do for Docker. A null is as good as absent. */
static const struct doc *field(const struct doc *map, const char *key)
{
    DOC_EACH(item, map) {
        if (strcasecmp(item->key, key) != 0)
            continue;
        bool null = item->kind == DOC_SCALAR && (!*item->text || text_equal(item->text, "null"));
        return null ? NULL : item;
    }
    return NULL;
}

static int expect(struct profile_binder *binder, const struct doc *item, enum doc_kind kind)
{
    static const char *const KINDS[] = {
        [DOC_SCALAR] = "a string or a number", [DOC_LIST] = "an array", [DOC_MAP] = "an object"};
    if (item->kind == kind)
        return 0;
    return error_at(binder->error, item->origin, "a seccomp profile needs %s here", KINDS[kind]);
}

static int reject(struct profile_binder *binder, struct origin origin, const char *what,
                  const struct nearest *nearest)
{
    if (!nearest->best)
        return error_at(binder->error, origin, "unknown %s '%s'", what, nearest->word);
    return error_at(binder->error, origin, "unknown %s '%s'; did you mean '%s'?", what,
                    nearest->word, nearest->best);
}

static int expect_object(struct profile_binder *binder, const struct doc *map,
                         const char *const *keys)
{
    if (expect(binder, map, DOC_MAP))
        return -EINVAL;
    DOC_EACH(item, map) {
        struct nearest nearest = {.word = item->key};
        const char *const *key = keys;
        for (; *key && strcasecmp(*key, item->key) != 0; key++)
            nearest_offer(&nearest, *key);
        struct origin origin = {map->origin.file, item->key_line, item->key_column};
        if (!*key)
            return reject(binder, origin, "key", &nearest);
    }
    return 0;
}

static const struct word *word_find(const struct word *words, const char *text)
{
    for (; words->text; words++)
        if (!strcasecmp(words->text, text))
            return words;
    return NULL;
}

static int bind_word(struct profile_binder *binder, const struct doc *map, const char *key,
                     const struct word *words, uint32_t *value)
{
    const struct doc *item = field(map, key);
    if (!item)
        return error_at(binder->error, map->origin, "'%s' is missing", key);
    if (expect(binder, item, DOC_SCALAR))
        return -EINVAL;
    const struct word *word = word_find(words, item->text);
    if (word) {
        *value = word->value;
        return 0;
    }
    if (!strcasecmp(item->text, "SCMP_ACT_NOTIFY"))
        return error_at(binder->error, item->origin, "SCMP_ACT_NOTIFY is not supported");
    struct nearest nearest = {.word = item->text};
    for (; words->text; words++)
        nearest_offer(&nearest, words->text);
    return reject(binder, item->origin, key, &nearest);
}

/* Leaves *value alone if there is no item. */
static int bind_number(struct profile_binder *binder, const struct doc *item, uint64_t highest,
                       uint64_t *value)
{
    if (!item)
        return 0;
    if (item->kind == DOC_SCALAR && isdigit((unsigned char)*item->text)) {
        char *end;
        errno = 0;
        *value = strtoull(item->text, &end, 10);
        if (!errno && !*end && *value <= highest)
            return 0;
    }
    return error_at(binder->error, item->origin, "'%s' must be a whole number from 0 to %llu",
                    item->key, (unsigned long long)highest);
}

/* Podman writes the errno's name beside its number, or in place of it. */
static int bind_action(struct profile_binder *binder, const struct doc *map,
                       const char *verdict_key, const char *number_key, const char *name_key,
                       struct profile_action *action)
{
    uint32_t verdict = 0, named = EPERM;
    if (bind_word(binder, map, verdict_key, VERDICTS, &verdict))
        return -EINVAL;
    const struct doc *number = field(map, number_key);
    if (!number && field(map, name_key) && bind_word(binder, map, name_key, ERRNOS, &named))
        return -EINVAL;
    uint64_t code = named;
    if (bind_number(binder, number, MAX_ERRNO, &code))
        return -EINVAL;
    bool has_code = verdict == VERDICT_ERRNO || verdict == VERDICT_TRACE;
    *action = (struct profile_action){verdict, has_code ? (uint32_t)code : 0};
    return 0;
}

/* A lone string counts as a list of one. */
static int bind_strings(struct profile_binder *binder, const struct doc *list,
                        struct strings *strings)
{
    if (!list)
        return 0;
    bool lone = list->kind != DOC_LIST;
    uint32_t count = lone ? 1 : list->count;
    binder->names += count;
    if (binder->names > MAX_NAMES)
        return error_at(binder->error, list->origin, "a seccomp profile holds at most %d names",
                        MAX_NAMES);
    if (!count)
        return 0;
    const char **items = arena_array(binder->arena, count, sizeof *items);
    if (!items)
        return error_no_memory(binder->error);
    const struct doc *item = lone ? list : list->first;
    for (uint32_t i = 0; i < count; i++, item = item->next) {
        if (expect(binder, item, DOC_SCALAR))
            return -EINVAL;
        items[i] = arena_string(binder->arena, item->text);
        if (!items[i])
            return error_no_memory(binder->error);
    }
    *strings = (struct strings){items, count};
    return 0;
}

static int bind_kernel(struct profile_binder *binder, const struct doc *item, uint32_t *version)
{
    if (!item)
        return 0;
    *version = item->kind == DOC_SCALAR ? seccomp_profile_kernel(item->text) : 0;
    if (!*version)
        return error_at(binder->error, item->origin, "'minKernel' must look like \"4.8\"");
    return 0;
}

static int bind_condition(struct profile_binder *binder, const struct doc *map,
                          struct profile_condition *condition)
{
    if (!map)
        return 0;
    return expect_object(binder, map, CONDITION_KEYS)
               ?: bind_strings(binder, field(map, "caps"), &condition->capabilities)
               ?: bind_strings(binder, field(map, "arches"), &condition->arches)
               ?: bind_kernel(binder, field(map, "minKernel"), &condition->min_kernel);
}

static int bind_argument(struct profile_binder *binder, const struct doc *map,
                         struct profile_argument *argument)
{
    uint64_t index = 0;
    uint32_t comparison = 0;
    if (expect_object(binder, map, ARGUMENT_KEYS) ||
        bind_number(binder, field(map, "index"), PROFILE_MAX_ARGUMENTS - 1, &index) ||
        bind_number(binder, field(map, "value"), UINT64_MAX, &argument->value) ||
        bind_number(binder, field(map, "valueTwo"), UINT64_MAX, &argument->value_two) ||
        bind_word(binder, map, "op", COMPARISONS, &comparison))
        return -EINVAL;
    argument->index = (uint32_t)index;
    argument->comparison = comparison;
    return 0;
}

static int expect_array(struct profile_binder *binder, const struct doc *list, uint32_t longest)
{
    if (expect(binder, list, DOC_LIST))
        return -EINVAL;
    if (list->count > longest)
        return error_at(binder->error, list->origin, "'%s' holds at most %u entries", list->key,
                        longest);
    return 0;
}

static int bind_arguments(struct profile_binder *binder, const struct doc *list,
                          struct profile_rule *rule)
{
    if (list && expect_array(binder, list, PROFILE_MAX_ARGUMENTS))
        return -EINVAL;
    if (!list || !list->count)
        return 0;
    struct profile_argument *arguments = arena_array(binder->arena, list->count, sizeof *arguments);
    if (!arguments)
        return error_no_memory(binder->error);
    rule->arguments = arguments;
    DOC_EACH(item, list)
        if (bind_argument(binder, item, &arguments[rule->argument_count++]))
            return -EINVAL;
    return 0;
}

static struct origin lasting_origin(const struct profile_binder *binder, const struct doc *item)
{
    return (struct origin){binder->file, item->origin.line, item->origin.column};
}

static int bind_rule(struct profile_binder *binder, const struct doc *map,
                     struct profile_rule *rule)
{
    if (expect_object(binder, map, RULE_KEYS))
        return -EINVAL;
    const struct doc *names = field(map, "names"), *name = field(map, "name");
    if (!names == !name)
        return error_at(binder->error, map->origin, "a rule needs either 'names' or 'name'");
    rule->origin = lasting_origin(binder, map);
    return bind_strings(binder, names ? names : name, &rule->names)
               ?: bind_action(binder, map, "action", "errnoRet", "errno", &rule->action)
               ?: bind_arguments(binder, field(map, "args"), rule)
               ?: bind_condition(binder, field(map, "includes"), &rule->includes)
               ?: bind_condition(binder, field(map, "excludes"), &rule->excludes);
}

static int bind_rules(struct profile_binder *binder, const struct doc *list,
                      struct seccomp_profile *profile)
{
    if (list && expect_array(binder, list, MAX_RULES))
        return -EINVAL;
    if (!list || !list->count)
        return 0;
    struct profile_rule *rules = arena_array(binder->arena, list->count, sizeof *rules);
    if (!rules)
        return error_no_memory(binder->error);
    profile->rules = rules;
    DOC_EACH(item, list) {
        int result = bind_rule(binder, item, &rules[profile->rule_count++]);
        if (result)
            return result;
    }
    return 0;
}

/* Other machines' architectures are passed over. An ABI that is left out is refused, not let in. */
static int bind_abis(struct profile_binder *binder, const struct doc *list, uint32_t *abis)
{
    if (!list)
        return 0;
    if (expect(binder, list, DOC_LIST))
        return -EINVAL;
    DOC_EACH(item, list) {
        if (expect(binder, item, DOC_SCALAR))
            return -EINVAL;
        const struct word *abi = word_find(ABIS, item->text);
        *abis |= abi ? abi->value : 0;
    }
    return 0;
}

static int bind_arch_map(struct profile_binder *binder, const struct doc *list, uint32_t *abis)
{
    if (!list)
        return 0;
    if (expect(binder, list, DOC_LIST))
        return -EINVAL;
    DOC_EACH(item, list)
        if (expect(binder, item, DOC_MAP) ||
            bind_abis(binder, field(item, "subArchitectures"), abis))
            return -EINVAL;
    return 0;
}

int seccomp_profile_bind(const struct doc *document, struct arena *arena,
                         const struct seccomp_profile **profile, struct error *error)
{
    const char *file = document->origin.file;
    struct profile_binder binder = {arena, error, .file = file ? arena_string(arena, file) : NULL};
    struct seccomp_profile *bound = arena_allocate(arena, sizeof *bound);
    if (!bound || (file && !binder.file))
        return error_no_memory(error);
    bound->origin = lasting_origin(&binder, document);
    if (expect_object(&binder, document, PROFILE_KEYS) ||
        bind_action(&binder, document, "defaultAction", "defaultErrnoRet", "defaultErrno",
                    &bound->fallback) ||
        bind_abis(&binder, field(document, "architectures"), &bound->abis) ||
        bind_arch_map(&binder, field(document, "archMap"), &bound->abis))
        return -EINVAL;
    *profile = bound;
    return bind_rules(&binder, field(document, "syscalls"), bound);
}

uint32_t seccomp_profile_kernel(const char *release)
{
    char *end;
    unsigned long major = strtoul(release, &end, 10);
    if (end[0] != '.' || !isdigit((unsigned char)end[1]))
        return 0;
    unsigned long minor = strtoul(end + 1, NULL, 10);
    return major <= UINT16_MAX && minor <= UINT16_MAX ? (uint32_t)(major << 16 | minor) : 0;
}

static bool same_strings(struct strings a, struct strings b)
{
    return texts_equal(a.items, a.count, b.items, b.count);
}

static bool same_action(struct profile_action a, struct profile_action b)
{
    return a.verdict == b.verdict && a.code == b.code;
}

static bool same_condition(const struct profile_condition *a, const struct profile_condition *b)
{
    return same_strings(a->capabilities, b->capabilities) && same_strings(a->arches, b->arches) &&
           a->min_kernel == b->min_kernel;
}

static bool same_rule(const struct profile_rule *a, const struct profile_rule *b)
{
    return same_strings(a->names, b->names) && same_action(a->action, b->action) &&
           same_condition(&a->includes, &b->includes) &&
           same_condition(&a->excludes, &b->excludes) && a->argument_count == b->argument_count &&
           (!a->argument_count ||
            !memcmp(a->arguments, b->arguments, a->argument_count * sizeof *a->arguments));
}

bool seccomp_profile_equal(const struct seccomp_profile *a, const struct seccomp_profile *b)
{
    if (a == b || !a || !b)
        return a == b;
    if (!same_action(a->fallback, b->fallback) || a->abis != b->abis ||
        a->rule_count != b->rule_count)
        return false;
    for (uint32_t i = 0; i < a->rule_count; i++)
        if (!same_rule(&a->rules[i], &b->rules[i]))
            return false;
    return true;
}
