/*
 * The platform layer on Linux. Anything that could block goes through syscall(), because libc's
 * own wrappers are cancellation points.
 */
#include "platform/platform.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/*
 * From the kernel's ABI; a musl toolchain has no linux/ headers.
 *
 * FUTEX_PRIVATE_FLAG is left out on purpose. Since Linux 6.17 it selects a per-process hash with 4
 * buckets a CPU and at least 16, where a wake among 10,000 sleepers walks hundreds of them. The
 * global hash has 256 a CPU, for the price of a page-table walk in each call.
 */
enum {
    FUTEX_OP_WAKE = 1,
    FUTEX_OP_WAIT_BITSET = 9, /* takes an absolute time on CLOCK_MONOTONIC */
    FUTEX_ANY_BIT = -1,
    MEMBARRIER_OP_PRIVATE_EXPEDITED = 1 << 3,
    MEMBARRIER_OP_REGISTER_PRIVATE_EXPEDITED = 1 << 4,
};

/* The kernel's time type belongs to the system call, and need not be libc's time_t. */
#ifndef SYS_futex
#define SYS_futex SYS_futex_time64
#define SYS_clock_nanosleep SYS_clock_nanosleep_time64
typedef int64_t kernel_time_t;
#elif defined(__x86_64__)
typedef int64_t kernel_time_t; /* x32 too */
#else
typedef long kernel_time_t;
#endif

struct kernel_timespec {
    kernel_time_t seconds;
    kernel_time_t nanoseconds;
};

/* How often a thread looks at its word when a sandbox refuses it the futex. */
#define FUTEX_REFUSED_POLL SYNC_MILLISECOND

/* Clamped to 68 years of uptime, which fits every kernel_time_t. Callers sleep in a loop. */
static struct kernel_timespec to_kernel_time(int64_t time)
{
    if (time < 0)
        time = 0;
    return (struct kernel_timespec){(kernel_time_t)sync_earlier(time / SYNC_SECOND, INT32_MAX),
                                    (kernel_time_t)(time % SYNC_SECOND)};
}

int64_t sync_platform_now(void)
{
    struct timespec now;

    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        sync_platform_die("clock_gettime", NULL, -1, "the monotonic clock cannot be read");
    return (int64_t)now.tv_sec * SYNC_SECOND + now.tv_nsec;
}

void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline)
{
    const int saved_errno = errno;
    struct kernel_timespec until = to_kernel_time(deadline);

    if (syscall(SYS_futex, word, FUTEX_OP_WAIT_BITSET, expected,
                deadline == SYNC_NEVER ? NULL : &until, NULL, FUTEX_ANY_BIT) != 0 &&
        errno != EAGAIN && errno != EINTR && errno != ETIMEDOUT) {
        until = to_kernel_time(sync_earlier(deadline, sync_platform_now() + FUTEX_REFUSED_POLL));
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    }
    errno = saved_errno;
}

void sync_platform_wake(const uint32_t *word)
{
    const int saved_errno = errno;

    syscall(SYS_futex, word, FUTEX_OP_WAKE, 1, NULL, NULL, 0);
    errno = saved_errno;
}

static bool membarrier(int operation)
{
    const int saved_errno = errno;
    const bool done = syscall(SYS_membarrier, operation, 0, 0) == 0;

    errno = saved_errno;
    return done;
}

bool sync_platform_membarrier_register(void)
{
    return membarrier(MEMBARRIER_OP_REGISTER_PRIVATE_EXPEDITED);
}

bool sync_platform_membarrier(void)
{
    return membarrier(MEMBARRIER_OP_PRIVATE_EXPEDITED);
}

int32_t sync_platform_process_id(void)
{
    return getpid();
}

void sync_platform_die(const char *operation, const volatile void *object, int bit,
                       const char *problem)
{
    char bit_text[24] = "";
    char line[256];

    if (bit >= 0)
        (void)snprintf(bit_text, sizeof bit_text, ", bit %d", bit);
    const int length = snprintf(line, sizeof line, "libsync: %.64s(%p%s): %.128s\n", operation,
                                (const void *)object, bit_text, problem);
    /* Not through stderr: the caller may be inside stdio or malloc. */
    syscall(SYS_write, STDERR_FILENO, line, (size_t)length);
    abort();
}
