/* pthread rwlocks. */
#include "agent/wrap/wrap.h"

/* Returns whether the real call must follow; the wait has then begun. */
WRAPPER_PART bool must_wait(struct wait *wait, pthread_rwlock_t *rwlock, bool reads,
                            clockid_t clock, const struct timespec *deadline)
{
    note_taking(rwlock);
    if (is_valid_deadline(clock, deadline) &&
        (reads ? REAL(pthread_rwlock_tryrdlock) : REAL(pthread_rwlock_trywrlock))(rwlock) == 0)
        return false;
    *wait = (struct wait){
        .object = {.address = rwlock, .kind = KIND_RWLOCK, .shared = rwlock_may_be_shared(rwlock)},
        .timed = is_deadline(deadline),
        .reads = reads};
    wait_begins(wait);
    return true;
}

/* The body of a wrapper that may wait. */
#define LOCK(reading, clock, deadline, call)                                                 \
    struct wait wait;                                                                        \
                                                                                             \
    return report_take(                                                                      \
        rwlock, LOCK_MODE(KIND_RWLOCK, .reads = reading, .may_fail = is_deadline(deadline)), \
        must_wait(&wait, rwlock, reading, clock, deadline) ? wait_ends(&wait, call) : 0)

#define WRAP_MODE(mode, reading)                                                                   \
    WRAPPER int pthread_rwlock_##mode(pthread_rwlock_t *rwlock)                                    \
    {                                                                                              \
        LOCK(reading, CLOCK_REALTIME, NULL, REAL(pthread_rwlock_##mode)(rwlock));                  \
    }                                                                                              \
                                                                                                   \
    WRAPPER int pthread_rwlock_try##mode(pthread_rwlock_t *rwlock)                                 \
    {                                                                                              \
        note_taking(rwlock);                                                                       \
        return report_take(rwlock, LOCK_MODE(KIND_RWLOCK, .reads = reading, .may_fail = true),     \
                           REAL(pthread_rwlock_try##mode)(rwlock));                                \
    }                                                                                              \
                                                                                                   \
    WRAPPER int pthread_rwlock_timed##mode(pthread_rwlock_t *rwlock,                               \
                                           const struct timespec *abstime)                         \
    {                                                                                              \
        LOCK(reading, CLOCK_REALTIME, abstime, REAL(pthread_rwlock_timed##mode)(rwlock, abstime)); \
    }                                                                                              \
                                                                                                   \
    WRAPPER int pthread_rwlock_clock##mode(pthread_rwlock_t *rwlock, clockid_t clockid,            \
                                           const struct timespec *abstime)                         \
    {                                                                                              \
        LOCK(reading, clockid, abstime,                                                            \
             REAL(pthread_rwlock_clock##mode)(rwlock, clockid, abstime));                          \
    }

WRAP_MODE(rdlock, true)
WRAP_MODE(wrlock, false)

WRAPPER int pthread_rwlock_unlock(pthread_rwlock_t *rwlock)
{
    report_release(rwlock, KIND_RWLOCK);
    return report_unlock(rwlock, KIND_RWLOCK, REAL(pthread_rwlock_unlock)(rwlock));
}
