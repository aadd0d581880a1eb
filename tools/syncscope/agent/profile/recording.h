/* Whether the profiler has started, and from when on waits count. */
#ifndef SYNCSCOPE_AGENT_PROFILE_RECORDING_H
#define SYNCSCOPE_AGENT_PROFILE_RECORDING_H

#include "agent/guard.h"
#include "model/waiter_count.h"

extern AGENT_HIDDEN _Atomic bool profiler_is_recording;

/* On the monotonic clock: waiting before this is left out. It is set before the profiler starts. */
extern AGENT_HIDDEN int64_t profiler_counts_from;

/* It too is set before the profiler starts, and may be NULL. */
extern AGENT_HIDDEN struct waiter_count *profiler_waiters;

/* As guard_enter(), but it also fails before the profiler has started. */
static inline bool profiler_enter(struct guard *guard)
{
    /* Pairs with the release in events_start(). */
    return atomic_load_explicit(&profiler_is_recording, memory_order_acquire) && guard_enter(guard);
}

#endif
