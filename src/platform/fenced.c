/*
 * What the POSIX, macOS and FreeBSD back ends share. They have no process-wide fence, so every slot
 * stays fenced, and they do not ask which CPUs a thread may use.
 */
#include <errno.h>
#include <pthread.h>
#include <time.h>

#include "platform/platform.h"

void sync_platform_nap(void)
{
    const struct timespec duration = {.tv_nsec = SYNC_NAP_TIME};
    const int saved_errno = errno;
    int cancel_state;

    (void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    (void)nanosleep(&duration, NULL);
    (void)pthread_setcancelstate(cancel_state, &cancel_state);
    errno = saved_errno;
}

unsigned sync_platform_cpu_count(void)
{
    return 1024;
}

bool sync_platform_has_one_cpu(void)
{
    return false;
}

bool sync_platform_membarrier_register(void)
{
    return false;
}

bool sync_platform_membarrier(void)
{
    return false;
}
