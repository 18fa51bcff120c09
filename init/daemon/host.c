#include "host.h"

#include "os/cgroup.h"
#include "os/files.h"

#include <string.h>
#include <unistd.h>

#define PIPE_PATIENCE (10 * SECOND)

static int read_patiently(const char *path, size_t limit, struct buffer *out)
{
    return files_read(path, limit, PIPE_PATIENCE, out);
}

static int read_at_once(const char *path, size_t limit, struct buffer *out)
{
    return files_read(path, limit, 0, out);
}

void host_init(struct host *host, bool may_wait)
{
    host->config = (struct config_host){
        .read = may_wait ? read_patiently : read_at_once,
        .glob = files_glob,
        .environment = (const char *const *)environ,
        .directory = getcwd(host->directory, sizeof host->directory) ? host->directory : ".",
        .hostname = gethostname(host->hostname, sizeof host->hostname) == 0 ? host->hostname : "",
        .cpus = cgroup_cpus,
    };
}
