/*
 * A pthread_mutex_t of ours. It shares glibc's field for the kind, which static initializers set,
 * and by which a mutex that is glibc's is told apart.
 */
#ifndef SYNC_PTHREAD_MUTEX_H
#define SYNC_PTHREAD_MUTEX_H

#include <pthread.h>

#include <sync/mutex.h>

struct __attribute__((may_alias)) sync_pthread_mutex {
    sync_mutex_t mutex;
    int32_t owner;  /* atomic: the holder's thread id, or 0 */
    uint32_t depth; /* the holds beyond the first */
    int32_t kind;   /* a type from <pthread.h>. Any higher bit means that the mutex is glibc's */
    uint32_t condvar_waiters; /* atomic: those that will take it again. Only its holder writes it */
};

_Static_assert(offsetof(struct sync_pthread_mutex, kind) ==
                   offsetof(pthread_mutex_t, __data.__kind),
               "static initializers set this field");
_Static_assert(offsetof(struct sync_pthread_mutex, owner) ==
                   offsetof(pthread_mutex_t, __data.__owner),
               "debuggers, and the assertions of some programs, read this field");

static inline struct sync_pthread_mutex *sync_pthread_mutex_of(pthread_mutex_t *mutex)
{
    return (struct sync_pthread_mutex *)mutex;
}

/* The load is atomic because glibc can change the kind of a mutex that is in use. */
static inline int sync_pthread_mutex_kind(const pthread_mutex_t *mutex)
{
    return SYNC_IMPL_LOAD(&((const struct sync_pthread_mutex *)mutex)->kind, RELAXED);
}

static inline bool sync_pthread_mutex_is_glibcs(const pthread_mutex_t *mutex)
{
    return (unsigned)sync_pthread_mutex_kind(mutex) > PTHREAD_MUTEX_ADAPTIVE_NP;
}

/* The sync_mutex_t that an unlock by the caller would free, or NULL if there is none. */
const sync_mutex_t *sync_pthread_mutex_freed_by_unlock(pthread_mutex_t *mutex);

/*
 * The unlock and the lock of a condvar wait. In between, the mutex cannot be destroyed. The first
 * sets *is_counted for the second.
 */
int sync_pthread_mutex_unlock_to_wait(pthread_mutex_t *mutex, bool *is_counted);
int sync_pthread_mutex_relock(pthread_mutex_t *mutex, bool is_counted);

#endif
