/*
 * Questions about every process on the machine: who is whose child, and who has a file open or
 * mapped. Each answer takes a scan of /proc, which is kept until neighbours_forget().
 */
#ifndef SYNCSCOPE_HOST_INSPECT_NEIGHBOURS_H
#define SYNCSCOPE_HOST_INSPECT_NEIGHBOURS_H

#include "host/inspect/target.h"

struct neighbour {
    pid_t id, parent;
    uid_t user;
    bool is_zombie;
    struct neighbour *first_child, *next_sibling;
    bool hides_files; /* we may not list its descriptors. Known once those have been scanned */
};

/* NULL if there is no such process. */
const struct neighbour *neighbour_by_id(struct inspection *inspection, pid_t id);

/* Whether a thread has that id, and we may not read it. */
bool neighbour_is_hidden(pid_t thread);

struct open_file {
    const struct neighbour *process;
    pid_t thread; /* under which /proc shows the descriptor */
    int descriptor;
    struct open_file *next;
};

/* The list of descriptors of the anonymous pipe with that inode. */
const struct open_file *neighbours_with_pipe(struct inspection *inspection, uint64_t inode);

/* The list of descriptors through which a lock is held on a file with that inode, on any device. */
const struct open_file *neighbours_with_file_lock(struct inspection *inspection, uint64_t inode);

/* The processes that have a shared mapping of the same file or memory object. */
const pid_t *neighbours_that_map(struct inspection *inspection,
                                 const struct target_mapping *mapping, size_t *count);

void neighbours_forget(struct inspection *inspection);

/* These three are about one descriptor. */

/* Its link in /proc, such as "pipe:[12]" or a path. Returns `text`, which may be empty. */
const char *descriptor_link(pid_t thread, int descriptor, char *text, size_t size);

/* The inode of an anonymous pipe, or 0 for anything else. */
uint64_t descriptor_pipe(pid_t thread, int descriptor);

/* Its file in fdinfo, until the next call. The caller may write to the text. */
char *descriptor_info(pid_t thread, int descriptor);

#endif
