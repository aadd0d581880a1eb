/*
 * The platform layer on Linux. Anything that could block goes through syscall(), because libc's
 * own wrappers are cancellation points.
 */
#include "platform/platform.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <sync/impl/atomic.h>

#include "platform/cpu.h"

/* From the kernel's ABI; a musl toolchain has no linux/ headers. */
enum {
    FUTEX_OP_WAKE = 1,
    FUTEX_OP_WAIT_BITSET = 9, /* takes an absolute time on CLOCK_MONOTONIC */
    FUTEX_OP_PRIVATE = 128,
    FUTEX_ANY_BIT = -1,
    MEMBARRIER_OP_PRIVATE_EXPEDITED = 1 << 3,
    MEMBARRIER_OP_REGISTER_PRIVATE_EXPEDITED = 1 << 4,
};

/* Headers from before Linux 4.3 lack the number, though the kernel that runs may have the call. */
#if defined(SYS_membarrier)
#define CALL_MEMBARRIER SYS_membarrier
#elif defined(__x86_64__) && defined(__LP64__)
#define CALL_MEMBARRIER 324
#elif defined(__i386__)
#define CALL_MEMBARRIER 375
#elif defined(__aarch64__)
#define CALL_MEMBARRIER 283
#else
#define CALL_MEMBARRIER (-1) /* fails with ENOSYS */
#endif

/* The kernel's time type belongs to the system call, and need not be libc's time_t. */
#if !defined(SYS_futex) || (defined(SYS_futex_time64) && SYS_futex == SYS_futex_time64)
#define CALL_FUTEX SYS_futex_time64
#define CALL_NANOSLEEP SYS_clock_nanosleep_time64
typedef int64_t kernel_time_t;
#else
#define CALL_FUTEX SYS_futex
#ifdef SYS_clock_nanosleep_time32
#define CALL_NANOSLEEP SYS_clock_nanosleep_time32
#else
#define CALL_NANOSLEEP SYS_clock_nanosleep
#endif
#ifdef __x86_64__
typedef int64_t kernel_time_t; /* x32 too */
#else
typedef long kernel_time_t;
#endif
#endif

struct kernel_timespec {
    kernel_time_t seconds;
    kernel_time_t nanoseconds;
};

/* Clamped to 68 years of uptime, which fits every kernel_time_t. Callers sleep in a loop. */
static struct kernel_timespec to_kernel_time(int64_t time)
{
    if (time < 0)
        time = 0;
    return (struct kernel_timespec){(kernel_time_t)sync_earlier(time / SYNC_SECOND, INT32_MAX),
                                    (kernel_time_t)(time % SYNC_SECOND)};
}

/*
 * Since Linux 6.17, private futexes go to a per-process hash of as few as 16 buckets, where a wake
 * among 10,000 sleepers walks hundreds of them. So beyond this many, sleepers leave out the private
 * flag, which puts them in the far larger global hash. Sleepers that share a word keep the flag,
 * since with some in each hash they would be woken out of order.
 */
#define MOST_PRIVATE_SLEEPERS 128

static _Alignas(SYNC_CACHE_LINE) uint32_t sleepers;
static uint32_t global_sleepers;

/* Returns false if the system refused. */
static bool futex_wait(const uint32_t *word, uint32_t expected, int64_t deadline, int flags)
{
    const struct kernel_timespec until = to_kernel_time(deadline);

    return syscall(CALL_FUTEX, word, FUTEX_OP_WAIT_BITSET | flags, expected,
                   deadline == SYNC_NEVER ? NULL : &until, SYNC_IMPL_FUTEX_MARK,
                   FUTEX_ANY_BIT) == 0 ||
           errno == EAGAIN || errno == EINTR || errno == ETIMEDOUT;
}

static bool futex_wait_globally(const uint32_t *word, uint32_t expected, int64_t deadline)
{
    (void)SYNC_IMPL_FETCH_ADD(&global_sleepers, 1, RELAXED);
    SYNC_FULL_FENCE(); /* pairs with sync_platform_wake(): it sees our count, or we its store */
    const bool allowed = futex_wait(word, expected, deadline, 0);
    (void)SYNC_IMPL_FETCH_ADD(&global_sleepers, UINT32_MAX, RELAXED);
    return allowed;
}

static void nap(int64_t deadline)
{
    const struct kernel_timespec until =
        to_kernel_time(sync_earlier(deadline, sync_platform_now() + SYNC_NAP_TIME));

    syscall(CALL_NANOSLEEP, CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

void sync_platform_sleep(const uint32_t *word, uint32_t expected, int64_t deadline, bool alone)
{
    const int saved_errno = errno;
    const bool crowded =
        SYNC_IMPL_FETCH_ADD(&sleepers, 1, RELAXED) >= MOST_PRIVATE_SLEEPERS && alone;

    if (!(crowded && futex_wait_globally(word, expected, deadline)) &&
        !futex_wait(word, expected, deadline, FUTEX_OP_PRIVATE))
        nap(deadline);
    (void)SYNC_IMPL_FETCH_ADD(&sleepers, UINT32_MAX, RELAXED);
    errno = saved_errno;
}

bool sync_platform_wake(const uint32_t *word)
{
    const int saved_errno = errno;
    long woken = syscall(CALL_FUTEX, word, FUTEX_OP_WAKE | FUTEX_OP_PRIVATE, 1, NULL, NULL, 0);

    if (woken < 1) {
        SYNC_FULL_FENCE(); /* pairs with futex_wait_globally() */
        if (SYNC_IMPL_LOAD(&global_sleepers, RELAXED) != 0)
            woken = syscall(CALL_FUTEX, word, FUTEX_OP_WAKE, 1, NULL, NULL, 0);
    }
    errno = saved_errno;
    /* If a sandbox refuses the futex, the sleeper is polling, and so counts as woken. */
    return woken != 0;
}

void sync_platform_nap(void)
{
    const int saved_errno = errno;

    nap(SYNC_NEVER);
    errno = saved_errno;
}

void sync_platform_forget_sleepers(void)
{
    SYNC_IMPL_STORE(&sleepers, 0, RELAXED);
    SYNC_IMPL_STORE(&global_sleepers, 0, RELAXED);
}

/* The call fails if the kernel has more CPUs than the set has room for. */
unsigned sync_platform_cpu_count(void)
{
    const int saved_errno = errno;
    cpu_set_t allowed;
    const int count =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;

    errno = saved_errno;
    return (unsigned)count;
}

bool sync_platform_has_one_cpu(void)
{
    return sync_platform_cpu_count() == 1;
}

/* Returns 0, or the error. */
static int membarrier(int operation)
{
    const int saved_errno = errno;
    const int error = syscall(CALL_MEMBARRIER, operation, 0, 0) == 0 ? 0 : errno;

    errno = saved_errno;
    return error;
}

bool sync_platform_membarrier_register(void)
{
    return membarrier(MEMBARRIER_OP_REGISTER_PRIVATE_EXPEDITED) == 0;
}

/* EPERM means "not registered". On Linux a child of fork stays registered, but not under gVisor. */
bool sync_platform_membarrier(void)
{
    const int error = membarrier(MEMBARRIER_OP_PRIVATE_EXPEDITED);

    return error == 0 || (error == EPERM && sync_platform_membarrier_register() &&
                          membarrier(MEMBARRIER_OP_PRIVATE_EXPEDITED) == 0);
}
