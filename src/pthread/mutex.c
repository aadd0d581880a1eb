/* pthread_mutex_t on sync_mutex_t. The error codes, and when each is checked, are glibc's. */
#include "pthread/mutex.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/single_threaded.h>

#include "platform/cpu.h"
#include "pthread/blocking.h"
#include "pthread/export.h"
#include "pthread/glibc.h"
#include "pthread/thread_id.h"

/* glibc's kind for a destroyed mutex. Its calls fail with EINVAL on that. */
#define DESTROYED (-1)

/* Atomic: the only thread has waited for a mutex, which a signal handler may unlock to wake it. */
static uint8_t has_waited_alone;

/*
 * Every mutex of ours spins before it sleeps, so the adaptive type is the same as the normal one.
 */
static bool is_plain(int kind)
{
    return SYNC_IMPL_LIKELY(kind == PTHREAD_MUTEX_NORMAL) || kind == PTHREAD_MUTEX_ADAPTIVE_NP;
}

static bool checks_owner(int kind)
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
    if (!__libc_single_threaded || SYNC_IMPL_LOAD(&has_waited_alone, RELAXED) ||
        SYNC_IMPL_UNLIKELY(SYNC_IMPL_LOAD(&mutex->impl_state, RELAXED) & SYNC_IMPL_MUTEX_BIASED))
        return false;
    SYNC_IMPL_COMPILER_BARRIER();
    SYNC_IMPL_STORE(&mutex->impl_state, 0, RELAXED);
    return true;
}

static bool wait_for_mutex(void *mutex, sync_deadline_t deadline)
{
    if (__libc_single_threaded)
        SYNC_IMPL_STORE(&has_waited_alone, true, RELAXED);
    return sync_impl_mutex_wait(mutex, deadline);
}

static void give_mutex_back(void *mutex)
{
    sync_impl_mutex_release(mutex);
}

static const struct sync_lock_calls mutex_calls = {wait_for_mutex, give_mutex_back};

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

    if (checks_owner(kind) && is_callers(self))
        return kind == PTHREAD_MUTEX_RECURSIVE ? lock_again(self) : EDEADLK;
    if (!take(&self->mutex) && !sync_impl_mutex_try(&self->mutex))
        error = sync_timeout_is_valid(timeout)
                    ? sync_pthread_wait(&mutex_calls, &self->mutex, timeout)
                    : EINVAL;
    if (!error)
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
    const pid_t id = sync_pthread_own_id;

    if (SYNC_IMPL_UNLIKELY(kind != PTHREAD_MUTEX_NORMAL)) {
        if (sync_pthread_mutex_is_glibcs(mutex))
            return lock_slowly(mutex);
        if (kind == PTHREAD_MUTEX_RECURSIVE && id && SYNC_IMPL_LOAD(&self->owner, RELAXED) == id)
            return lock_again(self);
    }
    if (SYNC_IMPL_UNLIKELY(!id || !take(&self->mutex)))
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

SYNC_IMPL_INLINE int unlock_word(struct sync_pthread_mutex *self)
{
    sync_mutex_t *mutex = &self->mutex;

    SYNC_IMPL_STORE(&self->owner, 0, RELAXED);
    if (give_if_alone(mutex))
        return 0;

    const enum sync_impl_mutex_rest rest = sync_impl_mutex_give(mutex);
    if (SYNC_IMPL_LIKELY(rest == SYNC_IMPL_MUTEX_DONE))
        return 0;
    return rest == SYNC_IMPL_MUTEX_MUST_WAKE ? wake_waiter(mutex) : release_slowly(mutex);
}

static inline int unlock_as_owner(struct sync_pthread_mutex *self)
{
    if (self->depth > 0) {
        self->depth--;
        return 0;
    }
    return unlock_word(self);
}

static SYNC_OUT_OF_LINE int unlock_if_owner(struct sync_pthread_mutex *self)
{
    return is_callers(self) ? unlock_as_owner(self) : EPERM;
}

int sync_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);
    const int kind = sync_pthread_mutex_kind(mutex);

    if (SYNC_IMPL_LIKELY(is_plain(kind)))
        return unlock_word(self);
    if (!checks_owner(kind))
        return unlock_glibcs(mutex);

    const pid_t id = sync_pthread_own_id;
    return id && SYNC_IMPL_LOAD(&self->owner, RELAXED) == id ? unlock_as_owner(self)
                                                             : unlock_if_owner(self);
}

/* The only thread of a process can be signalled by a signal handler, whose unlock wakes nobody. */
const sync_mutex_t *sync_pthread_mutex_freed_by_unlock(pthread_mutex_t *mutex)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);

    if (__libc_single_threaded || sync_pthread_mutex_is_glibcs(mutex) ||
        (checks_owner(sync_pthread_mutex_kind(mutex)) && (!is_callers(self) || self->depth > 0)))
        return NULL;
    return &self->mutex;
}

/* By the holder. Returns false, and counts nothing, if the caller is known not to be that. */
static bool count_condvar_waiter(pthread_mutex_t *mutex, unsigned change)
{
    struct sync_pthread_mutex *self = sync_pthread_mutex_of(mutex);
    unsigned *count =
        sync_pthread_mutex_is_glibcs(mutex) ? &mutex->__data.__nusers : &self->condvar_waiters;

    if (!is_plain(sync_pthread_mutex_kind(mutex)) && !is_callers(self))
        return false;
    SYNC_IMPL_STORE(count, SYNC_IMPL_LOAD(count, RELAXED) + change, RELAXED);
    return true;
}

int sync_pthread_mutex_unlock_to_wait(pthread_mutex_t *mutex, bool *is_counted)
{
    *is_counted = count_condvar_waiter(mutex, 1);
    return sync_pthread_mutex_unlock(mutex);
}

int sync_pthread_mutex_relock(pthread_mutex_t *mutex, bool is_counted)
{
    const int error = sync_pthread_mutex_lock(mutex);

    if (is_counted && error == EOWNERDEAD)
        mutex->__data.__nusers--;
    else if (is_counted && !error)
        (void)count_condvar_waiter(mutex, UINT_MAX);
    return error;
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
    if (sync_mutex_is_locked(&self->mutex) || SYNC_IMPL_LOAD(&self->condvar_waiters, RELAXED))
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
