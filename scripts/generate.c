/*
 * Writes what is derived from the table of keys, which must be built with KEYS_WITH_HELP too.
 * Usage: generate keys|man|schema
 */
#ifndef KEYS_WITH_HELP
#define KEYS_WITH_HELP
#endif

#include "../init/config/keys.h"
#include "base/json.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* In these schemas ' stands for ". */
#define REF(name) "{'$ref': '#/definitions/" name "'}"
#define LIST_OF(item) item ", {'type': 'array', 'items': " item "}"
#define TEXT REF("text")
#define MAP_OF(value) "{'type': 'object', 'additionalProperties': " value "}"

/* What a type takes, besides its key's words and fields. */
static const struct {
    const char *manual, *schema;
} TYPES[] = {
    [TYPE_BOOLEAN] = {"boolean", REF("boolean")},
    [TYPE_KEYWORD] = {0},
    [TYPE_COUNT] = {0},
    [TYPE_INTEGER] = {0},
    [TYPE_DECIMAL] = {0},
    [TYPE_DURATION] = {"duration", REF("duration")},
    [TYPE_SIZE] = {"size", REF("size")},
    [TYPE_UMASK] = {"octal", TEXT},
    [TYPE_SIGNAL] = {"signal", TEXT},
    [TYPE_SIGNALS] = {"signals", LIST_OF(TEXT)},
    [TYPE_STATUSES] = {"statuses", LIST_OF(TEXT)},
    [TYPE_TEXT] = {"text", TEXT},
    [TYPE_EXPANDED] = {"text", TEXT},
    [TYPE_STRINGS] = {"list", LIST_OF(TEXT)},
    [TYPE_LOCATED] = {"list", LIST_OF(TEXT)},
    [TYPE_EVENTS] = {"list", LIST_OF(TEXT)},
    [TYPE_MAP] = {0},
    [TYPE_COMMAND] = {"command",
                      TEXT ", {'type': 'array', 'minItems': 1, 'items': " REF("word") "}"},
    [TYPE_ENV] = {"map", MAP_OF(REF("word")) ", {'type': 'array', 'items': {'type': 'string'}}"},
    [TYPE_DELAY] = {"duration", REF("duration")},
    [TYPE_PROBE] = {0},
    [TYPE_ADDRESS] = {"`[HOST:]PORT`", TEXT},
    [TYPE_URL] = {"URL", "{'type': 'string', 'pattern': '^[Hh][Tt][Tt][Pp]://'}"},
    [TYPE_LOG] = {0},
    [TYPE_STDERR_LOG] = {"`merge`, or as `log`", "{'enum': ['merge']}, " REF("key_log")},
    [TYPE_LISTEN] = {"list of `[HOST:]PORT` or path", LIST_OF(TEXT)},
    [TYPE_SCHEDULE] = {"cron line or `every DURATION`", "{'type': 'string'}"},
    [TYPE_CAPABILITIES] = {"list or `inherit`", LIST_OF(TEXT)},
    [TYPE_LIMITS] = {0},
    [TYPE_SECCOMP] = {0},
    [TYPE_PROFILE] = {"path", TEXT},
    [TYPE_CGROUPS] = {"boolean", REF("boolean")},
    [TYPE_MOUNTS] = {0},
    [TYPE_NETWORK] = {0},
    [TYPE_SYSCTL] = {"map", MAP_OF(TEXT)},
    [TYPE_NAME] = {"name",
                   "{'type': ['string', 'number'], 'pattern': '^[\\\\w.][\\\\w.-]{0,63}$'}"},
    [TYPE_REPLICAS] = {"number or `cpus`", "{'type': 'integer', 'minimum': 0}, {'enum': ['cpus']}, "
                                           "{'type': 'string', 'pattern': '^[0-9]+$'}"},
    [TYPE_CHILDREN] = {"list", "{'type': 'array', 'items': " REF("child") "}"},
    [TYPE_DEFAULTS] = {"map", REF("defaults")},
};

static const char COMMON_DEFINITIONS[] =
    "    'variable': {'type': 'string', 'pattern': '\\\\$\\\\{'},\n"
    "    'text': {'type': ['string', 'number', 'boolean']},\n"
    "    'word': {'type': ['string', 'number', 'boolean', 'null']},\n"
    "    'boolean': {'anyOf': [{'type': 'boolean'}, {'enum': [0, 1]}, {'type': 'string', "
    "'pattern': '^([01]|[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy][Ee][Ss]|[Nn][Oo]|[Oo][Nn]|"
    "[Oo][Ff][Ff])$'}]},\n"
    "    'duration': {'type': ['string', 'number'], 'minimum': 0, "
    "'pattern': '^([0-9.]+|([0-9.]+ *([DdHhMm]|[MmUuNn]?[Ss]) *)+)$'},\n"
    "    'size': {'type': ['string', 'number'], 'minimum': 0, "
    "'pattern': '^[0-9.]+ *([KkMmGgTt][Ii]?)?[Bb]?$'},\n"
    "    'child': {'if': {'required': ['command']}, 'then': " REF("worker") ", 'else': " REF(
        "supervisor") "},\n";

static bool is_number(const struct key *key)
{
    return key->type == TYPE_COUNT || key->type == TYPE_INTEGER || key->type == TYPE_DECIMAL;
}

static const char *const *words_of(const struct key *key)
{
    return key->type == TYPE_LOG ? key->fields->words : key->words;
}

static bool has_own_fields(const struct key *key)
{
    return key->fields && key->type != TYPE_STDERR_LOG;
}

/* The list of keys, for the manual and for the man page. Its texts mark literals with backticks. */

static const char *const SCOPE_TITLES[] = {[SCOPE_CHILD] = "Any child",
                                           [SCOPE_SUPERVISOR] = "Supervisors",
                                           [SCOPE_TOP] = "Only at the top",
                                           [SCOPE_WORKER] = "Workers"};

static const char *preface_of_fields(const struct key *key)
{
    if (key->type == TYPE_NETWORK)
        return "Under the name of each interface:";
    if (key->type == TYPE_PROBE || key->type == TYPE_SECCOMP)
        return "Give exactly one of the keys that have no default.";
    return NULL;
}

/* The fields of `limits` have no type of their own. */
static struct key field_of(const struct key *key, const struct key *field)
{
    struct key row = *field;
    row.type = key->type == TYPE_LIMITS ? TYPE_TEXT : row.type;
    return row;
}

static void describe_type(struct buffer *out, const struct key *key, bool with_link)
{
    size_t start = out->length;
    if (TYPES[key->type].manual)
        buffer_format(out, "%s, ", TYPES[key->type].manual);
    if (is_number(key))
        buffer_format(out, key->highest < 1000000000 ? "%d to %d, " : "%d or more, ", key->lowest,
                      key->highest);
    for (const char *const *word = words_of(key); word && *word; word++)
        buffer_format(out, "`%s`, ", *word);
    if (key->flags & KEY_UNLIMITED)
        buffer_string(out, "`unlimited`, ");
    if (has_own_fields(key))
        buffer_format(out, with_link ? "[%s](#%s), " : "%s, ",
                      key->type == TYPE_MOUNTS ? "list of maps" : "map", key->name);
    out->length -= out->length > start ? strlen(", ") : 0;
}

static void describe_default(struct buffer *out, const struct key *key)
{
    if (key->usual)
        buffer_string(out, key->usual);
    else if (key->fallback)
        buffer_format(out, "`%s`", key->fallback);
}

/* The manual */

static void write_row(struct buffer *out, const struct key *key, bool with_reload)
{
    buffer_format(out, "| `%s` | ", key->name);
    describe_type(out, key, true);
    buffer_string(out, " | ");
    describe_default(out, key);
    buffer_string(out, " | ");
    if (with_reload)
        buffer_string(out, key->flags & KEY_LIVE ? "live | " : "restart | ");
    /* A bar would end the table's cell. */
    for (const char *at = key->help; *at; at++) {
        buffer_repeat(out, '\\', *at == '|');
        buffer_char(out, *at);
    }
    buffer_string(out, " |\n");
}

static void write_header(struct buffer *out, bool with_reload)
{
    buffer_string(out, with_reload ? "| Key | Value | Default | Reload | Meaning |\n|---"
                                   : "| Key | Value | Default | Meaning |\n");
    buffer_string(out, "|---|---|---|---|\n");
}

static void write_fields(struct buffer *out, const struct key *key)
{
    if (!has_own_fields(key))
        return;
    buffer_format(out, "\n### %s\n\n", key->name);
    if (preface_of_fields(key))
        buffer_format(out, "%s\n\n", preface_of_fields(key));
    write_header(out, false);
    for (const struct key *field = key->fields; field->name; field++) {
        struct key row = field_of(key, field);
        write_row(out, &row, false);
    }
    for (const struct key *field = key->fields; field->name; field++)
        write_fields(out, field);
}

static void write_manual(struct buffer *out)
{
    buffer_string(out, "<!-- Made from init/config/keys.c by `make generated`. -->\n\n# Keys\n\n"
                       "Every key of a YAML file. [Configuration](configuration.md) explains the "
                       "file and its values.\nOn a reload, a change to a *live* key applies to the "
                       "running child; any other restarts it.\n");
    for (enum key_scope scope = 0; scope < COUNT_OF(SCOPE_TITLES); scope++) {
        buffer_format(out, "\n## %s\n\n", SCOPE_TITLES[scope]);
        write_header(out, scope != SCOPE_TOP);
        for (const struct key *key = KEYS; key->name; key++)
            if (key->scope == scope)
                write_row(out, key, scope != SCOPE_TOP);
        for (const struct key *key = KEYS; key->name; key++)
            if (key->scope == scope)
                write_fields(out, key);
    }
}

/* The man page */

static void write_roff_line(struct buffer *out, const char *text)
{
    bool is_literal = false;
    if (*text == '.' || *text == '\'')
        buffer_string(out, "\\&");
    for (; *text; text++) {
        if (*text == '`')
            buffer_string(out, (is_literal = !is_literal) ? "\\fB" : "\\fR");
        else if (*text == '\\')
            buffer_string(out, "\\e");
        else if (*text == '-' && is_literal)
            buffer_string(out, "\\-");
        else
            buffer_char(out, *text);
    }
    buffer_char(out, '\n');
}

static void write_entry(struct buffer *out, const struct key *key, bool with_reload)
{
    CLEANUP(buffer_free) struct buffer tag = {0}, usual = {0};
    buffer_format(&tag, "`%s`: ", key->name);
    describe_type(&tag, key, false);
    buffer_string(out, ".TP\n");
    write_roff_line(out, buffer_text(&tag));
    write_roff_line(out, key->help);
    describe_default(&usual, key);
    if (usual.length) {
        bool is_required = !strcmp(buffer_text(&usual), "required");
        buffer_string(out, is_required ? "It is " : "Default: ");
        buffer_char(&usual, '.');
        write_roff_line(out, buffer_text(&usual));
    }
    if (with_reload && !(key->flags & KEY_LIVE))
        buffer_string(out, "A change restarts the child.\n");
    out->failed |= tag.failed || usual.failed;
    if (!has_own_fields(key))
        return;

    if (preface_of_fields(key))
        write_roff_line(out, preface_of_fields(key));
    buffer_string(out, ".RS\n");
    for (const struct key *field = key->fields; field->name; field++) {
        struct key row = field_of(key, field);
        write_entry(out, &row, false);
    }
    buffer_string(out, ".RE\n");
}

static void write_man(struct buffer *out)
{
    for (enum key_scope scope = 0; scope < COUNT_OF(SCOPE_TITLES); scope++) {
        buffer_format(out, ".SS %s\n", SCOPE_TITLES[scope]);
        for (const struct key *key = KEYS; key->name; key++)
            if (key->scope == scope)
                write_entry(out, key, scope != SCOPE_TOP);
    }
}

/* The schema */

static void write_json(struct buffer *out, const char *text)
{
    for (; *text; text++)
        buffer_char(out, *text == '\'' ? '"' : *text);
}

/* The list is for an editor to offer, and the pattern lets any letter case pass. */
static void write_words(struct buffer *out, const char *const *words)
{
    write_json(out, "{'enum': [");
    for (const char *const *word = words; *word; word++)
        buffer_format(out, "\"%s\"%s", *word, word[1] ? ", " : "");
    write_json(out, "]}, {'type': 'string', 'pattern': '^(");
    for (const char *const *word = words; *word; word++) {
        for (const char *at = *word; *at; at++)
            buffer_format(out, isalpha((unsigned char)*at) ? "[%c%c]" : "%c", *at, toupper(*at));
        buffer_string(out, word[1] ? "|" : ")$\"}, ");
    }
}

static void write_key_schema(struct buffer *out, const struct key *key, int indent);

static void write_fields_schema(struct buffer *out, const struct key *key, int indent)
{
    bool wrapped = key->type == TYPE_MOUNTS || key->type == TYPE_NETWORK;
    if (wrapped)
        write_json(out, key->type == TYPE_MOUNTS ? "{'type': 'array', 'items': "
                                                 : "{'type': 'object', 'additionalProperties': ");
    write_json(out, "{'type': ['object', 'null'], 'additionalProperties': false, "
                    "'patternProperties': {'^x-': {}}, 'properties': {\n");
    for (const struct key *field = key->fields; field->name; field++) {
        struct key row = field_of(key, field);
        buffer_format(out, "%*s\"%s\": ", indent + 2, "", row.name);
        write_key_schema(out, &row, indent + 2);
        buffer_string(out, field[1].name ? ",\n" : "\n");
    }
    buffer_format(out, "%*s}}%s, ", indent, "", wrapped ? "}" : "");
}

static void write_key_schema(struct buffer *out, const struct key *key, int indent)
{
    write_json(out, "{'description': ");
    json_string(out, key->help);
    write_json(out, ", 'anyOf': [");
    if (TYPES[key->type].schema) {
        write_json(out, TYPES[key->type].schema);
        buffer_string(out, ", ");
    }
    if (is_number(key))
        buffer_format(out,
                      "{\"type\": [\"%s\", \"string\"], \"minimum\": %d, \"maximum\": %d, "
                      "\"pattern\": \"^-?[0-9.]+$\"}, ",
                      key->type == TYPE_DECIMAL ? "number" : "integer", key->lowest, key->highest);
    if (words_of(key))
        write_words(out, words_of(key));
    if (key->flags & KEY_UNLIMITED)
        write_json(out, REF("unlimited") ", ");
    if (has_own_fields(key))
        write_fields_schema(out, key, indent);
    write_json(out, REF("variable") ", {'type': 'null'}]}");
}

static void write_place(struct buffer *out, enum key_place place, int indent)
{
    write_json(out, "'type': 'object', 'additionalProperties': false, "
                    "'patternProperties': {'^x-': {}}, 'properties': {");
    const char *joint = "";
    for (const struct key *key = KEYS; key->name; key++) {
        if (!key_belongs(key, place))
            continue;
        buffer_format(out, "%s\n%*s\"%s\": {\"$ref\": \"#/definitions/key_%s\"}", joint, indent + 2,
                      "", key->name, key->name);
        joint = ",";
    }
    buffer_format(out, "\n%*s}", indent, "");
}

static void write_schema(struct buffer *out)
{
    write_json(out, "{\n  '$schema': 'http://json-schema.org/draft-07/schema#',\n"
                    "  '$comment': 'Made from init/config/keys.c by `make generated`.',\n"
                    "  'title': 'A bonsai supervision tree',\n  ");
    write_place(out, PLACE_ROOT, 2);
    write_json(out, ",\n  'definitions': {\n");
    write_json(out, COMMON_DEFINITIONS);
    write_json(out, "    'unlimited': {'anyOf': [");
    write_words(out, (const char *const[]){"unlimited", NULL});
    out->length -= strlen(", ");
    write_json(out, "]},\n    'worker': {'required': ['name', 'command'], ");
    write_place(out, PLACE_WORKER, 4);
    write_json(out, "},\n    'supervisor': {'required': ['name'], "
                    "'anyOf': [{'required': ['children']}, {'required': ['dynamic']}], ");
    write_place(out, PLACE_SUPERVISOR, 4);
    write_json(out, "},\n    'defaults': {");
    write_place(out, PLACE_DEFAULTS, 4);
    buffer_char(out, '}');
    for (const struct key *key = KEYS; key->name; key++) {
        buffer_format(out, ",\n    \"key_%s\": ", key->name);
        write_key_schema(out, key, 4);
    }
    buffer_string(out, "\n  }\n}\n");
}

int main(int argc, char **argv)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    if (argc == 2 && !strcmp(argv[1], "keys")) {
        write_manual(&out);
    } else if (argc == 2 && !strcmp(argv[1], "man")) {
        write_man(&out);
    } else if (argc == 2 && !strcmp(argv[1], "schema")) {
        write_schema(&out);
    } else {
        fputs("usage: generate keys|man|schema\n", stderr);
        return 2;
    }
    return out.failed || fputs(buffer_text(&out), stdout) < 0 || fflush(stdout);
}
