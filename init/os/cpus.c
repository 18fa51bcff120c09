#include "os/cgroup.h"

#include "cgroup_files.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_CPUS = 8192
};

static uint32_t by_affinity(void)
{
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof sets, sets) ? 1 : (uint32_t)CPU_COUNT_S(sizeof sets, sets);
}

/* Rounds up. No quota is written "max" or "-1". */
static uint32_t by_quota(long long quota, long long period)
{
    return quota > 0 && period > 0 ? (uint32_t)MIN((quota - 1) / period + 1, MOST_CPUS) : MOST_CPUS;
}

/* The lowest quota from this cgroup upwards. Closes the folder. */
static uint32_t by_cgroup_v2(int folder)
{
    uint32_t cpus = MOST_CPUS;
    while (folder >= 0) {
        char text[64], *period;
        files_peek_at(folder, "cpu.max", text, sizeof text);
        long long quota = strtoll(text, &period, 10);
        uint32_t here = by_quota(quota, strtoll(period, NULL, 10));
        cpus = MIN(cpus, here);
        bool has_parent = !faccessat(folder, "../cgroup.controllers", F_OK, 0);
        int parent = has_parent ? cgroup_folder_open(folder, "..") : -1;
        close(folder);
        folder = parent;
    }
    return cpus;
}

/* Runtimes mount a container's own v1 cgroup at the top. */
static uint32_t by_cgroup_v1(void)
{
    char quota[32], period[32];
    files_peek("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota, sizeof quota);
    files_peek("/sys/fs/cgroup/cpu/cpu.cfs_period_us", period, sizeof period);
    return by_quota(strtoll(quota, NULL, 10), strtoll(period, NULL, 10));
}

uint32_t cgroup_cpus(void)
{
    char path[PATH_MAX];
    uint32_t v2 = by_cgroup_v2(cgroup_folder_own(&BUFFER_OVER(path)));
    uint32_t v1 = by_cgroup_v1(), allowed = by_affinity();
    return MAX(1, MIN(allowed, MIN(v1, v2)));
}
