#include "host/inspect/neighbours.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "host/procfs.h"

struct neighbours {
    struct table by_id;
    bool knows_pipes, knows_locks;
    struct table pipes, locks; /* from an inode to a list of struct open_file */
    struct memory_region memory;
};

static struct neighbour *neighbour_at(const struct neighbours *all, uint32_t row)
{
    return ((struct pointer_row *)table_row(&all->by_id, row))->value;
}

static struct neighbours *neighbours_of(struct inspection *inspection)
{
    if (inspection->neighbours)
        return inspection->neighbours;

    struct neighbours *all = inspection->neighbours = allocate_array(1, sizeof *all);
    DIR *folder = opendir("/proc");

    *all = (struct neighbours){POINTER_TABLE, .pipes = POINTER_TABLE, .locks = POINTER_TABLE};
    for (pid_t id; (id = procfs_next_id(folder));) {
        const char *status = procfs_status(id, id);
        const struct neighbour process = {id, (pid_t)proc_status_number(status, "PPid", 10),
                                          (uid_t)proc_status_number(status, "Uid", 10),
                                          .is_zombie = procfs_is_zombie(status)};

        if (*status)
            pointer_table_set(&all->by_id, (uint64_t)id,
                              region_copy(&all->memory, &process, sizeof process));
    }
    for (uint32_t row = all->by_id.count; row-- > 0;) {
        struct neighbour *child = neighbour_at(all, row);
        struct neighbour *parent = pointer_table_get(&all->by_id, (uint64_t)child->parent);

        if (parent) {
            child->next_sibling = parent->first_child;
            parent->first_child = child;
        }
    }
    return all;
}

const struct neighbour *neighbour_by_id(struct inspection *inspection, pid_t id)
{
    return pointer_table_get(&neighbours_of(inspection)->by_id, (uint64_t)id);
}

bool neighbour_is_hidden(pid_t thread)
{
    char text[2];

    errno = 0;
    return !proc_read_task_file(thread, thread, "syscall", text, sizeof text) &&
           (errno == EACCES || errno == EPERM);
}

void neighbours_forget(struct inspection *inspection)
{
    struct neighbours *all = inspection->neighbours;

    if (!all)
        return;
    table_clear(&all->by_id);
    table_clear(&all->pipes);
    table_clear(&all->locks);
    region_free(&all->memory);
    free(all);
    inspection->neighbours = NULL;
}

const char *descriptor_link(pid_t thread, int descriptor, char *text, size_t size)
{
    char path[PROC_PATH_SIZE];

    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", thread, descriptor);

    const ssize_t length = readlink(path, text, size - 1);
    text[length < 0 ? 0 : length] = '\0';
    return text;
}

uint64_t descriptor_pipe(pid_t thread, int descriptor)
{
    char link[32];

    return starts_with(descriptor_link(thread, descriptor, link, sizeof link), "pipe:[")
               ? strtoull(link + strlen("pipe:["), NULL, 10)
               : 0;
}

char *descriptor_info(pid_t thread, int descriptor)
{
    static char text[1 << 20];
    char name[32];

    (void)snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    (void)proc_read_task_file(thread, thread, name, text, sizeof text);
    return text;
}

/*
 * A line is "lock:\t1: FLOCK  ADVISORY  WRITE 12 fe:00:3456 0 EOF". Unlike stat(), this asks no
 * file system, which might hang.
 */
static uint64_t descriptor_locked_inode(pid_t thread, int descriptor)
{
    char link[2];
    const char *line = *descriptor_link(thread, descriptor, link, sizeof link) == '/'
                           ? proc_status_field(descriptor_info(thread, descriptor), "lock")
                           : "";
    const char *colon = memrchr(line, ':', strcspn(line, "\n"));

    return colon ? strtoull(colon + 1, NULL, 10) : 0;
}

static void index_descriptors(struct neighbours *all, struct table *index,
                              uint64_t inode_of(pid_t thread, int descriptor))
{
    for (uint32_t row = 0; row < all->by_id.count; row++) {
        struct neighbour *process = neighbour_at(all, row);
        const pid_t thread = process->is_zombie ? 0 : procfs_living_thread(process->id);
        char path[PROC_PATH_SIZE];
        DIR *folder = thread ? opendir(proc_task_path(path, thread, thread, "fd")) : NULL;

        process->hides_files = thread && (folder ? neighbour_is_hidden(thread) : errno == EACCES);
        for (const struct dirent *entry; folder && (entry = readdir(folder));) {
            const int descriptor = (int)strtol(entry->d_name, NULL, 10);
            const uint64_t inode = *entry->d_name == '.' ? 0 : inode_of(thread, descriptor);

            if (!inode)
                continue;

            const struct open_file file = {process, thread, descriptor,
                                           pointer_table_get(index, inode)};
            pointer_table_set(index, inode, region_copy(&all->memory, &file, sizeof file));
        }
        if (folder)
            (void)closedir(folder);
    }
}

const struct open_file *neighbours_with_pipe(struct inspection *inspection, uint64_t inode)
{
    struct neighbours *all = neighbours_of(inspection);

    if (!all->knows_pipes)
        index_descriptors(all, &all->pipes, descriptor_pipe);
    all->knows_pipes = true;
    return pointer_table_get(&all->pipes, inode);
}

const struct open_file *neighbours_with_file_lock(struct inspection *inspection, uint64_t inode)
{
    struct neighbours *all = neighbours_of(inspection);

    if (!all->knows_locks)
        index_descriptors(all, &all->locks, descriptor_locked_inode);
    all->knows_locks = true;
    return pointer_table_get(&all->locks, inode);
}

const pid_t *neighbours_that_map(struct inspection *inspection,
                                 const struct target_mapping *mapping, size_t *count)
{
    struct neighbours *all = neighbours_of(inspection);
    pid_t *sharers = NULL;

    *count = 0;
    for (uint32_t row = 0; row < all->by_id.count; row++) {
        const pid_t id = neighbour_at(all, row)->id;
        struct procfs_maps maps = procfs_maps_open(procfs_living_thread(id));
        bool shares = false;

        for (struct procfs_mapping line; procfs_maps_next(&maps, &line);)
            shares |= line.range.is_shared && line.inode == mapping->inode &&
                      line.device == mapping->device;
        if (shares)
            *APPEND(&all->memory, sharers, *count) = id;
    }
    return sharers;
}
