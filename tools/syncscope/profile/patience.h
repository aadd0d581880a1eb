/*
 * A program may suspend its threads with a signal, as garbage collectors do, or leave a handler by
 * longjmp. A lock of the agent's can then stay held, and must not hang the program's other threads.
 */
#ifndef SYNCSCOPE_PROFILE_PATIENCE_H
#define SYNCSCOPE_PROFILE_PATIENCE_H

#include <sync/microlock.h>

#define PATIENCE INT64_C(1000000000)

static inline bool lock_patiently(sync_microlock_t *lock) SYNC_TRY_ACQUIRES(true, lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    /* The first call does not read the clock. */
    return sync_microlock_lock_until(lock, sync_deadline_at(0)) ||
           sync_microlock_lock_until(lock, sync_deadline_after(PATIENCE));
}

static inline int64_t monotonic_now(void)
{
    return sync_deadline_after(0).nanoseconds;
}

#endif
