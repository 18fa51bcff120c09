#include "inspect.h"

#include "../host.h"

#include <errno.h>
#include <stdio.h>

static int describe(const struct options *options, struct buffer *out, struct error *error)
{
    struct host host;
    host_init(&host, true);
    if (options->mode == MODE_PRINT)
        return config_print(&host.config, &options->source, out, error);
    struct config *config;
    int result = config_load(&host.config, &options->source, &config, error);
    if (result < 0)
        return result;
    for (uint32_t i = 0; i < config->warnings.count; i++)
        fprintf(stderr, "bonsai: warning: %s\n", config->warnings.items[i]);
    result = options->mode == MODE_CHECK ? inspect_check(config, out, error)
                                         : inspect_what_if(config, options->what_if, out, error);
    config_free(config);
    return result;
}

/* Not inlined, or every start would touch the stack that this needs. */
__attribute__((noinline)) int inspect(const struct options *options)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    struct error error;
    int result = describe(options, &out, &error);
    if (result == 0 && out.failed)
        result = error_no_memory(&error);
    if (result == 0 && (fputs(buffer_text(&out), stdout) < 0 || fflush(stdout) != 0))
        result = error_system(&error, errno, "cannot write");
    if (result < 0)
        fprintf(stderr, "bonsai: %s\n", error.text);
    return result < 0 ? options->usage_status : 0;
}
