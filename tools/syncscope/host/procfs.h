/* What the command reads from /proc beyond base/proc.h, which the agent shares. */
#ifndef SYNCSCOPE_HOST_PROCFS_H
#define SYNCSCOPE_HOST_PROCFS_H

#include <dirent.h>
#include <sys/types.h>

/* A thread's "status" file, or "" if it has gone. The next call reuses the buffer. */
const char *procfs_status(pid_t process, pid_t thread);

/*
 * The next entry whose name is a number above 0. After the last it closes `folder`, and returns 0.
 * `folder` may be NULL.
 */
pid_t procfs_next_id(DIR *folder);

#endif
