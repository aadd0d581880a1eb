/* What is asked of the kernel through syscall(3): futexes, membarrier, yields, affinity and time.
 */
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>

#include "agent/explore/affinity.h"
#include "agent/explore/buffers.h"
#include "agent/explore/clock.h"
#include "agent/explore/genuine.h"
#include "agent/explore/run.h"
#include "agent/explore/scheduler.h"

#define ARGUMENTS long number, long a, long b, long c, long d, long e, long f
#define PASS_ON() ((long (*)(ARGUMENTS))genuine_functions[REAL_syscall])(number, a, b, c, d, e, f)

static long fail(int error)
{
    errno = error;
    return -1;
}

static enum queue queue_of(int operation)
{
    return operation & FUTEX_PRIVATE_FLAG ? QUEUE_FUTEX : QUEUE_SHARED_FUTEX;
}

static long futex_wait(uint32_t *word, int operation, uint32_t expected,
                       const struct timespec *time, uint32_t bits)
{
    struct hindrance hindrance = {word, .queue = queue_of(operation), .bits = bits};
    const clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;

    if (!bits || !((operation & FUTEX_CMD_MASK) == FUTEX_WAIT
                       ? deadline_after(time, &hindrance.deadline)
                       : deadline_at(clock, time, &hindrance.deadline)))
        return fail(EINVAL);
    scheduler_point(OP_WAIT, word);
    if (buffers_load(word, sizeof *word) != expected)
        return fail(EAGAIN);
    if (buffers_undo_stale_read(word))
        return 0;

    const enum waking waking = scheduler_block(&hindrance);
    return waking == WAKES_BY_TIMEOUT  ? fail(ETIMEDOUT)
           : waking == WAKES_BY_SIGNAL ? fail(EINTR)
                                       : 0;
}

/* The kernel wakes one even if it is asked for none. */
static long futex_wake(uint32_t *word, enum queue queue, int count, uint32_t bits)
{
    scheduler_point(OP_WAKE, word);

    const uint32_t woken = scheduler_wake(queue, word, count > 0 ? (uint32_t)count : 1, bits);
    scheduler_point(OP_AFTER, word);
    return woken;
}

/* `expected` is NULL if it does not compare. */
static long futex_requeue(uint32_t *word, enum queue queue, uint32_t wakes, uint32_t moves,
                          uint32_t *target, const uint32_t *expected)
{
    scheduler_point(OP_WAKE, word);
    if (expected && buffers_load(word, sizeof *word) != *expected)
        return fail(EAGAIN);

    uint32_t done = scheduler_wake(queue, word, wakes, UINT32_MAX);
    for (uint32_t i = 0; i < stage.alive_count && moves; i++) {
        struct hindrance *waiter = stage.alive[i]->hindrance;

        if (waiter && waiter->queue == queue && waiter->address == word && !waiter->woken) {
            waiter->address = target;
            moves--;
            done++;
        }
    }
    scheduler_point(OP_AFTER, word);
    return done;
}

static __attribute__((noinline)) long futex(ARGUMENTS)
{
    uint32_t *word = (uint32_t *)a;
    const int command = (int)b & FUTEX_CMD_MASK;

    (void)number;
    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return futex_wait(word, (int)b, (uint32_t)c, (const void *)d,
                          command == FUTEX_WAIT ? UINT32_MAX : (uint32_t)f);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return futex_wake(word, queue_of((int)b), (int)c,
                          command == FUTEX_WAKE ? UINT32_MAX : (uint32_t)f);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        return futex_requeue(word, queue_of((int)b), (uint32_t)c, (uint32_t)d, (uint32_t *)e,
                             command == FUTEX_REQUEUE ? NULL : &(uint32_t){(uint32_t)f});
    default:
        run_end(STOPS_FOR_FUTEX_OPERATION);
    }
}

static __attribute__((noinline)) long membarrier(ARGUMENTS)
{
    scheduler_point(OP_FENCE, NULL);

    const long result = PASS_ON();
    if (result == 0 &&
        ((int)a & (MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_GLOBAL_EXPEDITED |
                   MEMBARRIER_CMD_PRIVATE_EXPEDITED | MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)))
        buffers_drain(NULL);
    scheduler_point(OP_AFTER, NULL);
    return result;
}

static __attribute__((noinline)) long sleep_on(clockid_t clock, int flags,
                                               const struct timespec *time)
{
    const int error = virtual_sleep(clock, flags, time);

    return error ? fail(error) : 0;
}

/* As in the wrapper, any other call is passed on by a jump. */
static long system_call(ARGUMENTS)
{
    switch (scheduler_controls() ? number : -1) {
    case SYS_futex:
        return futex(number, a, b, c, d, e, f);
    case SYS_membarrier:
        return membarrier(number, a, b, c, d, e, f);
    case SYS_sched_yield:
        return sched_yield();
    case SYS_sched_getaffinity:
        return affinity_get((pid_t)a, (size_t)b, (cpu_set_t *)c);
    case SYS_sched_setaffinity:
        return affinity_set((pid_t)a, (size_t)b, (const cpu_set_t *)c);
    case SYS_clock_gettime:
        return clock_gettime((clockid_t)a, (struct timespec *)b);
    case SYS_clock_nanosleep:
        return sleep_on((clockid_t)a, (int)b, (const struct timespec *)c);
    case SYS_nanosleep:
        return sleep_on(CLOCK_MONOTONIC, 0, (const struct timespec *)a);
    default:
        return PASS_ON();
    }
}

void simulate_kernel(void)
{
    stand_in(REAL_syscall, (any_function_t *)system_call);
}
