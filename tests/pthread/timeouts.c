/* The calls that take a time: on which clock, which times are invalid, and when that is checked. */
#include <limits.h>
#include <sys/mman.h>

#include "tests/pthread/harness/objects.h"

static const struct timespec invalid_times[] = {
    {0, -1}, {0, SECOND}, {LONG_MAX, SECOND}, {1, LONG_MAX}, {1, LONG_MIN}, {1, 1L << 32},
};
static const struct timespec past_times[] = {
    {0, 0},
    {0, 1},
    {-1, 0},
    {-1, SECOND - 1},
    {INT_MIN, 0},
    {LONG_MIN, 0},
    {LONG_MIN / SECOND - 1, 0},
};
/* Most of these overflow when they are counted in nanoseconds. */
static const struct timespec distant_times[] = {
    {LONG_MAX, SECOND - 1}, {LONG_MAX, 0}, {LONG_MAX / SECOND, SECOND - 1},
    {1L << 55, 0},          {1L << 32, 0},
};
static const clockid_t invalid_clocks[] = {
    CLOCK_PROCESS_CPUTIME_ID,
    CLOCK_THREAD_CPUTIME_ID,
    CLOCK_MONOTONIC_RAW,
    CLOCK_REALTIME_COARSE,
    CLOCK_BOOTTIME,
    CLOCK_TAI,
    -1,
    1000,
};

static struct timespec time_to_use;

static int pass_at_that_time(void)
{
    return pass_until(variant_clock(), &time_to_use);
}

static int time_out(void)
{
    time_to_use = time_after(variant_clock(), 2 * MILLISECOND);
    errno = EDOM;
    EXPECT(ETIMEDOUT, pass_at_that_time());
    EXPECT(variant_is(ON_SEMAPHORE) ? ETIMEDOUT : EDOM, errno);
    CHECK(has_passed(variant_clock(), time_to_use));
    return 0;
}

static void times_out_on_its_clock_and_not_early(void)
{
    obstruct();
    OK(in_other_thread(time_out));

    struct task *waiter = start_blocked(pass);
    release();
    OK(finish(waiter));
}

static void a_timeout_leaves_other_waiters_waiting(void)
{
    obstruct();

    struct task *waiter = start_blocked(pass);
    OK(in_other_thread(time_out));
    await_blocked(waiter);
    release();
    OK(finish(waiter));
}

static void check_each_gives(int error, const struct timespec *times, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        time_to_use = times[i];
        EXPECT(error, in_other_thread(pass_at_that_time));
    }
}

static void a_past_time_times_out(void)
{
    obstruct();
    check_each_gives(ETIMEDOUT, past_times, COUNT_OF(past_times));
}

static void an_invalid_time_fails_a_call_that_would_block(void)
{
    obstruct();
    check_each_gives(EINVAL, invalid_times, COUNT_OF(invalid_times));
}

static void a_distant_time_blocks(void)
{
    for (size_t i = 0; i < COUNT_OF(distant_times); i++) {
        time_to_use = distant_times[i];
        obstruct();

        struct task *waiter = start_blocked(pass_at_that_time);
        release();
        OK(finish(waiter));
    }
}

static void what_is_free_is_taken_after_its_time(void)
{
    for (size_t i = 0; variant_is(ON_SEMAPHORE) && i < COUNT_OF(past_times); i++)
        release();
    check_each_gives(0, past_times, COUNT_OF(past_times));
}

static void only_a_free_mutex_ignores_an_invalid_time(void)
{
    if (variant_is(ON_SEMAPHORE))
        release();
    check_each_gives(variant_is(ON_MUTEX) ? 0 : EINVAL, invalid_times, COUNT_OF(invalid_times));
}

static void the_holder_is_recognized_before_the_time_is_checked(void)
{
    OK(lock());
    EXPECT(variant_is(RECURSIVE) ? 0 : EDEADLK, block_until(variant_clock(), &invalid_times[0]));
}

static void the_time_is_checked_before_the_holder(void)
{
    if (variant_is(ON_RWLOCK))
        OK(pthread_rwlock_wrlock(rwlock));
    EXPECT(EINVAL, block_until(variant_clock(), &invalid_times[0]));
    EXPECT(variant_is(ON_RWLOCK) ? EDEADLK : EPERM, block_until(variant_clock(), &past_times[0]));
}

static void an_invalid_clock_always_fails(void)
{
    const struct timespec time = time_after(CLOCK_REALTIME, SECOND);

    if (variant_is(ON_SEMAPHORE))
        release();
    for (size_t i = 0; i < COUNT_OF(invalid_clocks); i++)
        EXPECT(EINVAL, pass_until(invalid_clocks[i], &time));
    obstruct();
    for (size_t i = 0; i < COUNT_OF(invalid_clocks); i++)
        EXPECT(EINVAL, pass_until(invalid_clocks[i], &time));
}

static void times_out_in_the_only_thread(void)
{
    obstruct();
    OK(time_out());
    release();
    check_blocks_until_released();
}

static struct timespec *mapped_time;

static int pass_at_mapped_time(void)
{
    *mapped_time = time_after(variant_clock(), 10 * MILLISECOND);
    return pass_until(variant_clock(), mapped_time);
}

/* A timer thread waits until the time in its first entry, which another thread may free. */
static void the_time_is_not_read_again_after_the_sleep(void)
{
    mapped_time = map_memory(sizeof *mapped_time, MAP_PRIVATE);
    obstruct();

    struct task *waiter = start(pass_at_mapped_time);
    await_blocked_or_ended(waiter);
    discard(mapped_time);
    EXPECT(ETIMEDOUT, finish(waiter));
}

static int contend_with_short_timeouts(void)
{
    for (int i = 0; i < 100; i++) {
        const struct timespec time = time_after(variant_clock(), i * MICROSECOND);
        const int error = block_until(variant_clock(), &time);

        if (error == ETIMEDOUT)
            continue;
        OK(error);
        sleep_ns(MICROSECOND);
        release();
    }
    return 0;
}

static void timeouts_that_race_with_unlocks_leave_the_lock_free(void)
{
    in_threads(4, contend_with_short_timeouts);
    OK(try_write());
    OK(pthread_mutex_destroy(mutex));
}

int main(int argc, char **argv)
{
    const unsigned timed = TIMED_FORMS | ORDINARY;
    const unsigned any_timed = timed | ON_ANYTHING | ALL_SHARING;
    const unsigned posix_timed = TIMED | CLOCK_CALLS;

    ADD(times_out_on_its_clock_and_not_early, any_timed | NORMAL | ERRORCHECK | ROBUST);
    ADD(a_timeout_leaves_other_waiters_waiting, TIMED | ORDINARY | ON_ANYTHING | ALL_KINDS);
    ADD(a_past_time_times_out, any_timed);
    ADD(an_invalid_time_fails_a_call_that_would_block, any_timed);
    ADD(a_distant_time_blocks, TIMED_FORMS | ON_ANYTHING | ALL_SHARING);
    ADD(what_is_free_is_taken_after_its_time, timed | ON_LOCKS | ON_SEMAPHORE);
    ADD(only_a_free_mutex_ignores_an_invalid_time, timed | ON_LOCKS | ON_SEMAPHORE);
    ADD(the_holder_is_recognized_before_the_time_is_checked,
        posix_timed | ORDINARY | ON_MUTEX | RECURSIVE | ERRORCHECK);
    ADD(the_time_is_checked_before_the_holder, posix_timed | ON_RWLOCK);
    ADD(the_time_is_checked_before_the_holder, posix_timed | ON_COND | ERRORCHECK | ALL_SHARING);
    ADD(an_invalid_clock_always_fails,
        CLOCK_CALL_MONOTONIC | ON_ANYTHING | ALL_TYPES | ALL_SHARING);
    ADD(times_out_in_the_only_thread, TIMED | ON_MUTEX | ON_WRITE);
    ADD(times_out_in_the_only_thread, TIMED | ON_COND | ALL_SHARING | ALL_TYPES);
    ADD(the_time_is_not_read_again_after_the_sleep, TIMED | CLOCK_CALL_MONOTONIC | ON_ANYTHING);
    ADD(timeouts_that_race_with_unlocks_leave_the_lock_free,
        TIMED | ON_MUTEX | ON_WRITE | ORDINARY);
    return run_cases(argc, argv);
}
