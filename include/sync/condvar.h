/*
 * A condition variable in one byte, for use with a micro-lock or a mutex.
 *
 *     sync_microlock_lock(&lock);                     // one thread
 *     while (!ready)
 *         sync_condvar_wait(&changed, &lock);
 *     sync_microlock_unlock(&lock);
 *
 *     sync_microlock_lock(&lock);                     // another
 *     ready = true;
 *     sync_condvar_signal(&changed);                  // before or after the unlock
 *     sync_microlock_unlock(&lock);
 *
 * Contract
 *   - A wait may return spuriously. It always returns with the lock, even after a timeout.
 *   - A signal goes to the thread that has waited longest, never to one that began to wait after
 *     the signal. A wait that a signal has chosen returns true, whatever its deadline. If the
 *     signal does not find that thread asleep, as when it is running a signal handler, the next in
 *     line is woken too.
 *   - After a signal or a broadcast with the lock held, the sleepers wake when it is unlocked.
 *   - Threads that wait at the same time use the same lock.
 *   - Once its last waiter has been signalled the condvar may be freed, by the signaller or by that
 *     waiter, even while the other is still inside its call.
 *   - No call allocates, changes errno, is a cancellation point or is async-signal-safe.
 *   - In a file built with -DSYNC_CHECKED, a wait without the lock or with another lock aborts.
 */
#ifndef SYNC_CONDVAR_H
#define SYNC_CONDVAR_H

#include <sync/impl/checker.h>
#include <sync/microlock.h>
#include <sync/mutex.h>

SYNC_IMPL_BEGIN

typedef struct sync_condvar {
    uint8_t impl_waiters;
} sync_condvar_t;

/* clang-format off */
#define SYNC_CONDVAR_INIT {0}
/* clang-format on */

SYNC_API bool sync_impl_condvar_wait(sync_condvar_t *condvar, sync_microlock_t *lock,
                                     sync_deadline_t deadline, bool checked);
SYNC_API bool sync_impl_condvar_wait_mutex(sync_condvar_t *condvar, sync_mutex_t *mutex,
                                           sync_deadline_t deadline, bool checked);
SYNC_API void sync_impl_condvar_wake(sync_condvar_t *condvar, bool all);

SYNC_IMPL_INLINE bool sync_impl_condvar_relock_around(sync_condvar_t *condvar,
                                                      sync_microlock_t *lock,
                                                      sync_deadline_t deadline)
{
    SYNC_IMPL_TSAN_UNLOCK(lock);
    SYNC_IMPL_TSAN_PRE_LOCK(lock, false);
    const bool signalled = sync_impl_condvar_wait(condvar, lock, deadline, SYNC_IMPL_IS_CHECKED);
    SYNC_IMPL_TELL(lock, MICROLOCK, SYNC_IMPL_TOOK);
    SYNC_IMPL_TSAN_POST_LOCK(lock, false, true);
    return signalled;
}

SYNC_INLINE void sync_condvar_wait(sync_condvar_t *condvar, sync_microlock_t *lock)
    SYNC_REQUIRES(lock)
{
    SYNC_IMPL_MICROLOCK_CHECK_HELD(lock);
    (void)sync_impl_condvar_relock_around(condvar, lock, sync_deadline_never());
}

/*
 * Returns false if the deadline passed before a signal came. The deadline does not apply to taking
 * the lock again.
 */
SYNC_INLINE bool sync_condvar_wait_until(sync_condvar_t *condvar, sync_microlock_t *lock,
                                         sync_deadline_t deadline) SYNC_REQUIRES(lock)
{
    SYNC_IMPL_MICROLOCK_CHECK_HELD(lock);
    return sync_impl_condvar_relock_around(condvar, lock, deadline);
}

SYNC_IMPL_INLINE bool sync_impl_condvar_relock_mutex_around(sync_condvar_t *condvar,
                                                            sync_mutex_t *mutex,
                                                            sync_deadline_t deadline)
{
    SYNC_IMPL_TSAN_UNLOCK(mutex);
    SYNC_IMPL_TSAN_PRE_LOCK(mutex, false);
    const bool signalled =
        sync_impl_condvar_wait_mutex(condvar, mutex, deadline, SYNC_IMPL_IS_CHECKED);
    SYNC_IMPL_TELL(mutex, MUTEX, SYNC_IMPL_TOOK);
    SYNC_IMPL_TSAN_POST_LOCK(mutex, false, true);
    return signalled;
}

/* The same two for a mutex. A wait ends all the caller's recursive holds, and restores them. */

SYNC_INLINE void sync_condvar_wait_mutex(sync_condvar_t *condvar, sync_mutex_t *mutex)
    SYNC_REQUIRES(mutex)
{
    SYNC_IMPL_MUTEX_CHECK_HELD(mutex);
    (void)sync_impl_condvar_relock_mutex_around(condvar, mutex, sync_deadline_never());
}

SYNC_INLINE bool sync_condvar_wait_mutex_until(sync_condvar_t *condvar, sync_mutex_t *mutex,
                                               sync_deadline_t deadline) SYNC_REQUIRES(mutex)
{
    SYNC_IMPL_MUTEX_CHECK_HELD(mutex);
    return sync_impl_condvar_relock_mutex_around(condvar, mutex, deadline);
}

/*
 * A waiter adds itself to the count before it unlocks, so a caller that has held the lock since
 * then sees it. The acquires let the caller free the condvar next: they pair with the release by a
 * waiter that timed out.
 */

SYNC_INLINE void sync_condvar_signal(sync_condvar_t *condvar)
{
    SYNC_IMPL_TELL(condvar, CONDVAR, SYNC_IMPL_WAKES);
    if (SYNC_IMPL_LOAD(&condvar->impl_waiters, ACQUIRE))
        sync_impl_condvar_wake(condvar, false);
}

SYNC_INLINE void sync_condvar_broadcast(sync_condvar_t *condvar)
{
    SYNC_IMPL_TELL(condvar, CONDVAR, SYNC_IMPL_WAKES);
    if (SYNC_IMPL_LOAD(&condvar->impl_waiters, ACQUIRE))
        sync_impl_condvar_wake(condvar, true);
}

SYNC_IMPL_END

#endif
