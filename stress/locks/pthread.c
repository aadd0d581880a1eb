/* libsync-pthread's mutex and condvar as types of lock. Timed calls alternate between the clocks.
 */
#include <errno.h>

#include "pthread/calls.h"
#include "pthread/mutex.h"
#include "stress/stress.h"

static bool succeeded(int error, int usual_error)
{
    REQUIRE(error == 0 || error == usual_error, "a pthread call failed with error %d", error);
    return error == 0;
}

static bool after_lock(pthread_mutex_t *mutex, int error, int usual_error)
{
    if (!succeeded(error, usual_error))
        return false;
    bias_sometimes(&sync_pthread_mutex_of(mutex)->mutex);
    if (sync_pthread_mutex_kind(mutex) == PTHREAD_MUTEX_RECURSIVE) {
        (void)succeeded(sync_pthread_mutex_trylock(mutex), 0);
        (void)succeeded(sync_pthread_mutex_unlock(mutex), 0);
    }
    return true;
}

static clockid_t next_clock(void)
{
    static _Thread_local unsigned calls;

    return calls++ % 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

static bool is_never(sync_deadline_t deadline)
{
    return deadline.nanoseconds == sync_deadline_never().nanoseconds;
}

static void lock(void *mutex)
{
    (void)after_lock(mutex, sync_pthread_mutex_lock(mutex), 0);
}

static bool lock_until(void *mutex, sync_deadline_t deadline)
{
    if (is_never(deadline))
        return after_lock(mutex, sync_pthread_mutex_lock(mutex), 0);

    const clockid_t clock = next_clock();
    const struct timespec time = time_on(clock, deadline);
    return after_lock(mutex, sync_pthread_mutex_clocklock(mutex, clock, &time), ETIMEDOUT);
}

static bool trylock(void *mutex)
{
    return after_lock(mutex, sync_pthread_mutex_trylock(mutex), EBUSY);
}

static void unlock(void *mutex)
{
    (void)succeeded(sync_pthread_mutex_unlock(mutex), 0);
}

static bool wait_until(void *cond, void *mutex, sync_deadline_t deadline)
{
    if (is_never(deadline))
        return succeeded(sync_pthread_cond_wait(cond, mutex), 0);

    const clockid_t clock = next_clock();
    const struct timespec time = time_on(clock, deadline);
    return succeeded(sync_pthread_cond_clockwait(cond, mutex, clock, &time), ETIMEDOUT);
}

static void wake(void *cond, bool all)
{
    (void)succeeded((all ? sync_pthread_cond_broadcast : sync_pthread_cond_signal)(cond), 0);
}

static void init_recursive(void *mutex)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    (void)succeeded(sync_pthread_mutex_init(mutex, &attributes), 0);
}

const struct lock_type pthread_mutex_type = {lock,   lock_until, trylock, unlock,
                                             unlock, wait_until, wake,    .is_mutex = true};
const struct lock_type pthread_recursive_type = {
    lock, lock_until, trylock, unlock, unlock, .is_mutex = true, .init = init_recursive};
