/*
 * Runs a workload as a discrete-event simulation. The threads that have work share the processors
 * equally. A lock's waiters queue in order, and a woken one takes a while to run.
 */
#ifndef SYNCSCOPE_ANALYSIS_TRACE_SIMULATION_H
#define SYNCSCOPE_ANALYSIS_TRACE_SIMULATION_H

#include "analysis/trace/workload.h"

struct scenario {
    uint32_t processors;
    uint32_t halved; /* the holds that end at this node take half as long. NO_ROW for none */
    bool hands_over; /* an unlock gives the lock to its first waiter, so that nobody can overtake */
    /* Doubtful sleeps take half as long too, and so do all sleeps of the threads flagged here. */
    const bool *pollers; /* one for each thread, or NULL to keep every sleep */
    bool keeps_pace; /* a doubtful sleep ends no sooner than it did, as one for a deadline would */
};

/* When the process would end. 0 if it never would, since its threads block each other. */
int64_t simulate(const struct workload *workload, struct scenario scenario);

#endif
