/* The functions of sync/deadline.h that read a clock, and so are not inline. */
#include <sync/deadline.h>

#include "platform/platform.h"

sync_deadline_t sync_deadline_after(int64_t nanoseconds)
{
    int64_t sum;

    /* The clock is never negative, so the sum can only overflow upwards. */
    if (__builtin_add_overflow(sync_platform_now(), nanoseconds, &sum))
        return sync_deadline_never();
    return sync_deadline_at(sum);
}

static int64_t saturating_sum(int64_t a, int64_t b)
{
    int64_t sum;

    if (__builtin_add_overflow(a, b, &sum))
        return a < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

sync_deadline_t sync_impl_deadline_of_time(bool is_realtime, int64_t seconds, int64_t nanoseconds)
{
    int64_t time;

    seconds = saturating_sum(seconds, nanoseconds / SYNC_SECOND);
    if (__builtin_mul_overflow(seconds, SYNC_SECOND, &time))
        return seconds < 0 ? sync_deadline_at(0) : sync_deadline_never();
    time = saturating_sum(time, nanoseconds % SYNC_SECOND);
    if (!is_realtime || time == SYNC_NEVER)
        return sync_deadline_at(time);
    /* The wall clock is read first, so a delay between the two readings cannot make it early. */
    return sync_deadline_after(saturating_sum(time, -sync_platform_wall_time()));
}
