/*
 * `syncscope check`: runs a program under the checker's agent, prints findings as they come, ends
 * the program if it hangs, and gives a verdict on the run.
 */
#ifndef SYNCSCOPE_HOST_CHECK_H
#define SYNCSCOPE_HOST_CHECK_H

#include <stdbool.h>
#include <stdint.h>

#include "host/suppress.h"

struct check_options {
    char **command;
    const char *json_path, *debug_folder; /* either may be NULL */
    struct suppressions suppressions;
    uint64_t stall_time;   /* in nanoseconds */
    uint64_t timeout;      /* in nanoseconds, or 0 for none */
    uint64_t memory_limit; /* in bytes */
    bool keep_running, quiet;
};

/*
 * Replaces an earlier run's result in the --json file with an empty, inconclusive one. `path` may
 * be NULL. Exits if it fails.
 */
void check_clear_json(const char *path);

/* Returns only in the supervisor process, whose exit status the shell does not see. */
void check_run(const struct check_options *options);

#endif
