/* Diagnoses a snapshot in which every thread waits, though there is no cycle to blame. */
#ifndef SYNCSCOPE_ANALYSIS_ALL_BLOCKED_H
#define SYNCSCOPE_ANALYSIS_ALL_BLOCKED_H

#include "analysis/wait_graph.h"
#include "model/finding_kinds.h"

/*
 * Whether every thread that is alive is in a stable wait with no deadline. A fiber that is in no
 * wait does not count, since it needs a thread to run it.
 */
bool all_threads_are_blocked(const struct thread_snapshot *snapshot);

struct all_blocked {
    /*
     * FINDING_DEADLOCK with CAUSE_CONDVAR if `holder` waits on a condvar while it holds a lock that
     * `waiter` needs, which makes `waiter` the likely signaller. Otherwise FINDING_STUCK_WAIT, and
     * both are NO_ROW.
     */
    enum finding_kind kind;
    enum cause cause;
    uint32_t holder, waiter;
};

/* The finding to report if nothing outside the snapshot can wake a thread either. */
struct all_blocked all_blocked_diagnose(const struct wait_graph *graph);

#endif
