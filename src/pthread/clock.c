/*
 * The linker sends this library's calls of clock_gettime() here. A program can replace that
 * function, as libfaketime and test mocks do, with one that takes a mutex or that shows another
 * time than the kernel's. glibc's locks do not call the replacement, and ours must not either.
 */
#include <dlfcn.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <sync/impl/atomic.h>

static uintptr_t libcs_clock_gettime; /* atomic */

__typeof__(clock_gettime) __wrap_clock_gettime; /* NOLINT(bugprone-reserved-identifier) */

int __wrap_clock_gettime(clockid_t clock,
                         struct timespec *time) /* NOLINT(bugprone-reserved-identifier) */
{
    const uintptr_t function = SYNC_IMPL_LOAD(&libcs_clock_gettime, RELAXED);

    return function ? ((__typeof__(&clock_gettime))function)(clock, time)
                    : (int)syscall(SYS_clock_gettime, clock, time);
}

/* Asking for libc's version passes over the replacements, which have none. */
__attribute__((constructor(101))) static void look_up_clock(void)
{
    SYNC_IMPL_STORE(&libcs_clock_gettime,
                    (uintptr_t)dlvsym(RTLD_NEXT, "clock_gettime", "GLIBC_2.17"), RELAXED);
}
