/* pthread_mutex_t on sync_mutex_t. The error codes, and when each is checked, are glibc's. */
#include "pthread/mutex.h"

#include <errno.h>
#include <string.h>
#include <sys/single_threaded.h>

#include "platform/cpu.h"
#include "pthread/blocking.h"
#include "pthread/export.h"
#include "pthread/glibc.h"
#include "pthread/thread_id.h"

/* glibc's kind for a destroyed mutex. Its calls fail with EINVAL on that. */
#define DESTROYED (-1)

static bool has_owner_field(int kind)
{
    return kind == PTHREAD_MUTEX_RECURSIVE || kind == PTHREAD_MUTEX_ERRORCHECK;
}

static bool is_callers(const struct sync_pthread_mutex *self)
{
    return SYNC_IMPL_LOAD(&self->owner, RELAXED) == sync_pthread_id();
}

/*
 * While the process has one thread, plain accesses do. They leave the word as the other paths
 * expect it, since the holder may start a thread. The barriers are for signal handlers.
 */

static inline bool take(sync_mutex_t *mutex)
{
    if (__libc_single_threaded &&
        SYNC_IMPL_LIKELY(SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED) == 0)) {
        SYNC_IMPL_STORE(&mutex->impl_state, SYNC_IMPL_MUTEX_HELD, RELAXED);
        SYNC_IMPL_COMPILER_BARRIER();
        return true;
    }
    return sync_impl_mutex_take(mutex);
}

static inline void give(sync_mutex_t *mutex)
{
    if (__libc_single_threaded &&
        SYNC_IMPL_LIKELY(!(SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED) & SYNC_IMPL_MUTEX_BIASED))) {
        SYNC_IMPL_COMPILER_BARRIER();
        SYNC_IMPL_STORE(&mutex->impl_state, 0, RELAXED);
        return;
    }
    sync_impl_mutex_unlock(mutex);
}

static bool wait_for_mutex(void *mutex, sync_deadline_t deadline)
{
    return sync_impl_mutex_wait(mutex, deadline);
}

/* The time is checked only if the call would block. */
static SYNC_OUT_OF_LINE int take_slowly(sync_mutex_t *mutex, struct sync_timeout timeout)
{
    if (!sync_timeout_is_valid(timeout))
        return sync_impl_mutex_try(mutex) ? 0 : EINVAL;
    return sync_pthread_block(wait_for_mutex, mutex, timeout);
}

static inline int lock_again(struct sync_pthread_mutex *self)
{
    if (self->depth == UINT32_MAX - 1)
        return EAGAIN;
    self->depth++;
    return 0;
}

static inline int lock_with_owner(struct sync_pthread_mutex *self, int kind,
                                  struct sync_timeout timeout)
{
    if (is_callers(self))
        return kind == PTHREAD_MUTEX_RECURSIVE ? lock_again(self) : EDEADLK;

    const int error = take(&self->mutex) ? 0 : take_slowly(&self->mutex, timeout);
    if (!error)
        SYNC_IMPL_STORE(&self->owner, sync_pthread_id(), RELAXED);
    return error;
}

static inline int lock_until(pthread_mutex_t *mutex, struct sync_timeout timeout)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);
    const int kind = sync_pthread_mutex_kind(mutex);

    if (has_owner_field(kind))
        return lock_with_owner(self, kind, timeout);
    return take(&self->mutex) ? 0 : take_slowly(&self->mutex, timeout);
}

/* This and unlock_any_kind() keep the default type's calls free of a stack frame. */
static SYNC_OUT_OF_LINE int lock_any_kind(pthread_mutex_t *mutex)
{
    return sync_pthread_mutex_is_glibcs(mutex) ? GLIBC(pthread_mutex_lock)(mutex)
                                               : lock_until(mutex, SYNC_NO_TIMEOUT);
}

int sync_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    sync_mutex_t *word = &sync_pthread_mutex_of(mutex)->mutex;

    if (sync_pthread_mutex_kind(mutex) != PTHREAD_MUTEX_NORMAL)
        return lock_any_kind(mutex);
    return SYNC_IMPL_LIKELY(take(word)) ? 0 : take_slowly(word, SYNC_NO_TIMEOUT);
}

int sync_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                 const struct timespec *time)
{
    if (sync_pthread_mutex_is_glibcs(mutex))
        return GLIBC(pthread_mutex_clocklock)(mutex, clock, time);
    return sync_clock_is_supported(clock) ? lock_until(mutex, (struct sync_timeout){clock, time})
                                          : EINVAL;
}

int sync_pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
    return sync_pthread_mutex_clocklock(mutex, CLOCK_REALTIME, time);
}

int sync_pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);
    const int kind = sync_pthread_mutex_kind(mutex);

    if (sync_pthread_mutex_is_glibcs(mutex))
        return GLIBC(pthread_mutex_trylock)(mutex);
    if (kind == PTHREAD_MUTEX_RECURSIVE && is_callers(self))
        return lock_again(self);
    if (!take(&self->mutex) && !sync_impl_mutex_try(&self->mutex))
        return EBUSY;
    if (has_owner_field(kind))
        SYNC_IMPL_STORE(&self->owner, sync_pthread_id(), RELAXED);
    return 0;
}

static SYNC_OUT_OF_LINE int unlock_any_kind(pthread_mutex_t *mutex)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);

    if (sync_pthread_mutex_is_glibcs(mutex))
        return GLIBC(pthread_mutex_unlock)(mutex);
    if (has_owner_field(sync_pthread_mutex_kind(mutex))) {
        if (!is_callers(self))
            return EPERM;
        if (self->depth > 0) {
            self->depth--;
            return 0;
        }
        SYNC_IMPL_STORE(&self->owner, 0, RELAXED);
    }
    give(&self->mutex);
    return 0;
}

int sync_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (sync_pthread_mutex_kind(mutex) != PTHREAD_MUTEX_NORMAL)
        return unlock_any_kind(mutex);
    give(&sync_pthread_mutex_of(mutex)->mutex);
    return 0;
}

const sync_mutex_t *sync_pthread_mutex_freed_by_unlock(pthread_mutex_t *mutex)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);

    if (sync_pthread_mutex_is_glibcs(mutex) ||
        (has_owner_field(sync_pthread_mutex_kind(mutex)) && (!is_callers(self) || self->depth > 0)))
        return NULL;
    return &self->mutex;
}

static bool needs_glibc(const pthread_mutexattr_t *attributes)
{
    int shared, robust, protocol;

    (void)pthread_mutexattr_getpshared(attributes, &shared);
    (void)pthread_mutexattr_getrobust(attributes, &robust);
    (void)pthread_mutexattr_getprotocol(attributes, &protocol);
    return shared != PTHREAD_PROCESS_PRIVATE || robust != PTHREAD_MUTEX_STALLED ||
           protocol != PTHREAD_PRIO_NONE;
}

int sync_pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    int type = PTHREAD_MUTEX_NORMAL;

    if (attributes && needs_glibc(attributes))
        return GLIBC(pthread_mutex_init)(mutex, attributes);
    if (attributes)
        (void)pthread_mutexattr_gettype(attributes, &type);
    memset(mutex, 0, sizeof(pthread_mutex_t));
    /* Some versions of glibc leave a flag for lock elision in the type. */
    sync_pthread_mutex_of(mutex)->kind = type & PTHREAD_MUTEX_ADAPTIVE_NP;
    return 0;
}

int sync_pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);

    if (sync_pthread_mutex_is_glibcs(mutex))
        return GLIBC(pthread_mutex_destroy)(mutex);
    if (sync_mutex_is_locked(&self->mutex))
        return EBUSY;
    SYNC_IMPL_STORE(&self->kind, DESTROYED, RELAXED);
    return 0;
}

EXPORT(sync_pthread_mutex_init, pthread_mutex_init, GLIBC_FIRST);
EXPORT(sync_pthread_mutex_destroy, pthread_mutex_destroy, GLIBC_FIRST);
EXPORT(sync_pthread_mutex_lock, pthread_mutex_lock, GLIBC_FIRST);
EXPORT(sync_pthread_mutex_unlock, pthread_mutex_unlock, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_mutex_trylock, pthread_mutex_trylock, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_mutex_timedlock, pthread_mutex_timedlock, GLIBC_FIRST);
EXPORT_MERGED(sync_pthread_mutex_clocklock, pthread_mutex_clocklock, GLIBC_CLOCK_CALLS);
EXPORT_OLD(sync_pthread_mutex_init, __pthread_mutex_init, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_mutex_destroy, __pthread_mutex_destroy, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_mutex_lock, __pthread_mutex_lock, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_mutex_trylock, __pthread_mutex_trylock, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_mutex_unlock, __pthread_mutex_unlock, GLIBC_FIRST);
