/* Finds the command's descendants, from the parent ids in /proc. */
#include "host/descendants.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "host/procfs.h"
#include "model/alloc.h"
#include "model/message.h"

static struct descendant *list_all_processes(size_t *count)
{
    struct descendant *all = NULL;
    size_t size = 0;
    FILE *list = open_memstream((char **)&all, &size);
    DIR *folder = opendir("/proc");

    require_memory(list);
    for (pid_t id; (id = procfs_next_id(folder));) {
        const char *status = procfs_status(id, id);
        const struct descendant process = {id, (pid_t)proc_status_number(status, "PPid", 10),
                                           procfs_is_zombie(status)};

        require_memory(fwrite(&process, sizeof process, 1, list) == 1);
    }
    require_memory(fclose(list) == 0);
    *count = size / sizeof *all;
    return all;
}

struct descendant *list_descendants(size_t *count)
{
    size_t total;
    struct descendant *all = list_all_processes(&total);

    /* A breadth-first search, which swaps each process that it finds to the front of the array. */
    *count = 0;
    for (size_t searched = 0; searched <= *count; searched++) {
        const pid_t parent = searched ? all[searched - 1].id : getpid();

        for (size_t at = *count; at < total; at++) {
            const struct descendant process = all[at];

            if (process.parent == parent) {
                all[at] = all[*count];
                all[(*count)++] = process;
            }
        }
    }
    return all;
}

/* The process's id in its own PID namespace, or 0 if that is the command's namespace. */
static pid_t inner_id(pid_t process)
{
    const char *status = procfs_status(process, process);

    return procfs_level(status) ? procfs_id_at_level(status, "NSpid", INNERMOST_LEVEL) : 0;
}

pid_t descendant_in_namespace(uint64_t pid_namespace, pid_t id)
{
    size_t count;
    struct descendant *all = list_descendants(&count);
    pid_t found = 0;

    for (size_t at = 0; at < count && !found; at++) {
        char path[PROC_PATH_SIZE];
        const uint64_t its =
            pid_namespace_at(proc_task_path(path, all[at].id, all[at].id, "ns/pid"));

        /* If the command or the agent could not read the namespace's link, the id must do. */
        if (inner_id(all[at].id) == id &&
            (its == pid_namespace || !its || pid_namespace == UINT64_MAX))
            found = all[at].id;
    }
    free(all);
    return found;
}
