#include "agent/explore/sim_futex.h"

#include <linux/futex.h>

#include "agent/explore/ending.h"
#include "agent/explore/footprint.h"
#include "agent/explore/scheduler.h"
#include "agent/explore/store_buffer.h"
#include "agent/explore/store_history.h"
#include "agent/explore/uninstrumented.h"

static enum queue queue_of(int operation)
{
    return operation & FUTEX_PRIVATE_FLAG ? QUEUE_FUTEX : QUEUE_SHARED_FUTEX;
}

/*
 * The kernel's load. It acquires, because code that is not instrumented may go on to take the lock
 * that the word stands for, and would not be seen to.
 */
static bool word_is(const uint32_t *word, uint32_t expected)
{
    struct atomic_value value = value_at(word, sizeof *word);

    footprint_read(word, sizeof *word);
    thread_set_in_scheduler(current_thread, true);
    (void)clock_tick(&current_thread->clock, current_thread->number);
    if (run_is_of_version_1())
        value.words[0] = store_buffer_load(word, sizeof *word);
    else if (history_knows(word, sizeof *word))
        value = history_load(word, sizeof *word, __ATOMIC_ACQUIRE);
    thread_set_in_scheduler(current_thread, false);
    return same_value(value, value_at(&expected, sizeof expected));
}

static long futex_wait(uint32_t *word, int operation, uint32_t expected,
                       const struct timespec *time, uint32_t bits)
{
    struct wait_condition wait = {word, .queue = queue_of(operation), .bits = bits,
                                  .never_restarts = time != NULL};
    const clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;

    if (!bits ||
        !((operation & FUTEX_CMD_MASK) == FUTEX_WAIT ? deadline_after(time, &wait.deadline)
                                                     : deadline_at(clock, time, &wait.deadline)))
        return syscall_failure(EINVAL);
    scheduler_point_in_kernel(OP_WAIT, word);
    if (!word_is(word, expected))
        return syscall_failure(EAGAIN);
    if (uninstrumented_forbids_sleep(word))
        return 0;

    const int error = error_of_wake(scheduler_block(&wait));
    history_acquire(word, sizeof *word);
    return error ? syscall_failure(error) : 0;
}

/* The kernel wakes one waiter even if `count` is 0 or negative. */
static long futex_wake(uint32_t *word, enum queue queue, int count, uint32_t bits)
{
    scheduler_point_in_kernel(OP_WAKE, word);

    const uint32_t woken = scheduler_wake(queue, word, count > 0 ? (uint32_t)count : 1, bits);
    scheduler_point(OP_AFTER, word);
    return woken;
}

/* `expected` is NULL for FUTEX_REQUEUE, which does not compare the word. */
static long futex_requeue(uint32_t *word, enum queue queue, uint32_t wakes, uint32_t moves,
                          uint32_t *target, const uint32_t *expected)
{
    scheduler_point_in_kernel(OP_WAKE, word);
    if (expected && !word_is(word, *expected))
        return syscall_failure(EAGAIN);

    uint32_t done = scheduler_wake(queue, word, wakes, UINT32_MAX);
    done += queue_move(queue, word, target, moves);
    scheduler_point(OP_AFTER, word);
    return done;
}

long simulate_futex(SYSCALL_PARAMETERS)
{
    uint32_t *word = (uint32_t *)a;
    const int command = (int)b & FUTEX_CMD_MASK;

    (void)number;
    current_thread->uses_futexes = true;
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
        end_run(STOPS_FOR_FUTEX_OPERATION);
    }
}
