/*
 * Sleeping and waking on macOS. The SDK has no header for the ulock calls, but libSystem exports
 * them. Their public wrapper, os_sync_wait_on_address(), would need macOS 14.4.
 */
#include <errno.h>

#include <sync/impl/atomic.h>

#include "platform/platform.h"

/* From XNU's bsd/sys/ulock.h. */
enum {
    ULOCK_COMPARE_AND_WAIT = 1,
    ULOCK_NO_ERRNO = 1 << 24, /* an error is returned, negated */
    ULOCK_NO_TIMEOUT = 0,
};

__attribute__((visibility("default"))) int __ulock_wait(uint32_t operation, void *address,
                                                        uint64_t value, uint32_t microseconds);
__attribute__((visibility("default"))) int __ulock_wake(uint32_t operation, void *address,
                                                        uint64_t value);

void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline, bool alone)
{
    const int64_t left = sync_time_left(deadline, UINT32_MAX * SYNC_MICROSECOND);
    const uint32_t microseconds = (uint32_t)((left + SYNC_MICROSECOND - 1) / SYNC_MICROSECOND);

    (void)alone;
    if (left == 0)
        return;

    const int result = __ulock_wait(ULOCK_COMPARE_AND_WAIT | ULOCK_NO_ERRNO, (void *)word, expected,
                                    deadline == SYNC_NEVER ? ULOCK_NO_TIMEOUT : microseconds);
    if (result == -EFAULT) /* the kernel does not page the word in, so do that for the next call */
        (void)SYNC_IMPL_LOAD((const volatile uint32_t *)word, RELAXED);
    else if (result < 0 && result != -EINTR && result != -ETIMEDOUT)
        sync_platform_nap();
}

/* It also succeeds if the only sleeper has been woken, but has yet to leave the kernel. */
bool sync_platform_wake(const uint32_t *word)
{
    return __ulock_wake(ULOCK_COMPARE_AND_WAIT | ULOCK_NO_ERRNO, (void *)word, 0) != -ENOENT;
}

/* Only the kernel knows of sleepers. */
void sync_platform_forget_sleepers(void)
{
}
