/* Wrappers for pthread rwlocks. */
#include "agent/wrap/wait.h"

/* Tries the lock. If that fails, begins the wait and returns true: the caller must then block. */
WRAPPER_INLINE bool must_wait(struct wait *wait, pthread_rwlock_t *rwlock, bool reads,
                              clockid_t clock, const struct timespec *deadline)
{
    event_lock_begins(rwlock);
    note_try(!deadline && clock == CLOCK_REALTIME);
    if (is_valid_deadline(clock, deadline) &&
        (reads ? NEXT(pthread_rwlock_tryrdlock) : NEXT(pthread_rwlock_trywrlock))(rwlock) == 0)
        return false;
    *wait = (struct wait){
        .object = {.address = rwlock, .kind = KIND_RWLOCK, .shared = rwlock_may_be_shared(rwlock)},
        .timed = has_deadline(deadline),
        .reads = reads};
    wait_begins(wait);
    return true;
}

/* The body of a wrapper that may wait. */
#define LOCK(reading, clock, deadline, call)                                                  \
    struct wait wait;                                                                         \
                                                                                              \
    return event_lock_ends(                                                                   \
        rwlock, LOCK_MODE(KIND_RWLOCK, .reads = reading, .may_fail = has_deadline(deadline)), \
        must_wait(&wait, rwlock, reading, clock, deadline) ? wait_ends(&wait, call) : 0)

#define WRAP_MODE(mode, reading)                                                                   \
    WRAPPER int pthread_rwlock_##mode(pthread_rwlock_t *rwlock)                                    \
    {                                                                                              \
        LOCK(reading, CLOCK_REALTIME, NULL, NEXT(pthread_rwlock_##mode)(rwlock));                  \
    }                                                                                              \
                                                                                                   \
    WRAPPER int pthread_rwlock_try##mode(pthread_rwlock_t *rwlock)                                 \
    {                                                                                              \
        event_lock_begins(rwlock);                                                                 \
        return event_lock_ends(rwlock, LOCK_MODE(KIND_RWLOCK, .reads = reading, .may_fail = true), \
                               NEXT(pthread_rwlock_try##mode)(rwlock));                            \
    }                                                                                              \
                                                                                                   \
    WRAPPER int pthread_rwlock_timed##mode(pthread_rwlock_t *rwlock,                               \
                                           const struct timespec *abstime)                         \
    {                                                                                              \
        LOCK(reading, CLOCK_REALTIME, abstime, NEXT(pthread_rwlock_timed##mode)(rwlock, abstime)); \
    }                                                                                              \
                                                                                                   \
    WRAPPER int pthread_rwlock_clock##mode(pthread_rwlock_t *rwlock, clockid_t clockid,            \
                                           const struct timespec *abstime)                         \
    {                                                                                              \
        LOCK(reading, clockid, abstime,                                                            \
             NEXT(pthread_rwlock_clock##mode)(rwlock, clockid, abstime));                          \
    }

WRAP_MODE(rdlock, true)
WRAP_MODE(wrlock, false)

WRAPPER int pthread_rwlock_unlock(pthread_rwlock_t *rwlock)
{
    event_unlock_begins(rwlock, LOCK_MODE(KIND_RWLOCK));
    report_release(rwlock, KIND_RWLOCK);
    return event_unlock_ends(rwlock, LOCK_MODE(KIND_RWLOCK), NEXT(pthread_rwlock_unlock)(rwlock));
}
