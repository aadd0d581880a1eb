/* Diagnoses a snapshot in which every thread waits. */
#include "analysis/all_blocked.h"

bool all_threads_are_blocked(const struct thread_snapshot *snapshot)
{
    for (uint32_t row = 0; row < snapshot->threads.count; row++) {
        const struct snapshot_thread *thread = snapshot_thread_at(snapshot, row);
        const bool is_fiber_that_only_holds = thread->id < 0 && !thread->wait.id;

        if (thread->liveness == THREAD_IS_ALIVE && !is_fiber_that_only_holds &&
            (!thread->wait.is_stable || thread->wait.has_deadline))
            return false;
    }
    return true;
}

static enum kind kind_waited_for(const struct wait_graph *graph, uint32_t thread)
{
    return snapshot_thread_at(graph->snapshot, thread)->wait.object.kind;
}

struct all_blocked all_blocked_diagnose(const struct wait_graph *graph)
{
    for (uint32_t waiter = 0; waiter < graph->snapshot->threads.count; waiter++) {
        if (kind_waited_for(graph, waiter) == KIND_JOIN)
            continue;
        for (uint32_t index = 0, holder;
             (holder = wait_graph_blocker(graph, waiter, index)) != NO_ROW; index++) {
            const enum kind kind = kind_waited_for(graph, holder);

            if (kind == KIND_CONDVAR || kind == KIND_SYNC_CONDVAR)
                return (struct all_blocked){FINDING_DEADLOCK, CAUSE_CONDVAR, holder, waiter};
        }
    }
    return (struct all_blocked){FINDING_STUCK_WAIT, CAUSE_USUAL, NO_ROW, NO_ROW};
}
