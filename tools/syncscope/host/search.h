/*
 * Runs a program under many schedules, and shrinks the first that fails. Run 0 follows the default
 * policy. Each later run gets a seed that depends only on the search's seed and the run's number.
 * It may begin with a prefix from corpus.h. In an exhaustive search, dpor.h chooses the runs that
 * follow run 0.
 */
#ifndef SYNCSCOPE_HOST_SEARCH_H
#define SYNCSCOPE_HOST_SEARCH_H

#include <stdatomic.h>

#include "host/schedule.h"
#include "model/proof.h"

enum {
    DEFAULT_RUNS = 10000
};

#define ANY_NUMBER_OF_RUNS UINT64_MAX

struct search_options {
    uint64_t seed, runs;
    int64_t time;  /* in nanoseconds, after which no run is begun; or 0 for no limit */
    unsigned jobs; /* 0 for one a processor */
    struct conditions conditions; /* all but `processors` */
    bool passes[256];             /* the exit statuses, besides 0, that are no failure */
    bool is_exhaustive;
    bool quiet; /* show no progress */
};

struct search_result {
    uint64_t runs; /* up to and including the one that ended the search */
    int64_t duration;
    struct result last;       /* of the run that failed or was stopped; otherwise of run 0 */
    long system_call;         /* for which that run was stopped */
    struct schedule schedule; /* of that run, and shrunk if it failed */
    uint32_t unshrunk_count;  /* its deviations before shrinking */
    bool is_repeatable;       /* it failed alike a second time */
    struct proof proof;       /* of an exhaustive search in which no run failed */
    bool is_single_threaded;  /* so there was no other schedule to try */
};

/* Keeps the number of finished runs in `progress`, which another thread may read at any time. */
struct search_result search_run(char **command, const struct search_options *options,
                                _Atomic uint64_t *progress);

#endif
