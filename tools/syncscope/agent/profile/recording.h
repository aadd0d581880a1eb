/* Whether the profiler has started. */
#ifndef SYNCSCOPE_AGENT_PROFILE_RECORDING_H
#define SYNCSCOPE_AGENT_PROFILE_RECORDING_H

#include "agent/guard.h"

extern AGENT_HIDDEN _Atomic bool profiler_is_recording;

/* As guard_enter(), but it also fails before the profiler has started. */
static inline bool profiler_enter(struct guard *guard)
{
    /* Pairs with the release in events_start(). */
    return atomic_load_explicit(&profiler_is_recording, memory_order_acquire) && guard_enter(guard);
}

#endif
