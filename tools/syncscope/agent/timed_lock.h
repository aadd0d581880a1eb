/*
 * Locks that give up after a timeout, and the agent's clock and sleep.
 *
 * A signal handler that the program installs by a raw system call is not deferred. It can stop a
 * thread inside the agent, or leave the agent by longjmp. A lock of the agent's then stays held,
 * and that must not hang the other threads.
 */
#ifndef SYNCSCOPE_AGENT_TIMED_LOCK_H
#define SYNCSCOPE_AGENT_TIMED_LOCK_H

#include <stdatomic.h>

#include <sync/atomic_wait.h>
#include <sync/microlock.h>

#define LOCK_TIMEOUT INT64_C(1000000000)

static inline bool lock_with_timeout(sync_microlock_t *lock) SYNC_TRY_ACQUIRES(true, lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    /* The first attempt has an expired deadline, so that a free lock costs no clock read. */
    return sync_microlock_lock_until(lock, sync_deadline_at(0)) ||
           sync_microlock_lock_until(lock, sync_deadline_after(LOCK_TIMEOUT));
}

/*
 * A lock that costs its timeout only once: after that it is only tried, until it is acquired again.
 */
struct SYNC_CAPABILITY("mutex") timed_lock {
    sync_microlock_t lock;
    _Atomic bool stuck;
};

static inline bool timed_lock(struct timed_lock *lock) SYNC_TRY_ACQUIRES(true, lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    const bool stuck = atomic_load_explicit(&lock->stuck, memory_order_relaxed);
    const bool taken = stuck ? sync_microlock_trylock(&lock->lock) : lock_with_timeout(&lock->lock);

    if (stuck == taken)
        atomic_store_explicit(&lock->stuck, !taken, memory_order_relaxed);
    return taken;
}

static inline void timed_unlock(struct timed_lock *lock) SYNC_RELEASES(lock)
    SYNC_NO_THREAD_SAFETY_ANALYSIS
{
    sync_microlock_unlock(&lock->lock);
}

static inline int64_t monotonic_now(void)
{
    return sync_deadline_after(0).nanoseconds;
}

/*
 * Sleeps for `duration` nanoseconds. Unlike nanosleep(), it is not a cancellation point. Call it
 * inside the guard.
 */
static inline void agent_sleep(int64_t duration)
{
    const uint8_t never_set = 0;

    (void)sync_atomic_wait_until_u8(&never_set, 0, sync_deadline_after(duration));
}

#endif
