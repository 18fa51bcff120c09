/*
 * Turns a document into a config. A function here that fails returns false or NULL, and leaves the
 * errno in binder.status. False with no status means that the value cannot be known yet, as with a
 * variable under --print: that key is then skipped, and so are the checks across keys.
 */
#pragma once

#include "../keys.h"
#include "../lookup.h"
#include "../read/reader.h"

/* What binding more children needs once the document is gone. */
struct recipe {
    const struct recipe *outer;
    const struct doc *defaults;       /* of one supervisor; NULL in a group of replicas */
    const struct doc *replica;        /* the worker that a group of replicas was made from */
    const struct child_spec *group;   /* as first bound */
    const struct policy_spec *policy; /* of each replica */
    const struct worker_spec *shared; /* the block of every replica, unless they differ */
};

/* An env file or a profile, kept so that children bound later see what their siblings saw. */
struct loaded_file {
    const struct loaded_file *next;
    const char *path;
    const void *content;
    enum value_type type;
};

/* The values that a map gives, or inherits, for each of KEYS. */
struct given {
    const struct doc *of[KEY_COUNT];
};

/* A supervisor whose children are being bound. */
struct parent {
    const struct supervisor_spec *spec;
    struct given defaults;
    bool has_env; /* `env` holds what a worker with none of its own gets */
    struct strings env;
};

struct binder {
    struct reader *reader;
    struct config *config;
    int status;
    bool unsure;     /* some value was skipped */
    bool rehearsing; /* checking keys that no worker uses yet, so its own variables are missing */
    size_t work;
    struct lookup texts, blocks, workers, names, files;
    struct buffer scratch;
    struct buffer sources; /* holds config.sources until the end */
    const char *last_file, *last_file_kept;
    struct worker_spec **last_worker; /* the end of config.workers */
    uint64_t longest_stop;
    bool has_resources;
    const struct tcp_probe *tcp_probes;

    /* The table's defaults, read once. */
    struct policy_spec policy;
    struct supervisor_spec supervisor;
    struct worker_spec worker;

    /* The worker being bound. */
    const char *name, *replica;
    struct strings env;
    bool personal; /* a value has used its name or its number */
};

/* binder.c: failures, shared memory and variables */

bool binder_fail(struct binder *binder, struct origin origin, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* "KEY: expected WHAT, not VALUE", with the value as written. */
bool binder_expected(struct binder *binder, const struct key *key, const struct doc *doc,
                     const char *format, ...) PRINTF_LIKE(4, 5);
/* Adds "; did you mean ...?" to the failure, unless `best` is NULL. */
bool binder_suggest(struct binder *binder, const char *best);
/* Takes the result of a call that has set the error itself. */
bool binder_check(struct binder *binder, int result);
/* Passes a pointer through; NULL is a failure to allocate. */
void *binder_need(struct binder *binder, const void *allocated);
/* Charges for about this many bytes of work, which inheritance and replicas multiply. */
bool binder_spend(struct binder *binder, struct origin origin, size_t work);

/* Each returns a copy in the config, the same one for equal content. */
const char *binder_keep_text(struct binder *binder, const char *text, size_t length);
const char *binder_keep_string(struct binder *binder, const char *string);
const char *binder_keep_scratch(struct binder *binder);
const void *binder_keep(struct binder *binder, const void *bytes, size_t size);
bool binder_keep_origin(struct binder *binder, struct origin origin, struct origin *kept);
bool binder_pack_origin(struct binder *binder, struct origin origin, struct packed_origin *packed);
struct doc *binder_keep_doc(struct binder *binder, const struct doc *doc);
/* Zeroed, and freed with the document. */
void *binder_temporary(struct binder *binder, size_t count, size_t size);

/* A scalar with its variables expanded; it may be empty. `sees_env` adds the worker's own. */
const char *binder_expand(struct binder *binder, const struct key *key, const struct doc *doc,
                          bool sees_env);
/* The same for a value that may not be empty. */
const char *binder_text(struct binder *binder, const struct key *key, const struct doc *doc);

typedef const void *file_loader(struct binder *binder, const char *path, struct origin asked);
/* The content of the file that `doc` names, which `load` makes only once. */
const void *binder_file(struct binder *binder, const struct key *key, const struct doc *doc,
                        file_loader *load);

/* value.c: any key, by its type */

typedef bool value_binder(struct binder *binder, const struct key *key, const struct doc *doc,
                          void *field);

/* `base` is the struct that the key's offsets refer to. */
bool bind_key(struct binder *binder, const struct key *key, const struct doc *doc, void *base);
bool bind_fallback(struct binder *binder, const struct key *key, void *base);
/* Fails with the nearest of the table's keys. */
bool bind_unknown_field(struct binder *binder, const struct key *key, const struct doc *map,
                        const struct doc *item);
/* The one of key->fields that `map` chooses, or NULL. */
const struct key *bind_choice(struct binder *binder, const struct key *key, const struct doc *map);
/* A list, or one value in place of a list, as a kept array. */
bool bind_list(struct binder *binder, const struct key *key, const struct doc *doc,
               value_binder *bind_item, size_t size, const void **items, uint32_t *count);
bool bind_is_map(struct binder *binder, const struct key *key, const struct doc *doc);
/* The item of a map, unless it is missing or says `null`. */
const struct doc *doc_given(const struct doc *item);

value_binder bind_map, bind_strings, bind_located;

/* scalar.c */
value_binder bind_boolean, bind_keyword, bind_integer, bind_decimal, bind_duration, bind_size,
    bind_umask, bind_signal, bind_signals, bind_statuses, bind_text, bind_expanded, bind_cgroups;

/* setting.c */
value_binder bind_delay, bind_probe, bind_log, bind_stderr_log, bind_capabilities, bind_limits,
    bind_seccomp, bind_profile;

/* address.c, schedule.c and machine.c */
value_binder bind_address, bind_url, bind_listen, bind_schedule, bind_mounts, bind_network,
    bind_sysctl;

/* A tcp probe of what any worker has under `listen` is refused, once all of them are bound. */
bool bind_note_probe(struct binder *binder, const struct probe_spec *probe, const struct doc *doc);
bool bind_check_probes(struct binder *binder);

/* command.c and env.c */
value_binder bind_command;
bool command_keeps_shell(const struct doc *command);
/* NAME=VALUE, kept. */
const char *bind_assignment(struct binder *binder, const char *name, const char *value);
/* Sets binder.env from the defaults above and from `map`, which may be NULL. */
bool bind_env(struct binder *binder, struct parent *parent, const struct doc *map,
              const struct given *given);

/* worker.c */

/* Binds the keys of one scope that are given, over what `base` holds. */
bool bind_scope(struct binder *binder, const struct given *given, enum key_scope scope, void *base);
/* `usual` is the restart type where none is given, unless the child is significant. */
bool bind_policy(struct binder *binder, const struct parent *parent, const struct given *given,
                 enum restart_type usual, struct policy_spec *policy);
/* Every key of a worker but its command, for binder.name and binder.replica. */
bool bind_worker_keys(struct binder *binder, struct parent *parent, const struct doc *map,
                      const struct given *given, struct worker_spec *worker);
/* The config's one block with these settings. */
const struct worker_spec *bind_share_worker(struct binder *binder,
                                            const struct worker_spec *worker);

/* root.c and replicas.c */

bool bind_root(struct binder *binder, const struct doc *root);
bool bind_added_child(struct binder *binder, const struct child_spec *supervisor,
                      const struct doc *map);
bool bind_scaled_group(struct binder *binder, const struct child_spec *group, uint32_t count);
