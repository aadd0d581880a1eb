/* Sleeping and waking on FreeBSD, by _umtx_op(2). It is not a cancellation point. */
#include <errno.h>
#include <sys/types.h>
#include <sys/umtx.h>
#include <time.h>

#include "platform/platform.h"

void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline, bool alone)
{
    const int saved_errno = errno;
    const int64_t time = deadline < 0 ? 0 : deadline;
    /* Clamped to 68 years of uptime, which fits every time_t. Callers sleep in a loop. */
    struct _umtx_time until = {
        ._timeout = {.tv_sec = (time_t)sync_earlier(time / SYNC_SECOND, INT32_MAX),
                     .tv_nsec = (long)(time % SYNC_SECOND)},
        ._flags = UMTX_ABSTIME,
        ._clockid = CLOCK_MONOTONIC,
    };

    (void)alone;
    /* The fourth argument is the size of the fifth. */
    if (_umtx_op((void *)word, UMTX_OP_WAIT_UINT_PRIVATE, expected, (void *)sizeof until,
                 deadline == SYNC_NEVER ? NULL : &until) != 0 &&
        errno != EINTR && errno != ETIMEDOUT)
        sync_platform_nap();
    errno = saved_errno;
}

/* The kernel does not say whether it found a sleeper. */
bool sync_platform_wake(const uint32_t *word)
{
    const int saved_errno = errno;

    (void)_umtx_op((void *)word, UMTX_OP_WAKE_PRIVATE, 1, NULL, NULL);
    errno = saved_errno;
    return true;
}

/* Only the kernel knows of sleepers. */
void sync_platform_forget_sleepers(void)
{
}
