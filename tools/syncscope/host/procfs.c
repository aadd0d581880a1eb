/* Small helpers for reading /proc in the command. */
#include "host/procfs.h"

#include <stdlib.h>
#include <string.h>

const char *procfs_status(pid_t process, pid_t thread)
{
    static char text[1 << 14];

    (void)proc_read_task_file(process, thread, "status", text, sizeof text);
    return text;
}

pid_t procfs_next_id(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

        if (id > 0)
            return id;
    }
    if (folder)
        closedir(folder);
    return 0;
}

/* The state is Z too if only the main thread has ended, so count the threads. */
bool procfs_is_zombie(const char *status)
{
    return *proc_status_field(status, "State") == 'Z' &&
           proc_status_number(status, "Threads", 10) <= 1;
}

static bool is_living(pid_t process, pid_t thread)
{
    const char letter = *proc_status_field(procfs_status(process, thread), "State");

    return letter && letter != 'Z' && letter != 'X';
}

pid_t procfs_living_thread(pid_t process)
{
    char path[PROC_PATH_SIZE];

    if (is_living(process, process))
        return process;
    (void)snprintf(path, sizeof path, "/proc/%d/task", process);

    DIR *folder = opendir(path);
    for (pid_t thread; (thread = procfs_next_id(folder));) {
        if (is_living(process, thread)) {
            (void)closedir(folder);
            return thread;
        }
    }
    return 0;
}

pid_t procfs_id_at_level(const char *status, const char *name, unsigned level)
{
    const char *ids = proc_status_field(status, name);
    uint64_t id = proc_parse_number(&ids, 10);

    for (; level > 0 && *ids++ == '\t'; level--)
        id = proc_parse_number(&ids, 10);
    return (pid_t)id;
}

unsigned procfs_level(const char *status)
{
    unsigned level = 0;

    for (const char *at = proc_status_field(status, "NSpid"); *at && *at != '\n'; at++)
        level += *at == '\t';
    return level;
}

struct procfs_maps procfs_maps_open(pid_t thread)
{
    char path[PROC_PATH_SIZE];

    return (struct procfs_maps){.file = fopen(proc_task_path(path, thread, thread, "maps"), "re")};
}

/* A line is "START-END rw-p OFFSET MAJOR:MINOR INODE PATH". */
bool procfs_maps_next(struct procfs_maps *maps, struct procfs_mapping *mapping)
{
    while (maps->file && getline(&maps->line, &maps->room, maps->file) > 0) {
        maps->line[strcspn(maps->line, "\n")] = '\0';
        if (!proc_parse_mapping(maps->line, &mapping->range))
            continue;

        const char *at = strchr(maps->line, ' ') + strlen(" rw-p");
        mapping->offset = proc_parse_number(&at, 16);
        mapping->device = proc_parse_number(&at, 16) << 32;
        at += *at == ':';
        mapping->device |= proc_parse_number(&at, 16);
        mapping->inode = proc_parse_number(&at, 10);
        mapping->path = at + strspn(at, " ");
        return true;
    }
    if (maps->file)
        (void)fclose(maps->file);
    free(maps->line);
    *maps = (struct procfs_maps){0};
    return false;
}
