#include "pthread/blocking.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * How soon a wait for a lock notices an asynchronous cancellation, or that the wall clock was set.
 */
#define CANCEL_CHECK_TIME (20 * SYNC_MILLISECOND)
#define WALL_CLOCK_CHECK_TIME SYNC_SECOND

int64_t sync_timeout_deadline(struct sync_timeout timeout)
{
    if (!timeout.time)
        return SYNC_NEVER;
    return timeout.clock == CLOCK_REALTIME ? sync_deadline_at_realtime(timeout.time).nanoseconds
                                           : sync_deadline_at_monotonic(timeout.time).nanoseconds;
}

static int64_t next_check(struct sync_timeout timeout, int cancel_type)
{
    if (cancel_type == PTHREAD_CANCEL_ASYNCHRONOUS)
        return sync_platform_now() + CANCEL_CHECK_TIME;
    return timeout.time && timeout.clock == CLOCK_REALTIME
               ? sync_platform_now() + WALL_CLOCK_CHECK_TIME
               : SYNC_NEVER;
}

static bool restore_asynchronous_cancellation(void *unused)
{
    (void)unused;
    sync_restore_cancellation(PTHREAD_CANCEL_ASYNCHRONOUS);
    return true;
}

int sync_pthread_wait(const struct sync_lock_calls *calls, void *lock, struct sync_timeout timeout)
{
    const int cancel_type = sync_defer_cancellation();
    struct timespec time;

    sync_timeout_copy(&timeout, &time);
    for (int64_t deadline = sync_timeout_deadline(timeout); !calls->lock_until(
             lock, sync_deadline_at(sync_earlier(deadline, next_check(timeout, cancel_type))));) {
        deadline = sync_timeout_deadline(timeout);
        if (sync_has_passed(deadline)) {
            sync_restore_cancellation(cancel_type);
            return ETIMEDOUT;
        }
        if (cancel_type == PTHREAD_CANCEL_ASYNCHRONOUS)
            pthread_testcancel();
    }
    /* On glibc, a thread that was cancelled while it waited would never have got the lock. */
    if (cancel_type == PTHREAD_CANCEL_ASYNCHRONOUS)
        (void)sync_platform_call_or_abandon(restore_asynchronous_cancellation, NULL, calls->unlock,
                                            lock);
    return 0;
}

/* As in glibc, cancellation is asynchronous for just the system call. */
static bool sleep_on_futex(const struct sync_sleeper *sleeper, const uint32_t *word,
                           uint32_t expected)
{
    const struct sync_futex_sleeper *self = (const struct sync_futex_sleeper *)sleeper;
    const int clock_flag = self->timeout.clock == CLOCK_REALTIME ? FUTEX_CLOCK_REALTIME : 0;
    const int saved_errno = errno;

    sync_restore_cancellation(self->cancel_type);
    const long result = syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE | clock_flag, expected,
                                self->timeout.time, SYNC_IMPL_FUTEX_MARK, FUTEX_BITSET_MATCH_ANY);
    (void)sync_defer_cancellation();

    const int error = result == 0 ? 0 : errno;
    errno = saved_errno;
    if (error == 0 || error == EAGAIN || error == EINTR || error == ETIMEDOUT)
        return error != ETIMEDOUT;
    /* A sandbox refuses the futex. */
    sync_platform_nap();
    return !sync_has_passed(sync_timeout_deadline(self->timeout));
}

struct sync_futex_sleeper sync_futex_sleeper(struct sync_timeout timeout, int cancel_type)
{
    return (struct sync_futex_sleeper){{sleep_on_futex}, timeout, cancel_type};
}
