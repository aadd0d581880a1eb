/* pthread rwlocks. */
#include "agent/wrap/wrap.h"

/* Returns whether the real call must follow; the wait has then begun. */
WRAPPER_PART bool must_wait(struct wait *wait, pthread_rwlock_t *rwlock,
                            int (*try)(pthread_rwlock_t *rwlock), bool may_try)
{
    note_taking(rwlock);
    if (may_try && try(rwlock) == 0)
        return false;
    *wait = (struct wait){
        .object = {.address = rwlock, .kind = KIND_RWLOCK, .shared = rwlock->__data.__shared != 0}};
    wait_begins(wait);
    return true;
}

#define WRAP_MODE(mode)                                                                      \
    WRAPPER int pthread_rwlock_##mode(pthread_rwlock_t *rwlock)                              \
    {                                                                                        \
        struct wait wait;                                                                    \
                                                                                             \
        if (!must_wait(&wait, rwlock, REAL(pthread_rwlock_try##mode), true))                 \
            return 0;                                                                        \
        return wait_ends(&wait, REAL(pthread_rwlock_##mode)(rwlock));                        \
    }                                                                                        \
                                                                                             \
    WRAPPER int pthread_rwlock_try##mode(pthread_rwlock_t *rwlock)                           \
    {                                                                                        \
        note_taking(rwlock);                                                                 \
        return REAL(pthread_rwlock_try##mode)(rwlock);                                       \
    }                                                                                        \
                                                                                             \
    WRAPPER int pthread_rwlock_timed##mode(pthread_rwlock_t *rwlock,                         \
                                           const struct timespec *abstime)                   \
    {                                                                                        \
        struct wait wait;                                                                    \
                                                                                             \
        if (!must_wait(&wait, rwlock, REAL(pthread_rwlock_try##mode),                        \
                       is_valid_deadline(CLOCK_REALTIME, abstime)))                          \
            return 0;                                                                        \
        return wait_ends(&wait, REAL(pthread_rwlock_timed##mode)(rwlock, abstime));          \
    }                                                                                        \
                                                                                             \
    WRAPPER int pthread_rwlock_clock##mode(pthread_rwlock_t *rwlock, clockid_t clockid,      \
                                           const struct timespec *abstime)                   \
    {                                                                                        \
        struct wait wait;                                                                    \
                                                                                             \
        if (!must_wait(&wait, rwlock, REAL(pthread_rwlock_try##mode),                        \
                       is_valid_deadline(clockid, abstime)))                                 \
            return 0;                                                                        \
        return wait_ends(&wait, REAL(pthread_rwlock_clock##mode)(rwlock, clockid, abstime)); \
    }

WRAP_MODE(rdlock)
WRAP_MODE(wrlock)

WRAPPER int pthread_rwlock_unlock(pthread_rwlock_t *rwlock)
{
    report_release(rwlock, KIND_RWLOCK);
    return REAL(pthread_rwlock_unlock)(rwlock);
}
