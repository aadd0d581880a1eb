/*
 * glibc's wait can unlock only a mutex of glibc's. So a thread that waits with one of ours locks a
 * proxy mutex, unlocks its own, and waits with the proxy. A waker in this process passes through
 * the proxy first, and so finds that thread queued. A waker in another process cannot have held the
 * private mutex, and so is promised nothing.
 */
#include "pthread/shared_cond.h"

#include <errno.h>

#include "pthread/blocking.h"
#include "pthread/calls.h"
#include "pthread/glibc.h"
#include "pthread/mutex.h"

static pthread_mutex_t proxy = PTHREAD_MUTEX_INITIALIZER;

/* Atomic. A waker that must see a waiter counted is ordered after it by the waiter's own mutex. */
static uint32_t proxy_waiters;

struct shared_wait {
    pthread_cond_t *cond;
    pthread_mutex_t *mutex;
    const clockid_t *clock;
    struct sync_timeout timeout; /* only its time counts */
    int error;
    bool is_counted;
};

static int wait_in_glibc(const struct shared_wait *wait, pthread_mutex_t *mutex)
{
    if (wait->clock)
        return GLIBC(pthread_cond_clockwait)(wait->cond, mutex, *wait->clock, wait->timeout.time);
    return wait->timeout.time ? GLIBC(pthread_cond_timedwait)(wait->cond, mutex, wait->timeout.time)
                              : GLIBC(pthread_cond_wait)(wait->cond, mutex);
}

static void enter_proxy(void)
{
    (void)SYNC_IMPL_FETCH_ADD(&proxy_waiters, 1, RELAXED);
    (void)GLIBC(pthread_mutex_lock)(&proxy);
}

static void leave_proxy(void)
{
    (void)GLIBC(pthread_mutex_unlock)(&proxy);
    (void)SYNC_IMPL_FETCH_ADD(&proxy_waiters, UINT32_MAX, RELAXED);
}

static bool wait_with_proxy(void *context)
{
    struct shared_wait *wait = context;

    wait->error = wait_in_glibc(wait, &proxy);
    return true;
}

static void return_to_own_mutex(void *context)
{
    const struct shared_wait *wait = context;

    leave_proxy();
    (void)sync_pthread_mutex_relock(wait->mutex, wait->is_counted);
}

int sync_shared_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, const clockid_t *clock,
                          const struct timespec *time)
{
    struct shared_wait wait = {cond, mutex, clock, .timeout.time = time};
    struct timespec copy;

    if (sync_pthread_mutex_is_glibcs(mutex))
        return wait_in_glibc(&wait, mutex);
    sync_timeout_copy(&wait.timeout, &copy);
    if (!sync_timeout_is_valid(wait.timeout))
        return EINVAL;

    const int cancel_type = sync_defer_cancellation();
    enter_proxy();
    wait.error = sync_pthread_mutex_unlock_to_wait(mutex, &wait.is_counted);
    if (wait.error) {
        leave_proxy();
    } else {
        (void)sync_sleep_or_abandon(wait_with_proxy, return_to_own_mutex, &wait);
        return_to_own_mutex(&wait);
    }
    sync_restore_cancellation(cancel_type);
    return wait.error;
}

static void pass_through_proxy(void)
{
    if (SYNC_IMPL_LOAD(&proxy_waiters, RELAXED)) {
        enter_proxy();
        leave_proxy();
    }
}

/* glibc waits for the condvar's waiters to leave, but only for those that it has seen. */
int sync_shared_cond_destroy(pthread_cond_t *cond)
{
    pass_through_proxy();
    return GLIBC(pthread_cond_destroy)(cond);
}

int sync_shared_cond_wake(pthread_cond_t *cond, bool all)
{
    pass_through_proxy();
    return all ? GLIBC(pthread_cond_broadcast)(cond) : GLIBC(pthread_cond_signal)(cond);
}

static void forget_proxy_waiters(void)
{
    proxy = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    SYNC_IMPL_STORE(&proxy_waiters, 0, RELAXED);
}

__attribute__((constructor)) static void watch_forks_for_proxy(void)
{
    if (pthread_atfork(NULL, NULL, forget_proxy_waiters) != 0)
        sync_platform_die("pthread_atfork", NULL, -1, "out of memory");
}
