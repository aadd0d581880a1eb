/* The part of the platform layer that is the same on every POSIX system. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <sync/impl/atomic.h>

#include "platform/platform.h"
#include <sync/impl/thread_local.h>

int64_t sync_platform_now(void)
{
    struct timespec now;

    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        sync_platform_die("clock_gettime", NULL, -1, "the monotonic clock cannot be read");
    return (int64_t)now.tv_sec * SYNC_SECOND + now.tv_nsec;
}

uintptr_t sync_platform_thread_serial(void)
{
    static SYNC_IMPL_THREAD_LOCAL uintptr_t serial;
    static uintptr_t issued;
    uintptr_t none = 0;

    /* Atomic because a signal handler may be doing the same. */
    if (SYNC_IMPL_LOAD(&SYNC_IMPL_MINE(serial), RELAXED) == none)
        (void)SYNC_IMPL_CAS(&SYNC_IMPL_MINE(serial), &none,
                            SYNC_IMPL_FETCH_ADD(&issued, 1, RELAXED) + 1, RELAXED, RELAXED);
    return SYNC_IMPL_LOAD(&SYNC_IMPL_MINE(serial), RELAXED);
}

int32_t sync_platform_process_id(void)
{
    return getpid();
}

bool sync_platform_id_may_equal_parents(void)
{
    return getppid() == 0;
}

void sync_platform_die(const char *operation, const volatile void *object, int bit,
                       const char *problem)
{
    char bit_text[24] = "";
    char line[320];
    int ignored;

    (void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &ignored);
    if (bit >= 0)
        (void)snprintf(bit_text, sizeof bit_text, ", bit %d", bit);
    const int length = snprintf(line, sizeof line, "libsync: %.64s(%p%s): %.192s\n", operation,
                                (const void *)object, bit_text, problem);
    /* Not through stderr: the caller may be inside stdio or malloc. */
    (void)!write(STDERR_FILENO, line, (size_t)length);
    abort();
}
