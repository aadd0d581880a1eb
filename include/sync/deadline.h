/*
 * Deadlines for the _until calls: absolute, in nanoseconds on CLOCK_MONOTONIC, so that neither a
 * signal nor a change of the wall clock moves them. All the calls are async-signal-safe. On Windows
 * that clock is QueryPerformanceCounter().
 */
#ifndef SYNC_DEADLINE_H
#define SYNC_DEADLINE_H

#ifdef _WIN32
#include <time.h>
#else
#include <pthread.h> /* unlike <time.h>, it defines struct timespec even in strict C99 */
#endif

#include <sync/impl/base.h>

SYNC_IMPL_BEGIN

typedef struct sync_deadline {
    int64_t nanoseconds;
} sync_deadline_t;

/* The moment at which CLOCK_MONOTONIC reads `nanoseconds`. */
SYNC_INLINE sync_deadline_t sync_deadline_at(int64_t nanoseconds)
{
    const sync_deadline_t deadline = {nanoseconds};

    return deadline;
}

/* That long from now. Zero or less has already passed; a sum that overflows is "never". */
SYNC_API sync_deadline_t sync_deadline_after(int64_t nanoseconds);

/* It takes the fields of a timespec, whose layout can differ between the program and libsync. */
SYNC_API sync_deadline_t sync_impl_deadline_of_time(bool is_realtime, int64_t seconds,
                                                    int64_t nanoseconds);

/*
 * The moment at which CLOCK_MONOTONIC reads `time`. A time that is out of range has passed or is
 * "never". Nanoseconds outside 0 to 999,999,999 carry into the seconds.
 */
SYNC_INLINE sync_deadline_t sync_deadline_at_monotonic(const struct timespec *time)
{
    return sync_impl_deadline_of_time(false, time->tv_sec, time->tv_nsec);
}

/* The same for CLOCK_REALTIME, as that clock is set now. Setting it later has no effect. */
SYNC_INLINE sync_deadline_t sync_deadline_at_realtime(const struct timespec *time)
{
    return sync_impl_deadline_of_time(true, time->tv_sec, time->tv_nsec);
}

SYNC_INLINE sync_deadline_t sync_deadline_never(void)
{
    return sync_deadline_at(INT64_MAX);
}

SYNC_IMPL_END

#endif
