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
WRAP_END(pthread_mutex_destroy, DISCARD_DESTROYS, mutex, (pthread_mutex_t *mutex), mutex)
WRAP_END(pthread_rwlock_destroy, DISCARD_DESTROYS, rwlock, (pthread_rwlock_t *rwlock), rwlock)
WRAP_END(pthread_spin_destroy, DISCARD_DESTROYS, lock, (pthread_spinlock_t *lock), lock)
WRAP_END(sem_destroy, DISCARD_DESTROYS, sem, (sem_t *sem), sem)
/* clang-format on */

WRAPPER void mtx_destroy(mtx_t *mutex)
{
    event_discards(mutex, 1, DISCARD_DESTROYS);
    REAL(mtx_destroy)(mutex);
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

static void discard_block(void *block, enum discarding how)
{
    if (block && atomic_load_explicit(&knows_sizes, memory_order_relaxed))
        event_discards(block, REAL(malloc_usable_size)(block), how);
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
    discard_block(ptr, DISCARD_FREES);
    REAL(free)(ptr);
}

/* Once it has returned, the old block may be another thread's. */
WRAPPER void *realloc(void *ptr, size_t size)
{
    discard_block(ptr, DISCARD_REPLACES);
    return REAL(realloc)(ptr, size);
}
