/* What POSIX asks of a call that blocks, beyond libsync's own waits: clocks and cancellation. */
#ifndef SYNC_PTHREAD_BLOCKING_H
#define SYNC_PTHREAD_BLOCKING_H

#include <time.h>

#include "platform/platform.h"
#include "wait/sleep.h"

/* The end of a wait. `time` is NULL if it has none. */
struct sync_timeout {
    clockid_t clock;
    const struct timespec *time;
};

#define SYNC_NO_TIMEOUT ((struct sync_timeout){CLOCK_MONOTONIC, NULL})

static inline bool sync_clock_is_supported(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

static inline bool sync_timeout_is_valid(struct sync_timeout timeout)
{
    return !timeout.time || (timeout.time->tv_nsec >= 0 && timeout.time->tv_nsec < SYNC_SECOND);
}

/* Another thread may change or free the caller's time during the wait, so a wait uses a copy. */
static inline void sync_timeout_copy(struct sync_timeout *timeout, struct timespec *copy)
{
    if (timeout->time) {
        *copy = *timeout->time;
        timeout->time = copy;
    }
}

/* When it ends on the monotonic clock, if the wall clock is not set meanwhile. */
int64_t sync_timeout_deadline(struct sync_timeout timeout);

struct sync_lock_calls {
    bool (*lock_until)(void *lock, sync_deadline_t deadline);
    void (*unlock)(void *lock); /* for a thread that is cancelled just as it gets the lock */
};

/*
 * Waits for a lock, by calling `lock_until` as often as it takes. Returns 0 or ETIMEDOUT. It is no
 * cancellation point, but a thread that has asked for asynchronous cancellation is cancelled.
 */
int sync_pthread_wait(const struct sync_lock_calls *calls, void *lock, struct sync_timeout timeout);

/* A sleep that follows its clock when that is set, and in which the thread can be cancelled. */
struct sync_futex_sleeper {
    struct sync_sleeper sleeper;
    struct sync_timeout timeout;
    int cancel_type; /* during the sleep. The thread's own must be PTHREAD_CANCEL_DEFERRED */
};

struct sync_futex_sleeper sync_futex_sleeper(struct sync_timeout timeout, int cancel_type);

/*
 * A thread must not be cancelled at just any instruction of the library. The first of these returns
 * the thread's cancellation type, and the second restores it.
 */
static inline int sync_defer_cancellation(void)
{
    int type;

    (void)pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
    return type;
}

static inline void sync_restore_cancellation(int type)
{
    if (type != PTHREAD_CANCEL_DEFERRED)
        (void)pthread_setcanceltype(type, NULL);
}

#endif
