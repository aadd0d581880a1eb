#include "tests/harness/primitives.h"

_Static_assert(sizeof(sync_latch_t) == 4, "four bytes");

static sync_latch_t latch;
#define WAITER(...) ((struct task){await_latch, &latch, __VA_ARGS__})

TEST(it_is_open_at_zero)
{
    sync_latch_t three = SYNC_LATCH_INIT(3);
    const sync_deadline_t deadline = sync_deadline_after(MILLISECOND);

    sync_latch_wait(&latch);
    sync_latch_count_down(&latch, 0);
    sync_latch_count_down(&three, 2);
    assert_false(sync_latch_trywait(&three));
    assert_false(sync_latch_wait_until(&three, deadline));
    assert_true(now_ns() >= deadline.nanoseconds);
    assert_int_equal(three.impl_state & SYNC_LATCH_MAX, 1);
    sync_latch_count_down(&three, 1);
    assert_true(sync_latch_wait_until(&three, sync_deadline_at(0)));
}

TEST(only_the_last_count_down_wakes_and_it_wakes_all)
{
    struct task waiters[] = {WAITER(0), WAITER(0)};

    assert_true(sync_latch_add(&latch, 1));
    start_asleep(&waiters[0]);
    start_asleep(&waiters[1]);
    assert_true(sync_latch_add(&latch, 2));
    sync_latch_count_down(&latch, 2);
    assert_int_equal(parked_count(), 2);
    sync_latch_count_down(&latch, 1);
    assert_true(finish(&waiters[0]) && finish(&waiters[1]));
}

TEST(a_sleeper_does_not_miss_a_brief_zero)
{
    struct task waiter = WAITER(.stop_at = AFTER_SLEEP);

    assert_true(sync_latch_add(&latch, 1));
    start_asleep(&waiter);
    sync_latch_count_down(&latch, 1);
    assert_true(sync_latch_add(&latch, 1));
    await_stopped(&waiter);
    resume(&waiter);
    assert_true(finish(&waiter));
    sync_latch_count_down(&latch, 1);
}

TEST(one_timeout_does_not_strand_another_waiter)
{
    use_fake_clock();
    struct task timed = WAITER(.deadline = sync_deadline_after(SECOND)), patient = WAITER(0);

    assert_true(sync_latch_add(&latch, 1));
    start_asleep(&timed);
    start_asleep(&patient);
    assert_false(time_out(&timed));
    sync_latch_count_down(&latch, 1);
    assert_true(finish(&patient));
}

TEST(an_add_that_would_overflow_adds_nothing)
{
    sync_latch_t one = SYNC_LATCH_INIT(1);

    assert_false(sync_latch_add(&one, SYNC_LATCH_MAX) || sync_latch_add(&one, UINT32_MAX));
    assert_true(sync_latch_add(&one, SYNC_LATCH_MAX - 1));
    sync_latch_count_down(&one, SYNC_LATCH_MAX);
    assert_true(sync_latch_trywait(&one));
}

static void count_below_zero(void)
{
    sync_latch_count_down(&latch, 1);
}

TEST(counting_below_zero_aborts)
{
    assert_aborts(count_below_zero,
                  "libsync: sync_latch_count_down(%p): the count would go below zero\n", &latch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(it_is_open_at_zero),
        CASE(only_the_last_count_down_wakes_and_it_wakes_all),
        CASE(a_sleeper_does_not_miss_a_brief_zero),
        CASE(one_timeout_does_not_strand_another_waiter),
        CASE(an_add_that_would_overflow_adds_nothing),
        CASE(counting_below_zero_aborts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
