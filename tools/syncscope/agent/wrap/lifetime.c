/*
 * Wrappers for the calls that destroy a synchronization object, or initialize a new one in its
 * place. An agent is built with this file only if its consumer tracks the lifetime of objects.
 */
#include "agent/wrap/wait.h"

#define WRAP_DISCARD(name, how, object, parameters, ...) \
    WRAPPER int name parameters                          \
    {                                                    \
        note_lifetime(object);                           \
        event_discards(object, 1, how);                  \
        return NEXT(name)(__VA_ARGS__);                  \
    }

/* clang-format off */
WRAP_DISCARD(pthread_mutex_init, DISCARD_REPLACES, mutex,
             (pthread_mutex_t *mutex, const pthread_mutexattr_t *mutexattr), mutex, mutexattr)
WRAP_DISCARD(pthread_rwlock_init, DISCARD_REPLACES, rwlock,
             (pthread_rwlock_t *rwlock, const pthread_rwlockattr_t *attr), rwlock, attr)
WRAP_DISCARD(pthread_spin_init, DISCARD_REPLACES, lock, (pthread_spinlock_t *lock, int pshared),
             lock, pshared)
WRAP_DISCARD(mtx_init, DISCARD_REPLACES, mutex, (mtx_t *mutex, int type), mutex, type)
WRAP_DISCARD(sem_init, DISCARD_REPLACES, sem, (sem_t *sem, int pshared, unsigned value),
             sem, pshared, value)
WRAP_DISCARD(pthread_barrier_init, DISCARD_REPLACES, barrier,
             (pthread_barrier_t *barrier, const pthread_barrierattr_t *attr, unsigned count),
             barrier, attr, count)
WRAP_DISCARD(pthread_rwlock_destroy, DISCARD_DESTROYS, rwlock, (pthread_rwlock_t *rwlock), rwlock)
WRAP_DISCARD(pthread_spin_destroy, DISCARD_DESTROYS, lock, (pthread_spinlock_t *lock), lock)
WRAP_DISCARD(sem_destroy, DISCARD_DESTROYS, sem, (sem_t *sem), sem)
/* clang-format on */

WRAPPER int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    note_lifetime(mutex);
    event_destroys_mutex(mutex);
    return NEXT(pthread_mutex_destroy)(mutex);
}

WRAPPER void mtx_destroy(mtx_t *mutex)
{
    note_lifetime(mutex);
    event_destroys_mutex(mutex);
    NEXT(mtx_destroy)(mutex);
}

/*
 * Destroying a condvar or a barrier is itself a wait: glibc blocks until all waiters have left,
 * whether or not they have been woken.
 */
static struct wait wait_to_destroy(const void *address, enum kind kind, struct glibc_field shared)
{
    return (struct wait){{address, kind, .shared = glibc_may_be_shared(address, shared)},
                         .destroys = true};
}

static int destroy_condvar(pthread_cond_t *cond)
{
    const struct wait wait = wait_to_destroy(cond, KIND_CONDVAR, glibc.condvar_shared);

    if (event_destroys_waited_for(&wait.object))
        wait_begins(&wait);

    const int error = wait_ends(&wait, NEXT(pthread_cond_destroy)(cond));
    event_discards(cond, 1, DISCARD_REPLACES);
    return error;
}

WRAPPER int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    const struct wait wait = wait_to_destroy(barrier, KIND_BARRIER, glibc.barrier_shared);

    if (event_destroys_waited_for(&wait.object))
        wait_begins(&wait);

    const int error = wait_ends(&wait, NEXT(pthread_barrier_destroy)(barrier));
    event_discards(barrier, 1, DISCARD_REPLACES);
    return error;
}

#ifdef OLDEST_VERSION
/* versions.map hides the C name. The older version is in unobserved.c. */
WRAPPER int versioned_destroy(pthread_cond_t *cond)
#else
WRAPPER int pthread_cond_destroy(pthread_cond_t *cond)
#endif
{
    return destroy_condvar(cond);
}

#ifdef OLDEST_VERSION
__asm__(".symver versioned_destroy, pthread_cond_destroy@@GLIBC_2.3.2");
#endif

WRAPPER void cnd_destroy(cnd_t *cond)
{
    (void)destroy_condvar((pthread_cond_t *)cond);
}
