/*
 * `syncscope explore`: searches for a schedule that makes a program fail, or replays a saved one,
 * and gives the verdict.
 */
#ifndef SYNCSCOPE_HOST_EXPLORE_H
#define SYNCSCOPE_HOST_EXPLORE_H

#include <stdbool.h>

#include "host/search.h"
#include "host/suppress.h"

struct explore_options {
    char **command;
    struct search_options search;
    struct suppressions suppressions; /* only those for data races apply */
    const char *save_path;
    const char *replay_path; /* NULL to search */
    const char *json_path;   /* or NULL */
    bool under_gdb;          /* only with `replay_path`, and without `json_path` */
};

/*
 * Replaces an earlier run's result in the --json file with an empty, inconclusive one. `path` may
 * be NULL. Exits if it fails.
 */
void explore_clear_json(const char *path);

/* Returns the exit status. */
int explore_run(const struct explore_options *options);

#endif
