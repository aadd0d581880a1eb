/* The simulated syscall(3): futexes, membarrier, and the calls that have wrappers by name too. */
#include <linux/membarrier.h>

#include "agent/explore/happens_before.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/sim_affinity.h"
#include "agent/explore/sim_futex.h"
#include "agent/explore/sim_random.h"
#include "agent/explore/sim_time.h"
#include "agent/explore/simulated.h"
#include "agent/explore/store_buffer.h"

static __attribute__((noinline)) long membarrier(SYSCALL_PARAMETERS)
{
    scheduler_point(OP_FENCE, NULL);

    const long result = CALL_SYSCALL(real_function(REAL_syscall));
    if (result == 0 && ((int)a & (MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_GLOBAL_EXPEDITED |
                                  MEMBARRIER_CMD_PRIVATE_EXPEDITED |
                                  MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE))) {
        store_buffer_drain_all();
        hb_fence_all_threads();
    }
    scheduler_point(OP_AFTER, NULL);
    return result;
}

static __attribute__((noinline)) long sleep_on(clockid_t clock, int flags,
                                               const struct timespec *time, struct timespec *left)
{
    const int error = virtual_sleep(clock, flags, time, left);

    return error ? syscall_failure(error) : 0;
}

/*
 * Every other system call must be passed on by a tail call, for the reason given in wrap/syscall.c.
 * The helpers above are kept out of line, because their local variables could prevent that.
 */
long simulated_syscall(SYSCALL_PARAMETERS)
{
    switch (number) {
    case SYS_futex:
        return simulate_futex(SYSCALL_ARGUMENTS);
    case SYS_membarrier:
        return membarrier(SYSCALL_ARGUMENTS);
    case SYS_sched_yield:
        return sched_yield();
    case SYS_sched_getaffinity:
        return affinity_get((pid_t)a, (size_t)b, (cpu_set_t *)c);
    case SYS_sched_setaffinity:
        return affinity_set((pid_t)a, (size_t)b, (const cpu_set_t *)c);
    case SYS_clock_gettime:
        return clock_gettime((clockid_t)a, (struct timespec *)b);
    case SYS_clock_nanosleep:
        return sleep_on((clockid_t)a, (int)b, (const struct timespec *)c, (struct timespec *)d);
    case SYS_tgkill:
        return tgkill((pid_t)a, (pid_t)b, (int)c);
    case SYS_getrandom:
        return repeatable_random((void *)a, (size_t)b, (unsigned)c);
    case SYS_nanosleep:
        return sleep_on(CLOCK_MONOTONIC, 0, (const struct timespec *)a, (struct timespec *)b);
    default:
        return CALL_SYSCALL(real_function(REAL_syscall));
    }
}
