/* What the command reads from /proc beyond base/proc.h, which the agent shares. */
#ifndef SYNCSCOPE_HOST_PROCFS_H
#define SYNCSCOPE_HOST_PROCFS_H

#include <dirent.h>
#include <stdio.h>

#include "base/proc.h"

/* A thread's "status" file, or "" if it has gone. The next call reuses the buffer. */
const char *procfs_status(pid_t process, pid_t thread);

/*
 * The next entry whose name is a number above 0. After the last it closes `folder`, and returns 0.
 * `folder` may be NULL.
 */
pid_t procfs_next_id(DIR *folder);

/* Whether the whole process has ended, from the status of its main thread. */
bool procfs_is_zombie(const char *status);

/*
 * A thread of the process that has not ended, or 0. Once the main thread has, /proc shows the
 * memory and the descriptors only under another.
 */
pid_t procfs_living_thread(pid_t process);

enum {
    INNERMOST_LEVEL = 64 /* deeper than PID namespaces can nest */
};

/*
 * A field such as NSpid has an id for each PID namespace, from ours at level 0 to the process's
 * own. This gives the one at that level, or else the last. It gives 0 if there is no such field.
 */
pid_t procfs_id_at_level(const char *status, const char *name, unsigned level);

/* The level of the process's own PID namespace. */
unsigned procfs_level(const char *status);

/* Reads the file "maps" line by line. It is closed once procfs_maps_next() has returned false. */
struct procfs_maps {
    FILE *file;
    char *line;
    size_t room;
};

struct procfs_mapping {
    struct proc_mapping range;
    uint64_t offset, device, inode;
    const char *path; /* until the next line is read. Empty if it has none */
};

/* `thread` is the id of any thread. If its file cannot be read, there are no lines. */
struct procfs_maps procfs_maps_open(pid_t thread);
bool procfs_maps_next(struct procfs_maps *maps, struct procfs_mapping *mapping);

#endif
