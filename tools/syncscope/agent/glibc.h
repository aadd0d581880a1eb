/*
 * The fields of glibc's locks, which static initializers and process-shared use have kept still
 * for twenty years.
 */
#ifndef SYNCSCOPE_AGENT_GLIBC_H
#define SYNCSCOPE_AGENT_GLIBC_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MUTEX_TYPE_MASK = 3,
    MUTEX_ROBUST = 16,
    MUTEX_PRIORITY_INHERITING = 32,
    MUTEX_PRIORITY_PROTECTING = 64,
    MUTEX_SHARED = 128,
    MUTEX_NO_ELISION = 512, /* set by pthread_mutexattr_settype(PTHREAD_MUTEX_NORMAL) */
    MUTEX_HELD_WITHOUT_SLEEPERS = 1,

    CONDVAR_SHARED = 1, /* in `__wrefs`, as is the count of waiters */
    CONDVAR_MONOTONIC = 2,
    CONDVAR_WAITER = 8,

    ONCE_RUNNING = 1,
    ONCE_DONE = 2,

    RWLOCK_WRITE_PHASE = 1, /* the only bit of `__readers` that a free lock may have */
    RWLOCK_WRITTEN = 2,
};

#if defined(__x86_64__) || defined(__i386__)
enum {
    SPINLOCK_FREE = 1,
    SPINLOCK_HELD = 0,
    SPINLOCK_SHOWS_SPINNERS = true, /* each takes one from the word */
};
#else
enum {
    SPINLOCK_FREE = 0,
    SPINLOCK_HELD = 1,
    SPINLOCK_SHOWS_SPINNERS = false,
};
#endif

static inline int mutex_kind(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED);
}

static inline int mutex_type(const pthread_mutex_t *mutex)
{
    return mutex_kind(mutex) & MUTEX_TYPE_MASK;
}

/* glibc gives a robust mutex this bit too, whatever was asked for. */
static inline bool mutex_is_shared(const pthread_mutex_t *mutex)
{
    return (mutex_kind(mutex) & MUTEX_SHARED) != 0;
}

/* Whether the calling thread holds it. This one is in wrap/mutex.c. */
bool mutex_is_ours(const volatile void *mutex);

static inline unsigned barrier_size(const pthread_barrier_t *barrier)
{
    return ((const unsigned *)barrier)[2];
}

/* Whether a new reader queues behind a waiting writer. glibc ignores the other preference. */
static inline bool rwlock_prefers_writers(const pthread_rwlock_t *rwlock)
{
    return rwlock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

/*
 * A word that every initializer sets to zero, and that glibc then never touches; or NULL. The
 * mutex must not be robust.
 */
#if __WORDSIZE == 64
static inline uint64_t *mutex_spare_word(pthread_mutex_t *mutex)
{
    return (uint64_t *)&mutex->__data.__list.__prev;
}

static inline uint64_t *rwlock_spare_word(pthread_rwlock_t *rwlock)
{
    return &rwlock->__data.__pad2;
}
#else
#define mutex_spare_word(mutex) ((uint64_t *)NULL)
#define rwlock_spare_word(rwlock) ((uint64_t *)NULL)
#endif

#endif
