/* For the checker alone: the calls that end an object's life, or begin another's in its place. */
#include "agent/wrap/wrap.h"

#define WRAP_END(name, how, object, parameters, ...) \
    WRAPPER int name parameters                      \
    {                                                \
        event_discards(object, 1, how);              \
        return REAL(name)(__VA_ARGS__);              \
    }

/* clang-format off */
WRAP_END(pthread_mutex_init, DISCARD_REPLACES, mutex,
         (pthread_mutex_t *mutex, const pthread_mutexattr_t *mutexattr), mutex, mutexattr)
WRAP_END(pthread_rwlock_init, DISCARD_REPLACES, rwlock,
         (pthread_rwlock_t *rwlock, const pthread_rwlockattr_t *attr), rwlock, attr)
WRAP_END(pthread_spin_init, DISCARD_REPLACES, lock, (pthread_spinlock_t *lock, int pshared),
         lock, pshared)
WRAP_END(mtx_init, DISCARD_REPLACES, mutex, (mtx_t *mutex, int type), mutex, type)
WRAP_END(sem_init, DISCARD_REPLACES, sem, (sem_t *sem, int pshared, unsigned value),
         sem, pshared, value)
WRAP_END(pthread_barrier_init, DISCARD_REPLACES, barrier,
         (pthread_barrier_t *barrier, const pthread_barrierattr_t *attr, unsigned count),
         barrier, attr, count)
WRAP_END(pthread_rwlock_destroy, DISCARD_DESTROYS, rwlock, (pthread_rwlock_t *rwlock), rwlock)
WRAP_END(pthread_spin_destroy, DISCARD_DESTROYS, lock, (pthread_spinlock_t *lock), lock)
WRAP_END(sem_destroy, DISCARD_DESTROYS, sem, (sem_t *sem), sem)
/* clang-format on */

WRAPPER int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    event_destroys_mutex(mutex);
    return REAL(pthread_mutex_destroy)(mutex);
}

WRAPPER void mtx_destroy(mtx_t *mutex)
{
    event_destroys_mutex(mutex);
    REAL(mtx_destroy)(mutex);
}

/* glibc waits for the waiters of a condvar or a barrier to leave, whether or not they are woken. */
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

    const int error = wait_ends(&wait, REAL(pthread_cond_destroy)(cond));
    event_discards(cond, 1, DISCARD_REPLACES);
    return error;
}

WRAPPER int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    const struct wait wait = wait_to_destroy(barrier, KIND_BARRIER, glibc.barrier_shared);

    if (event_destroys_waited_for(&wait.object))
        wait_begins(&wait);

    const int error = wait_ends(&wait, REAL(pthread_barrier_destroy)(barrier));
    event_discards(barrier, 1, DISCARD_REPLACES);
    return error;
}

#ifdef OLDEST_VERSION
/* versions.map hides the C name. A caller of the older version goes straight to libc. */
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

WRAPPER int munmap(void *addr, size_t len)
{
    event_discards(addr, len, DISCARD_UNMAPS);
    return REAL(munmap)(addr, len);
}

/* An allocator without a malloc_usable_size() of its own would be asked through glibc's. */
static _Atomic bool knows_sizes;

void heap_check_allocator(void)
{
    atomic_store_explicit(&knows_sizes,
                          real_are_neighbours(REAL_free, REAL_malloc_usable_size) &&
                              real_are_neighbours(REAL_free, REAL_realloc),
                          memory_order_relaxed);
}

static size_t size_of(void *block)
{
    return block && atomic_load_explicit(&knows_sizes, memory_order_relaxed)
               ? REAL(malloc_usable_size)(block)
               : 0;
}

/* dlsym frees the text of its last error, and may do so while it looks for free itself. */
SLOW_PATH void free_early(void *block)
{
    static AGENT_THREAD_LOCAL volatile bool looking;

    if (looking)
        return;
    looking = true;
    REAL(free)(block);
    looking = false;
}

WRAPPER void free(void *ptr)
{
    if (!atomic_load_explicit(&real_functions[REAL_free], memory_order_relaxed)) {
        free_early(ptr);
        return;
    }
    event_discards(ptr, size_of(ptr), DISCARD_FREES);
    REAL(free)(ptr);
}

/* The old block may be another thread's by the time that we know, whose locks then lose their past.
 */
WRAPPER void *realloc(void *ptr, size_t size)
{
    const size_t old_size = size_of(ptr);
    void *block = REAL(realloc)(ptr, size);

    if (block != ptr && (block || size == 0))
        event_discards(ptr, old_size, DISCARD_REPLACES);
    return block;
}
