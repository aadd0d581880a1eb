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

/*
 * Every mutex of ours spins before it sleeps, so the adaptive type is the same as the normal one.
 */
static bool is_plain(int kind)
{
    return SYNC_IMPL_LIKELY(kind == PTHREAD_MUTEX_NORMAL) || kind == PTHREAD_MUTEX_ADAPTIVE_NP;
}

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

static inline bool give_if_alone(sync_mutex_t *mutex)
{
    if (!__libc_single_threaded ||
        SYNC_IMPL_UNLIKELY(SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED) & SYNC_IMPL_MUTEX_BIASED))
        return false;
    SYNC_IMPL_COMPILER_BARRIER();
    SYNC_IMPL_STORE(&mutex->impl_state, 0, RELAXED);
    return true;
}

static bool wait_for_mutex(void *mutex, sync_deadline_t deadline)
{
    return sync_impl_mutex_wait(mutex, deadline);
}

static inline int lock_again(struct sync_pthread_mutex *self)
{
    if (self->depth == UINT32_MAX - 1)
        return EAGAIN;
    self->depth++;
    return 0;
}

/* Every case, for a mutex of ours. The time is checked only if the call would block. */
static int lock_own(pthread_mutex_t *mutex, struct sync_timeout timeout)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);
    const int kind = sync_pthread_mutex_kind(mutex);
    int error = 0;

    if (has_owner_field(kind) && is_callers(self))
        return kind == PTHREAD_MUTEX_RECURSIVE ? lock_again(self) : EDEADLK;
    if (!take(&self->mutex) && !sync_impl_mutex_try(&self->mutex))
        error = sync_timeout_is_valid(timeout)
                    ? sync_pthread_block(wait_for_mutex, &self->mutex, timeout)
                    : EINVAL;
    if (!error && has_owner_field(kind))
        SYNC_IMPL_STORE(&self->owner, sync_pthread_id(), RELAXED);
    return error;
}

static SYNC_OUT_OF_LINE int lock_slowly(pthread_mutex_t *mutex)
{
    return sync_pthread_mutex_is_glibcs(mutex) ? GLIBC(pthread_mutex_lock)(mutex)
                                               : lock_own(mutex, SYNC_NO_TIMEOUT);
}

/* The common cases make no call but a tail call, and so need no stack frame. */
int sync_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);
    const int kind = sync_pthread_mutex_kind(mutex);

    if (SYNC_IMPL_LIKELY(is_plain(kind)))
        return SYNC_IMPL_LIKELY(take(&self->mutex)) ? 0 : lock_slowly(mutex);

    const pid_t id = sync_pthread_own_id;
    if (!has_owner_field(kind) || !id)
        return lock_slowly(mutex);
    if (kind == PTHREAD_MUTEX_RECURSIVE && SYNC_IMPL_LOAD(&self->owner, RELAXED) == id)
        return lock_again(self);
    if (!take(&self->mutex))
        return lock_slowly(mutex);
    SYNC_IMPL_STORE(&self->owner, id, RELAXED);
    return 0;
}

int sync_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                 const struct timespec *time)
{
    if (sync_pthread_mutex_is_glibcs(mutex))
        return GLIBC(pthread_mutex_clocklock)(mutex, clock, time);
    return sync_clock_is_supported(clock) ? lock_own(mutex, (struct sync_timeout){clock, time})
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

/* These three return the result, so that they can be tail calls. */

static SYNC_OUT_OF_LINE int unlock_glibcs(pthread_mutex_t *mutex)
{
    return GLIBC(pthread_mutex_unlock)(mutex);
}

static SYNC_OUT_OF_LINE int release_slowly(sync_mutex_t *mutex)
{
    sync_impl_mutex_release(mutex);
    return 0;
}

static SYNC_OUT_OF_LINE int wake_waiter(const sync_mutex_t *released)
{
    sync_impl_mutex_wake(released);
    return 0;
}

int sync_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);
    const int kind = sync_pthread_mutex_kind(mutex);

    if (SYNC_IMPL_UNLIKELY(!is_plain(kind))) {
        if (!has_owner_field(kind))
            return unlock_glibcs(mutex);
        /* A thread that has no id yet has never been an owner. */
        if (!sync_pthread_own_id || SYNC_IMPL_LOAD(&self->owner, RELAXED) != sync_pthread_own_id)
            return EPERM;
        if (self->depth > 0) {
            self->depth--;
            return 0;
        }
        SYNC_IMPL_STORE(&self->owner, 0, RELAXED);
    }
    if (give_if_alone(&self->mutex))
        return 0;

    const enum sync_impl_mutex_rest rest = sync_impl_mutex_give(&self->mutex);
    if (SYNC_IMPL_LIKELY(rest == SYNC_IMPL_MUTEX_DONE))
        return 0;
    return rest == SYNC_IMPL_MUTEX_MUST_WAKE ? wake_waiter(&self->mutex)
                                             : release_slowly(&self->mutex);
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
