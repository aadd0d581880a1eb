/*
 * Everything that the agent knows about the internals of glibc's synchronization objects.
 *
 * The glibc at run time need not be the one that the agent was built with, so glibc.c tests each
 * kind of object at start-up. If one differs from what is described here, the functions for that
 * kind return a conservative answer: one that cannot lead to a false finding.
 */
#ifndef SYNCSCOPE_AGENT_GLIBC_H
#define SYNCSCOPE_AGENT_GLIBC_H

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <sync/impl/base.h>

#include "agent/guard.h"

enum {
    /* Bits and values of a mutex's `__kind`. */
    MUTEX_TYPE_MASK = 3,
    MUTEX_ROBUST = 16,
    MUTEX_PRIORITY_INHERITING = 32,
    MUTEX_PRIORITY_PROTECTING = 64,
    MUTEX_SHARED = 128,
    MUTEX_NO_ELISION = 512, /* set by pthread_mutexattr_settype(PTHREAD_MUTEX_NORMAL) */
    MUTEX_DESTROYED = -1,

    /* Of its `__lock`. */
    MUTEX_HELD_WITHOUT_SLEEPERS = 1,
    MUTEX_BELOW_CEILING = (1 << 19) - 1, /* the bits above these hold a priority ceiling */

    ONCE_RUNNING = 1,
    ONCE_DONE = 2,

    RWLOCK_WRITE_PHASE = 1, /* the only bit of `__readers` that a free lock may have */
    RWLOCK_WRITTEN = 2,
};

#if defined(__x86_64__) || defined(__i386__)
enum {
    SPINLOCK_FREE = 1,
    SPINLOCK_HELD = 0,
    SPINLOCK_SHOWS_SPINNERS = true, /* each waiter decrements the word */
};
#else
enum {
    SPINLOCK_FREE = 0,
    SPINLOCK_HELD = 1,
    SPINLOCK_SHOWS_SPINNERS = false,
};
#endif

/*
 * Where an object keeps one attribute. It is found by initializing two objects that differ only in
 * that attribute, and comparing them.
 */
struct glibc_field {
    unsigned word; /* the index of a 32-bit word */
    uint32_t mask; /* 0 if the attribute was not found */
};

/* What the start-up tests found. It is written once, while the process has one thread. */
extern AGENT_HIDDEN struct glibc_layouts {
    bool mutex, rwlock, spinlock, once; /* whether each is as described here */
    /* Whether a wrapper may lock inline: our code matches libc's, and nothing interposes on it. */
    bool inline_mutex, inline_spinlock;
    /*
     * The offset from the thread pointer to the thread id that glibc stores as a mutex's owner, or
     * 0 if it is unknown. No other copy of the id will do: after _Fork, vfork or a raw clone, a
     * cached id and gettid() can each differ from glibc's.
     */
    ptrdiff_t id_offset;
    struct glibc_field condvar_shared, condvar_monotonic, semaphore_shared, barrier_shared,
        barrier_size;
    /*
     * Whether malloc_usable_size() belongs to the allocator in use. If another allocator lacks that
     * function, glibc's would be handed its blocks. This field is atomic because a thread that an
     * earlier constructor started may be calling free() when it is set.
     */
    _Atomic bool knows_block_sizes;
} glibc;

/* Runs the start-up tests. Call it inside the guard, before any events are handled. */
void glibc_confirm_layouts(void);

#define GLIBC_READ(type, object, field) \
    __atomic_load_n(&((const type *)(object))->__data.field, __ATOMIC_RELAXED)

static inline uint32_t glibc_field_of(const volatile void *object, struct glibc_field field)
{
    return __atomic_load_n((const volatile uint32_t *)object + field.word, __ATOMIC_RELAXED) &
           field.mask;
}

/* Whether the object may be process-shared. `field` is one of the three `_shared` fields. */
static inline bool glibc_may_be_shared(const volatile void *object, struct glibc_field field)
{
    return !field.mask || glibc_field_of(object, field);
}

static inline clockid_t condvar_clock(const volatile void *condvar)
{
    return glibc_field_of(condvar, glibc.condvar_monotonic) ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

/* The number of threads that a barrier waits for, or 0 if that is unknown or uninitialized. */
static inline unsigned barrier_size(const volatile void *barrier)
{
    return glibc_field_of(barrier, glibc.barrier_size);
}

static inline int mutex_kind(const volatile void *mutex)
{
    return SYNC_IMPL_LIKELY(glibc.mutex) ? GLIBC_READ(pthread_mutex_t, mutex, __kind)
                                         : PTHREAD_MUTEX_ERRORCHECK | MUTEX_SHARED;
}

static inline int mutex_type(const volatile void *mutex)
{
    return mutex_kind(mutex) & MUTEX_TYPE_MASK;
}

/* glibc marks every robust mutex as process-shared, whatever its attributes said. */
static inline bool mutex_is_shared(const volatile void *mutex)
{
    return (mutex_kind(mutex) & MUTEX_SHARED) != 0;
}

/* The owner's thread id. It is 0 if the mutex is free, and briefly during a lock or an unlock. */
static inline pid_t mutex_owner(const volatile void *mutex)
{
    return glibc.mutex ? GLIBC_READ(pthread_mutex_t, mutex, __owner) : 0;
}

/* The lock word: 0 if free. In a robust or priority-inheriting mutex it has the owner's id. */
static inline int mutex_state(const volatile void *mutex)
{
    if (!glibc.mutex)
        return MUTEX_HELD_WITHOUT_SLEEPERS;
    return GLIBC_READ(pthread_mutex_t, mutex, __lock) &
           (mutex_kind(mutex) & MUTEX_PRIORITY_PROTECTING ? MUTEX_BELOW_CEILING : -1);
}

static inline bool mutex_unlock_wakes_nobody(const volatile void *mutex)
{
    return glibc.mutex && !(mutex_kind(mutex) & (MUTEX_ROBUST | MUTEX_PRIORITY_INHERITING)) &&
           mutex_state(mutex) == MUTEX_HELD_WITHOUT_SLEEPERS;
}

/* Whether a recursive mutex will stay held after one unlock. Only its owner may ask. */
static inline bool mutex_is_held_twice(const volatile void *mutex)
{
    return mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE &&
           GLIBC_READ(pthread_mutex_t, mutex, __count) > 1;
}

/* The calling thread's id, as glibc has it. `glibc.id_offset` must be known. */
static inline pid_t glibc_thread_id(void)
{
    return *(const pid_t *)((const char *)__builtin_thread_pointer() + glibc.id_offset);
}

static inline bool mutex_may_be_ours(const volatile void *mutex)
{
    const pid_t owner = mutex_owner(mutex);

    return !glibc.mutex || (owner && owner == (glibc.id_offset ? glibc_thread_id() : gettid()));
}

/*
 * Whether mutex_trylock_inline() can do the work of a lock call: the mutex has none of the
 * attributes that change its protocol, and this is no relock of a recursive one.
 */
static inline bool mutex_can_lock_inline(const pthread_mutex_t *mutex)
{
    const int kind = GLIBC_READ(pthread_mutex_t, mutex, __kind) & ~MUTEX_NO_ELISION;

    return glibc.inline_mutex && (kind & ~MUTEX_TYPE_MASK) == 0 &&
           (kind != PTHREAD_MUTEX_RECURSIVE ||
            GLIBC_READ(pthread_mutex_t, mutex, __owner) != glibc_thread_id());
}

/*
 * Does what glibc does to lock a free mutex, or returns false. A wrapper that called glibc's
 * trylock instead would make a lock and unlock cost 1.45 times as much.
 */
static inline __attribute__((always_inline)) bool mutex_trylock_inline(pthread_mutex_t *mutex)
{
    int free = 0;

    if (__libc_single_threaded && mutex->__data.__lock == free)
        mutex->__data.__lock = MUTEX_HELD_WITHOUT_SLEEPERS;
    /* Pairs with the release in glibc's unlock. */
    else if (!__atomic_compare_exchange_n(&mutex->__data.__lock, &free, MUTEX_HELD_WITHOUT_SLEEPERS,
                                          false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    /* Orders the plain store above. Pairs with the signal fence in mutex_unlock_inline(). */
    atomic_signal_fence(memory_order_acquire);
    if ((mutex->__data.__kind & MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE)
        mutex->__data.__count = 1;
    mutex->__data.__owner = glibc_thread_id();
    mutex->__data.__nusers++;
    return true;
}

/* Does what glibc does to unlock a normal mutex that has no waiter, or returns false. */
static inline __attribute__((always_inline)) bool mutex_unlock_inline(pthread_mutex_t *mutex)
{
    int held = MUTEX_HELD_WITHOUT_SLEEPERS;

    if ((GLIBC_READ(pthread_mutex_t, mutex, __kind) & ~MUTEX_NO_ELISION) != PTHREAD_MUTEX_NORMAL ||
        GLIBC_READ(pthread_mutex_t, mutex, __lock) != held)
        return false;
    mutex->__data.__owner = 0;
    mutex->__data.__nusers--;
    /* Orders the plain store below. Pairs with the signal fence in mutex_trylock_inline(). */
    atomic_signal_fence(memory_order_release);
    if (__libc_single_threaded) {
        mutex->__data.__lock = 0;
        return true;
    }
    /* Pairs with the acquire in mutex_trylock_inline(), or in glibc's lock. */
    if (__atomic_compare_exchange_n(&mutex->__data.__lock, &held, 0, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED))
        return true;
    mutex->__data.__nusers++;
    return false;
}

static inline bool rwlock_may_be_held(const volatile void *rwlock)
{
    return !glibc.rwlock || GLIBC_READ(pthread_rwlock_t, rwlock, __readers) > RWLOCK_WRITE_PHASE;
}

static inline bool rwlock_is_written(const volatile void *rwlock)
{
    return glibc.rwlock && (GLIBC_READ(pthread_rwlock_t, rwlock, __readers) & RWLOCK_WRITTEN);
}

/* The thread id of the writer that holds it, or 0. */
static inline pid_t rwlock_writer(const volatile void *rwlock)
{
    return glibc.rwlock ? GLIBC_READ(pthread_rwlock_t, rwlock, __cur_writer) : 0;
}

static inline bool rwlock_may_be_shared(const volatile void *rwlock)
{
    return !glibc.rwlock || GLIBC_READ(pthread_rwlock_t, rwlock, __shared);
}

/* Whether a new reader queues behind a waiting writer. glibc ignores PREFER_WRITER_NP. */
static inline bool rwlock_prefers_writers(const volatile void *rwlock)
{
    return glibc.rwlock && GLIBC_READ(pthread_rwlock_t, rwlock, __flags) ==
                               PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

static inline bool spinlock_may_be_held(const volatile void *lock)
{
    return !glibc.spinlock ||
           __atomic_load_n((const volatile int *)lock, __ATOMIC_RELAXED) != SPINLOCK_FREE;
}

/* ONCE_RUNNING, ONCE_DONE or neither. */
static inline int once_state(const volatile void *once)
{
    return glibc.once ? __atomic_load_n((const volatile int *)once, __ATOMIC_RELAXED) : 0;
}

/*
 * These return a word of the lock that every initializer sets to zero and that glibc then never
 * touches, or NULL if there is none. The lock must be known not to be process-shared.
 */
#if __WORDSIZE == 64
static inline uint64_t *mutex_spare_word(const volatile void *mutex)
{
    return (uint64_t *)&((pthread_mutex_t *)mutex)->__data.__list.__prev;
}

static inline uint64_t *rwlock_spare_word(const volatile void *rwlock)
{
    return &((pthread_rwlock_t *)rwlock)->__data.__pad2;
}
#else
#define mutex_spare_word(mutex) ((uint64_t *)NULL)
#define rwlock_spare_word(rwlock) ((uint64_t *)NULL)
#endif

#endif
