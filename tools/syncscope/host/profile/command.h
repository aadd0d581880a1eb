/*
 * `syncscope profile`: runs a program under the profiler's agent, keeps the profile's file up to
 * date while it runs, and prints a summary when it ends.
 */
#ifndef SYNCSCOPE_HOST_PROFILE_COMMAND_H
#define SYNCSCOPE_HOST_PROFILE_COMMAND_H

#include <stdbool.h>
#include <stdint.h>

struct profile_options {
    char **command;
    const char *path;
    /* What is at `path` is moved here first. If this is NULL, only a profile may be replaced. */
    const char *backup_path;
    uint64_t memory_limit; /* in bytes */
    int64_t delay;         /* in nanoseconds */
    bool keep_recursion, quiet, has_timeline;
};

/* Returns only in the supervisor process, whose exit status the shell does not see. */
void profile_run(const struct profile_options *options);

#endif
