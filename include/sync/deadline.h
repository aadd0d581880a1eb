/*
 * Deadlines for the _until calls: absolute, in nanoseconds on CLOCK_MONOTONIC, so that neither a
 * signal nor a change of the wall clock moves them. All three calls are async-signal-safe.
 */
#ifndef SYNC_DEADLINE_H
#define SYNC_DEADLINE_H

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

SYNC_INLINE sync_deadline_t sync_deadline_never(void)
{
    return sync_deadline_at(INT64_MAX);
}

SYNC_IMPL_END

#endif
