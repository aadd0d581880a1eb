/*
 * The functions of libsync-pthread.so that no other file wraps. They are defined only so that their
 * calls do not reach that library: see agent/bypass.h.
 */
#include "agent/wrap/next.h"

/* `function` is the C name, and `next` what it calls. */
#define PASS_ON(function, next, parameters, ...) \
    WRAPPER int function parameters              \
    {                                            \
        return next(__VA_ARGS__);                \
    }
#define TO_REAL(name, ...) PASS_ON(name, REAL(name), __VA_ARGS__)

/* clang-format off */
TO_REAL(cnd_init, (cnd_t *cond), cond)

#ifndef WRAPS_LIFETIMES
TO_REAL(pthread_mutex_init, (pthread_mutex_t *mutex, const pthread_mutexattr_t *mutexattr),
        mutex, mutexattr)
TO_REAL(pthread_mutex_destroy, (pthread_mutex_t *mutex), mutex)
TO_REAL(pthread_rwlock_init, (pthread_rwlock_t *rwlock, const pthread_rwlockattr_t *attr),
        rwlock, attr)
TO_REAL(pthread_rwlock_destroy, (pthread_rwlock_t *rwlock), rwlock)
TO_REAL(pthread_barrier_init,
        (pthread_barrier_t *barrier, const pthread_barrierattr_t *attr, unsigned count),
        barrier, attr, count)
TO_REAL(pthread_barrier_destroy, (pthread_barrier_t *barrier), barrier)
TO_REAL(mtx_init, (mtx_t *mutex, int type), mutex, type)

WRAPPER void mtx_destroy(mtx_t *mutex)
{
    REAL(mtx_destroy)(mutex);
}

WRAPPER void cnd_destroy(cnd_t *cond)
{
    (void)REAL(pthread_cond_destroy)((pthread_cond_t *)cond);
}
#endif

#ifndef OLDEST_VERSION
TO_REAL(pthread_cond_init, (pthread_cond_t *cond, const pthread_condattr_t *cond_attr),
        cond, cond_attr)
#ifndef WRAPS_LIFETIMES
TO_REAL(pthread_cond_destroy, (pthread_cond_t *cond), cond)
#endif
#else

/* A program must get the version that it was linked against. versions.map hides the C names. */
#define VERSIONED(function, symbol, ...) \
    PASS_ON(function, __VA_ARGS__)       \
    __asm__(".symver " #function ", " symbol);

VERSIONED(versioned_new_init, "pthread_cond_init@@GLIBC_2.3.2", REAL(pthread_cond_init),
          (pthread_cond_t *cond, const pthread_condattr_t *attr), cond, attr)
VERSIONED(versioned_old_init, "pthread_cond_init@" OLDEST_VERSION, NEXT_OLD(pthread_cond_init),
          (pthread_cond_t *cond, const pthread_condattr_t *attr), cond, attr)
VERSIONED(versioned_old_destroy, "pthread_cond_destroy@" OLDEST_VERSION,
          NEXT_OLD(pthread_cond_destroy), (pthread_cond_t *cond), cond)
#ifndef WRAPS_LIFETIMES
VERSIONED(versioned_new_destroy, "pthread_cond_destroy@@GLIBC_2.3.2", REAL(pthread_cond_destroy),
          (pthread_cond_t *cond), cond)
#endif
#endif

/* Programs that were linked before glibc 2.34 may use these names. They go to the wrappers. */
#define OLD_NAME(name, ...) PASS_ON(__##name, name, __VA_ARGS__)

OLD_NAME(pthread_mutex_init, (pthread_mutex_t *mutex, const pthread_mutexattr_t *attr), mutex, attr)
OLD_NAME(pthread_mutex_destroy, (pthread_mutex_t *mutex), mutex)
OLD_NAME(pthread_mutex_lock, (pthread_mutex_t *mutex), mutex)
OLD_NAME(pthread_mutex_trylock, (pthread_mutex_t *mutex), mutex)
OLD_NAME(pthread_mutex_unlock, (pthread_mutex_t *mutex), mutex)
OLD_NAME(pthread_rwlock_init, (pthread_rwlock_t *lock, const pthread_rwlockattr_t *attr),
         lock, attr)
OLD_NAME(pthread_rwlock_destroy, (pthread_rwlock_t *lock), lock)
OLD_NAME(pthread_rwlock_rdlock, (pthread_rwlock_t *lock), lock)
OLD_NAME(pthread_rwlock_tryrdlock, (pthread_rwlock_t *lock), lock)
OLD_NAME(pthread_rwlock_wrlock, (pthread_rwlock_t *lock), lock)
OLD_NAME(pthread_rwlock_trywrlock, (pthread_rwlock_t *lock), lock)
OLD_NAME(pthread_rwlock_unlock, (pthread_rwlock_t *lock), lock)
/* clang-format on */
