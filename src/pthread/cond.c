/*
 * pthread_cond_t on sync_condvar_t.
 *
 * Ours uses the first word, which is all that the condvar of before glibc 2.3.2 has, and leaves the
 * rest zero. One that is process-shared is glibc's. Its flag for that moves between versions of
 * glibc, but is always in the rest, which is how the two are told apart.
 */
#include <errno.h>
#include <string.h>

#include "parkinglot/bucket.h"
#include "primitives/condvar.h"
#include "pthread/batching.h"
#include "pthread/blocking.h"
#include "pthread/export.h"
#include "pthread/glibc.h"
#include "pthread/mutex.h"
#include "pthread/shared_cond.h"

struct __attribute__((may_alias)) own_cond {
    _Alignas(uint64_t) sync_condvar_t condvar;
    bool is_monotonic;
};

typedef uint64_t __attribute__((may_alias)) cond_word;

static struct own_cond *own_cond_of(pthread_cond_t *cond)
{
    return (struct own_cond *)cond;
}

static inline bool cond_is_glibcs(const pthread_cond_t *cond)
{
    uint64_t rest = 0;

#pragma GCC unroll 8
    for (size_t word = 1; word < sizeof(pthread_cond_t) / sizeof(cond_word); word++)
        rest |= SYNC_IMPL_LOAD((const cond_word *)cond + word, RELAXED);
    return SYNC_IMPL_UNLIKELY(rest != 0);
}

struct cond_sleeper {
    struct sync_sleeper sleeper;
    struct sync_futex_sleeper futex;
    const void *condvar;
};

static bool sleep_and_batch(const struct sync_sleeper *sleeper, const uint32_t *word,
                            uint32_t expected)
{
    const struct cond_sleeper *self = (const struct cond_sleeper *)sleeper;
    const bool is_in_time = self->futex.sleeper.sleep(&self->futex.sleeper, word, expected);

    sync_batch_after_sleep(self->condvar, word);
    return is_in_time;
}

struct cond_wait {
    struct sync_condvar_call call;
    sync_condvar_t *condvar;
    pthread_mutex_t *mutex;
    int64_t deadline;
    int unlock_error;
    bool is_counted;
};

static bool unlock_for_wait(struct sync_condvar_call *call)
{
    struct cond_wait *wait = (struct cond_wait *)call;

    wait->unlock_error = sync_pthread_mutex_unlock_to_wait(wait->mutex, &wait->is_counted);
    return !wait->unlock_error;
}

static bool await_cond(void *context)
{
    struct cond_wait *wait = context;

    return sync_condvar_await(wait->condvar, &wait->call, wait->deadline);
}

static void relock_when_cancelled(void *context)
{
    const struct cond_wait *wait = context;

    (void)sync_pthread_mutex_relock(wait->mutex, wait->is_counted);
}

static int wait_on_own(pthread_cond_t *cond, pthread_mutex_t *mutex, struct sync_timeout timeout)
{
    struct timespec time;

    sync_timeout_copy(&timeout, &time);
    if (!sync_timeout_is_valid(timeout))
        return EINVAL;

    const int cancel_type = sync_defer_cancellation();
    const struct cond_sleeper sleeper = {
        {sleep_and_batch}, sync_futex_sleeper(timeout, PTHREAD_CANCEL_ASYNCHRONOUS), cond};
    struct cond_wait wait = {{sync_pthread_mutex_freed_by_unlock(mutex), unlock_for_wait,
                              &sleeper.sleeper, sync_batch_wake},
                             &own_cond_of(cond)->condvar,
                             mutex,
                             .deadline = sync_timeout_deadline(timeout)};

    /* A wait that is signalled while it spins never reaches the sleep's cancellation point. */
    pthread_testcancel();
    const bool is_signalled = sync_sleep_or_abandon(await_cond, relock_when_cancelled, &wait);
    const int error =
        wait.unlock_error ? wait.unlock_error : sync_pthread_mutex_relock(mutex, wait.is_counted);
    sync_restore_cancellation(cancel_type);
    if (error || is_signalled)
        return error;
    /* If the wall clock has just been set back, this is a spurious wake. */
    return sync_has_passed(sync_timeout_deadline(timeout)) ? ETIMEDOUT : 0;
}

static clockid_t clock_of(pthread_cond_t *cond)
{
    return own_cond_of(cond)->is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

int sync_pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
    return cond_is_glibcs(cond) ? sync_shared_cond_wait(cond, mutex, NULL, NULL)
                                : wait_on_own(cond, mutex, SYNC_NO_TIMEOUT);
}

int sync_pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                const struct timespec *time)
{
    return cond_is_glibcs(cond)
               ? sync_shared_cond_wait(cond, mutex, NULL, time)
               : wait_on_own(cond, mutex, (struct sync_timeout){clock_of(cond), time});
}

int sync_pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                                const struct timespec *time)
{
    if (!sync_clock_is_supported(clock))
        return EINVAL;
    return cond_is_glibcs(cond) ? sync_shared_cond_wait(cond, mutex, &clock, time)
                                : wait_on_own(cond, mutex, (struct sync_timeout){clock, time});
}

static inline int wake_own(pthread_cond_t *cond, bool all)
{
    sync_batch_count_signal(cond);
    if (all)
        sync_condvar_broadcast(&own_cond_of(cond)->condvar);
    else
        sync_condvar_signal(&own_cond_of(cond)->condvar);
    return 0;
}

int sync_pthread_cond_signal(pthread_cond_t *cond)
{
    return cond_is_glibcs(cond) ? sync_shared_cond_wake(cond, false) : wake_own(cond, false);
}

int sync_pthread_cond_broadcast(pthread_cond_t *cond)
{
    return cond_is_glibcs(cond) ? sync_shared_cond_wake(cond, true) : wake_own(cond, true);
}

int sync_pthread_cond_init(pthread_cond_t *cond, const pthread_condattr_t *attributes)
{
    int shared = PTHREAD_PROCESS_PRIVATE;
    clockid_t clock = CLOCK_REALTIME;

    if (attributes) {
        (void)pthread_condattr_getpshared(attributes, &shared);
        (void)pthread_condattr_getclock(attributes, &clock);
    }
    if (shared != PTHREAD_PROCESS_PRIVATE)
        return GLIBC(pthread_cond_init)(cond, attributes);
    memset(cond, 0, sizeof(pthread_cond_t));
    own_cond_of(cond)->is_monotonic = clock == CLOCK_MONOTONIC;
    return 0;
}

/* As in glibc, it waits for any thread that is still waiting, which would write to it later. */
static int destroy_own(pthread_cond_t *cond)
{
    sync_condvar_t *condvar = &own_cond_of(cond)->condvar;

    /* Pairs with the release by a waiter that timed out. */
    while (SYNC_IMPL_LOAD(&condvar->impl_waiters, ACQUIRE) &&
           sync_key_has_waiter(sync_park_key(condvar, SYNC_PARK_KIND_CONDVAR)))
        sync_platform_nap();
    return 0;
}

int sync_pthread_cond_destroy(pthread_cond_t *cond)
{
    return cond_is_glibcs(cond) ? sync_shared_cond_destroy(cond) : destroy_own(cond);
}

EXPORT(sync_pthread_cond_init, pthread_cond_init, GLIBC_CONDVAR);
EXPORT(sync_pthread_cond_destroy, pthread_cond_destroy, GLIBC_CONDVAR);
EXPORT(sync_pthread_cond_signal, pthread_cond_signal, GLIBC_CONDVAR);
EXPORT(sync_pthread_cond_broadcast, pthread_cond_broadcast, GLIBC_CONDVAR);
EXPORT(sync_pthread_cond_wait, pthread_cond_wait, GLIBC_CONDVAR);
EXPORT(sync_pthread_cond_timedwait, pthread_cond_timedwait, GLIBC_CONDVAR);
EXPORT_MERGED(sync_pthread_cond_clockwait, pthread_cond_clockwait, GLIBC_CLOCK_CALLS);

#if HAS_OLD_CONDVAR
#pragma GCC visibility push(default)

/* The old condvar has no attributes but the defaults. */
int sync_pthread_old_cond_init(pthread_cond_t *cond, const pthread_condattr_t *attributes)
{
    int shared = PTHREAD_PROCESS_PRIVATE;
    clockid_t clock = CLOCK_REALTIME;

    *own_cond_of(cond) = (struct own_cond){0};
    if (attributes) {
        (void)pthread_condattr_getpshared(attributes, &shared);
        (void)pthread_condattr_getclock(attributes, &clock);
    }
    return shared == PTHREAD_PROCESS_PRIVATE && clock == CLOCK_REALTIME ? 0 : EINVAL;
}

int sync_pthread_old_cond_destroy(pthread_cond_t *cond)
{
    return destroy_own(cond);
}

int sync_pthread_old_cond_signal(pthread_cond_t *cond)
{
    return wake_own(cond, false);
}

int sync_pthread_old_cond_broadcast(pthread_cond_t *cond)
{
    return wake_own(cond, true);
}

int sync_pthread_old_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
    return wait_on_own(cond, mutex, SYNC_NO_TIMEOUT);
}

int sync_pthread_old_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                    const struct timespec *time)
{
    return wait_on_own(cond, mutex, (struct sync_timeout){clock_of(cond), time});
}

#pragma GCC visibility pop

EXPORT_OLD(sync_pthread_old_cond_init, pthread_cond_init, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_old_cond_destroy, pthread_cond_destroy, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_old_cond_signal, pthread_cond_signal, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_old_cond_broadcast, pthread_cond_broadcast, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_old_cond_wait, pthread_cond_wait, GLIBC_FIRST);
EXPORT_OLD(sync_pthread_old_cond_timedwait, pthread_cond_timedwait, GLIBC_FIRST);
#endif
