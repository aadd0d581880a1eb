/* Runs a program under many schedules, and shrinks the first that fails. */
#ifndef SYNCSCOPE_HOST_SEARCH_H
#define SYNCSCOPE_HOST_SEARCH_H

#include "host/schedule.h"
#include "host/worker.h"

struct search {
    char **command;
    uint64_t seed, runs;
    unsigned jobs; /* 0 for one a processor */
    bool quiet, fires_any_timeout;

    /* What came of it. */
    _Atomic uint64_t done; /* it is kept up to date during the search */
    int64_t duration;
    struct result last;       /* of the run that failed or stopped; otherwise of the first */
    long system_call;         /* that it stopped for */
    struct schedule schedule; /* if it failed or stopped */
    uint32_t unshrunk_count;
    bool is_repeatable;
    bool is_only_schedule; /* there was nothing to choose */
};

void search_run(struct search *search);

#endif
