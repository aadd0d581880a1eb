/* Deadlines are absolute, saturating and monotonic, and no wait ends before one. */
#include "tests/harness/harness.h"

TEST(at_and_never_are_plain_values)
{
    assert_int_equal(sizeof(sync_deadline_t), sizeof(int64_t));
    assert_int_equal(sync_deadline_at(-5).nanoseconds, -5);
    assert_int_equal(sync_deadline_never().nanoseconds, INT64_MAX);
}

TEST(after_counts_on_the_monotonic_clock_not_the_wall_clock)
{
    const int64_t before = clock_ns(CLOCK_MONOTONIC);
    const int64_t deadline = sync_deadline_after(SECOND).nanoseconds;

    assert_in_range(deadline - SECOND, before, clock_ns(CLOCK_MONOTONIC));
}

TEST(after_saturates)
{
    assert_int_equal(sync_deadline_after(INT64_MAX).nanoseconds, INT64_MAX);
    assert_int_equal(sync_deadline_after(INT64_MAX - 1).nanoseconds, INT64_MAX);
    assert_true(sync_deadline_after(INT64_MIN).nanoseconds < 0);
}

static int64_t on_monotonic(time_t seconds, long nanoseconds)
{
    return sync_deadline_at_monotonic(&(struct timespec){seconds, nanoseconds}).nanoseconds;
}

static int64_t on_realtime(int64_t time)
{
    return sync_deadline_at_realtime(
               &(struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)})
        .nanoseconds;
}

TEST(a_monotonic_timespec_is_exact_and_its_nanoseconds_carry)
{
    assert_int_equal(on_monotonic(3, 999999999), 4 * SECOND - 1);
    assert_int_equal(on_monotonic(3, 2000000001), 5 * SECOND + 1);
    assert_int_equal(on_monotonic(3, -1000000001), 2 * SECOND - 1);
    assert_int_equal(on_monotonic(INT32_MAX, 0), INT32_MAX * SECOND);
}

/* It calls the function behind both clocks' calls, since time_t may have only 32 bits. */
TEST(a_timespec_out_of_range_has_passed_or_is_never)
{
    const int64_t last_second = INT64_MAX / SECOND;
    const int64_t never[][2] = {
        {INT64_MAX, 0}, {INT64_MAX, INT64_MAX}, {last_second + 1, 0}, {last_second, SECOND - 1}};
    const int64_t passed[][2] = {
        {INT64_MIN, 0}, {INT64_MIN, INT64_MIN}, {-last_second, 1 - SECOND}, {0, INT64_MIN}, {-1, 0},
        {0, 0}};

    for (int is_realtime = 0; is_realtime <= 1; is_realtime++) {
        for (size_t i = 0; i < COUNT_OF(never); i++)
            assert_int_equal(
                sync_impl_deadline_of_time(is_realtime, never[i][0], never[i][1]).nanoseconds,
                INT64_MAX);
        for (size_t i = 0; i < COUNT_OF(passed); i++)
            assert_true(
                sync_impl_deadline_of_time(is_realtime, passed[i][0], passed[i][1]).nanoseconds <=
                now_ns());
    }
}

TEST(a_realtime_timespec_is_moved_to_the_monotonic_clock_and_never_early)
{
    const int64_t began = now_ns();
    const int64_t deadline = on_realtime(clock_ns(CLOCK_REALTIME) + SECOND);

    assert_in_range(deadline - SECOND, began, now_ns());
}

static void be_preempted(void)
{
    sleep_ns(MILLISECOND);
}

/* The result is how long after the time that it asked for the deadline is. */
static void convert_slowly(struct task *task)
{
    const int64_t began = now_ns();

    task->result = (uint64_t)(on_realtime(clock_ns(CLOCK_REALTIME)) - began);
}

TEST(a_delay_between_the_readings_of_the_two_clocks_makes_it_later)
{
    struct task converter = {convert_slowly, .on_clock_read = be_preempted};

    start(&converter);
    assert_true((int64_t)finish(&converter) >= MILLISECOND);
}

TEST(a_passed_deadline_does_not_sleep)
{
    const sync_deadline_t passed[] = {sync_deadline_at(INT64_MIN), sync_deadline_at(-1),
                                      sync_deadline_after(0), sync_deadline_after(-SECOND)};
    sync_microlock_t lock = SYNC_MICROLOCK_INIT;
    uint8_t byte = 0;

    sync_microlock_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(passed); i++) {
        struct task locker = {pass_lock, &lock, .deadline = passed[i]};
        struct task waiter = {wait_for_byte, &byte, .deadline = passed[i]};

        start(&locker);
        start(&waiter);
        assert_false(finish(&locker) || finish(&waiter));
        assert_int_equal(locker.sleeps + waiter.sleeps, 0);
        assert_int_equal(sync_parkinglot_park(sync_park_key(&byte, 0), NULL, passed[i], NULL),
                         SYNC_PARK_TIMED_OUT);
    }
    sync_microlock_unlock(&lock);
}

/* Around 2^31 and 2^32 seconds, a 32-bit time_t would wrap into the past. */
TEST(a_huge_deadline_is_one_sleep)
{
    const int64_t huge[] = {(INT64_C(1) << 31) * SECOND, (INT64_C(1) << 32) * SECOND,
                            INT64_MAX - 1};

    for (size_t i = 0; i < COUNT_OF(huge); i++) {
        uint8_t byte = 0;
        struct task waiter = {wait_for_byte, &byte, .deadline = sync_deadline_at(huge[i])};

        start_asleep(&waiter);
        set_and_notify(&byte);
        assert_true(finish(&waiter));
        assert_int_equal(waiter.sleeps, 1);
    }
}

TEST(the_kernel_times_a_sleep_out_but_not_early)
{
    const uint8_t byte = 0;
    const sync_deadline_t deadline = sync_deadline_after(5 * MILLISECOND);

    assert_false(sync_atomic_wait_until(&byte, 0, deadline));
    assert_true(now_ns() >= deadline.nanoseconds);
}

static void check_signals_do_not_move_the_deadline(struct task *task)
{
    task->deadline = sync_deadline_after(10 * SECOND);
    start(task);
    for (int second = 1; second < 10; second++) {
        await_asleep(task);
        advance_clock(SECOND);
        interrupt(task);
        await_asleep(task);
        assert_int_equal(task->sleep_deadline, task->deadline.nanoseconds);
    }
    advance_clock(SECOND);
    interrupt(task);
    assert_false(finish(task));
}

TEST(signals_neither_end_nor_extend_a_wait)
{
    sync_microlock_t lock = SYNC_MICROLOCK_INIT;
    uint8_t byte = 0;

    use_fake_clock();
    check_signals_do_not_move_the_deadline(&(struct task){wait_for_byte, .object = &byte});
    sync_microlock_lock(&lock);
    check_signals_do_not_move_the_deadline(&(struct task){pass_lock, .object = &lock});
    sync_microlock_unlock(&lock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(at_and_never_are_plain_values),
        CASE(after_counts_on_the_monotonic_clock_not_the_wall_clock),
        CASE(after_saturates),
        CASE(a_monotonic_timespec_is_exact_and_its_nanoseconds_carry),
        CASE(a_timespec_out_of_range_has_passed_or_is_never),
        CASE(a_realtime_timespec_is_moved_to_the_monotonic_clock_and_never_early),
        CASE(a_delay_between_the_readings_of_the_two_clocks_makes_it_later),
        CASE(a_passed_deadline_does_not_sleep),
        CASE(a_huge_deadline_is_one_sleep),
        CASE(the_kernel_times_a_sleep_out_but_not_early),
        CASE(signals_neither_end_nor_extend_a_wait),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
