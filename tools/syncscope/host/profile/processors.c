#include "host/profile/processors.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/text.h"

/* The number that is the file's nth field, from 0. It is 0 if it is missing or is "max". */
static double read_number(const char *folder, const char *name, int field)
{
    char path[PATH_MAX + 32], text[64] = "";
    char *at = text;

    (void)snprintf(path, sizeof path, "%s/%s", folder, name);

    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    (void)!fgets(text, sizeof text, file);
    (void)fclose(file);
    for (; field > 0 && *at; at++)
        field -= *at == ' ';
    return strtod(at, NULL);
}

int64_t machine_idle_time(void)
{
    return (int64_t)(read_number("/proc", "uptime", 1) * 1e9);
}

static uint64_t quota_of(const char *folder, bool is_version_2)
{
    const int64_t time =
        (int64_t)read_number(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    const int64_t period = (int64_t)read_number(
        folder, is_version_2 ? "cpu.max" : "cpu.cfs_period_us", is_version_2 ? 1 : 0);

    return time > 0 && period > 0 ? (uint64_t)((time - 1) / period + 1) : UINT32_MAX;
}

/* Each line is "NUMBER:CONTROLLERS:PATH". That of version 2 names no controller. */
uint32_t cgroup_quota(const char *membership, const char *root)
{
    uint64_t least = UINT32_MAX;

    for (const char *at = membership; (at = strchr(at, ':')); at = strchrnul(at, '\n')) {
        const bool is_version_2 = starts_with(at, "::");
        const char *path = strchr(at + 1, ':');
        char folder[PATH_MAX];

        if (!path || !(is_version_2 || starts_with(at, ":cpu:") || starts_with(at, ":cpu,") ||
                       starts_with(at, ":cpuacct,cpu:")))
            continue;
        /* A container may show its cgroup's whole path, but mount that cgroup as the root. */
        for (int length = (int)strcspn(++path, "\n"); length >= 0; length--) {
            if (!strchr("/\n", path[length]))
                continue;
            (void)snprintf(folder, sizeof folder, "%s%s%.*s", root, is_version_2 ? "" : "/cpu",
                           length, path);

            const uint64_t quota = quota_of(folder, is_version_2);
            least = quota < least ? quota : least;
        }
    }
    return (uint32_t)least;
}

void processors_note_thread(struct processors *processors, pid_t thread)
{
    cpu_set_t allowed;

    if (sched_getaffinity(thread, sizeof allowed, &allowed) == 0)
        CPU_OR(&processors->allowed, &processors->allowed, &allowed);
}

void processors_note_process(struct processors *processors, pid_t process)
{
    char membership[4 * PATH_MAX];

    if (!proc_read_task_file(process, process, "cgroup", membership, sizeof membership))
        return;

    const uint32_t quota = cgroup_quota(membership, "/sys/fs/cgroup");
    processors->quota = quota > processors->quota ? quota : processors->quota;
}

uint32_t processors_count(const struct processors *processors)
{
    struct processors known = *processors;

    if (CPU_COUNT(&known.allowed) == 0)
        processors_note_thread(&known, getpid());

    /* A machine can have more processors than the set has room for. */
    const uint32_t count = (uint32_t)(CPU_COUNT(&known.allowed) ? CPU_COUNT(&known.allowed)
                                                                : sysconf(_SC_NPROCESSORS_ONLN));
    return known.quota && known.quota < count ? known.quota : count;
}
