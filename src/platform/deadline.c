/* The one function of sync/deadline.h that reads the clock, and so is not inline. */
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
