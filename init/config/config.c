#include "config/config.h"

#include "base/text.h"
#include "bind/binder.h"
#include "read/yaml_reader.h"
#include "yaml_writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static reader_function *const READERS[FORMAT_PROCFILE + 1] = {
    [FORMAT_YAML] = native_read,
    [FORMAT_SUPERVISORD] = supervisord_read,
    [FORMAT_PROCFILE] = procfile_read,
};

enum config_format config_format_of(const struct config_source *source)
{
    const char *name = text_base_name(source->path), *dot = strrchr(name, '.') ?: "";
    if (source->format != FORMAT_BY_NAME)
        return source->format;
    if (!strncasecmp(name, "Procfile", strlen("Procfile")) || !strcasecmp(dot, ".Procfile"))
        return FORMAT_PROCFILE;
    return !strcasecmp(dot, ".conf") || !strcasecmp(dot, ".ini") ? FORMAT_SUPERVISORD : FORMAT_YAML;
}

static int read_document(struct reader *reader, struct doc **root)
{
    return READERS[config_format_of(reader->source)](reader, root);
}

/* One reading and binding. It lives on the stack, and its document goes with it. */
struct load {
    struct arena document;
    struct reader reader;
    struct binder binder;
    /* Holds a usual document, which from malloc would leave part-used pages behind. */
    uint64_t first_memory[1024];
};

static bool load_begin(struct load *load, const struct config_host *host,
                       const struct config_source *source, struct config *base, struct error *error)
{
    memset(load, 0, sizeof *load); /* padding too, since blocks are shared by their bytes */
    arena_lend(&load->document, load->first_memory, sizeof load->first_memory);
    load->reader =
        (struct reader){host, source, &load->document, .error = error, .warnings.kind = DOC_LIST};
    struct binder *binder = &load->binder;
    binder->reader = &load->reader;
    binder->config = calloc(1, sizeof *binder->config);
    if (!binder->config) {
        binder->status = error_no_memory(error);
        return false;
    }
    binder->config->references = 1;
    binder->config->base = base;
    binder->last_worker = &binder->config->workers;
    return true;
}

/* Hands the config over if all went well and `config` is not NULL. */
static int load_end(struct load *load, struct config **config)
{
    struct binder *binder = &load->binder;
    if (!binder->status && !binder->unsure)
        bind_check_probes(binder);
    struct lookup *lookups[] = {&binder->texts, &binder->blocks, &binder->workers, &binder->names,
                                &binder->files};
    for (size_t i = 0; i < COUNT_OF(lookups); i++)
        lookup_free(lookups[i]);
    if (!binder->status)
        binder->config->sources =
            binder_need(binder, arena_copy(&binder->config->arena, binder->sources.data,
                                           binder->sources.length));
    buffer_free(&binder->sources);
    buffer_free(&binder->scratch);
    arena_free(&load->document);
    if (binder->status || !config) {
        config_free(binder->config);
        return binder->status;
    }
    if (binder->config->base)
        binder->config->base->references++;
    *config = binder->config;
    return 0;
}

static void keep_warnings(struct binder *binder)
{
    const struct doc *warnings = &binder->reader->warnings;
    struct config *config = binder->config;
    const char **items =
        binder_need(binder, arena_array(&config->arena, warnings->count, sizeof *items));
    config->warnings.items = items;
    DOC_EACH(warning, warnings)
        if (items)
            items[config->warnings.count++] = binder_keep_string(binder, warning->text);
}

static bool read_and_bind(struct load *load, struct doc **root)
{
    return binder_check(&load->binder, read_document(&load->reader, root)) &&
           bind_root(&load->binder, *root);
}

int config_load(const struct config_host *host, const struct config_source *source,
                struct config **config, struct error *error)
{
    struct load load;
    struct doc *root;
    if (load_begin(&load, host, source, NULL, error) && read_and_bind(&load, &root))
        keep_warnings(&load.binder);
    return load_end(&load, config);
}

int config_print(const struct config_host *host, const struct config_source *source,
                 struct buffer *out, struct error *error)
{
    struct load load;
    struct doc *root;
    load.reader.printing = load_begin(&load, host, source, NULL, error);
    if (load.reader.printing && read_and_bind(&load, &root)) {
        DOC_EACH(warning, &load.reader.warnings)
            yaml_write_comment(out, warning->text);
        if (binder_check(&load.binder, yaml_write(out, root, error)) && out->failed)
            binder_need(&load.binder, NULL);
    }
    return load_end(&load, NULL);
}

int config_load_child(const struct config_host *host, const struct child_spec *supervisor,
                      const char *file, const char *yaml, size_t length, struct config **config,
                      struct error *error)
{
    const struct config_source source = {.path = file, .format = FORMAT_YAML};
    struct load load;
    struct doc *root;
    if (!supervisor->supervisor)
        return error_set(error, EINVAL, "%s is not a supervisor", supervisor->name);
    /* Only inherited defaults tie the child to the config that they are in. */
    struct config *base = supervisor->supervisor->recipe ? supervisor->config : NULL;
    if (load_begin(&load, host, &source, base, error) &&
        binder_check(&load.binder, yaml_read_text(&load.reader, file, yaml, length, &root)))
        bind_added_child(&load.binder, supervisor, root);
    return load_end(&load, config);
}

int config_scale(const struct config_host *host, const struct child_spec *group, uint32_t count,
                 struct config **config, struct error *error)
{
    const struct config_source source = {.format = FORMAT_YAML};
    struct load load;
    if (!group->supervisor || !group->supervisor->replicated)
        return error_set(error, EINVAL, "%s has no replicas", group->name);
    if (count >= MAX_CHILDREN)
        return error_set(error, EINVAL, "a group must have fewer than %d replicas", MAX_CHILDREN);
    /* Based on the config that first made the group, so that scalings form no chain. */
    if (load_begin(&load, host, &source, group->supervisor->recipe->group->config, error))
        bind_scaled_group(&load.binder, group, count);
    return load_end(&load, config);
}

void config_free(struct config *config)
{
    if (config)
        arena_free(&config->arena);
    free(config);
}
