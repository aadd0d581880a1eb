/* The caller's real-time priority, by which its waits are ordered: see parkinglot/waiter.h. */
#include <errno.h>
#include <sched.h>

#include "parkinglot/waiter.h"
#include "platform/platform.h"

/*
 * It takes a system call to learn, which would add 4% to a context switch. So a thread asks at most
 * once in this time. pthread_getschedparam() would keep its answer for good.
 */
#define PRIORITY_LIFETIME SYNC_MILLISECOND

static _Thread_local int64_t priority_expiry;
static _Thread_local uint8_t known_priority;

uint8_t sync_pthread_priority(void)
{
    const int64_t now = sync_platform_now();

    if (now >= priority_expiry) {
        const int saved_errno = errno;
        struct sched_param parameters;

        known_priority =
            sched_getparam(0, &parameters) == 0 ? (uint8_t)parameters.sched_priority : 0;
        priority_expiry = now + PRIORITY_LIFETIME;
        errno = saved_errno;
    }
    return known_priority;
}
