/* Tests analysis/blame.h on timelines whose answers are worked out in the test. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/blame.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

static void assert_blame(struct metrics blame, uint64_t count, uint64_t total)
{
    assert_int_equal(blame.count, count);
    assert_int_equal(blame.total, total);
}

/* The diagram in blame.h: A waits from 100 to 350, and B from 200 to 520. */
TEST(each_nanosecond_is_attributed_once)
{
    struct blame_account account = {0};

    blame_add_waiter(&account, 100, false);
    blame_add_waiter(&account, 200, false);
    assert_blame(blame_release(&account, 300), 2, 200 + 100);
    blame_remove_waiter(&account, 350);
    assert_int_equal(blame_take_time(&account), 2 * 50);
    assert_blame(blame_release(&account, 450), 0, 100);
    blame_remove_waiter(&account, 520);
    assert_int_equal(blame_take_time(&account), 70);
    assert_blame(blame_release(&account, 900), 0, 0);
}

TEST(a_waiter_that_is_added_late_loses_no_time)
{
    struct blame_account account = {0};

    blame_add_waiter(&account, 200, false);
    blame_add_waiter(&account, 150, false);
    assert_blame(blame_release(&account, 300), 2, 100 + 150);
}

TEST(a_retry_adds_time_but_no_wait)
{
    struct blame_account account = {0};

    blame_add_waiter(&account, 100, true);
    assert_false(blame_take_wait(&account));
    assert_blame(blame_release(&account, 130), 0, 30);
}

TEST(discarding_stops_at_zero)
{
    struct blame_account account = {0};

    blame_add_waiter(&account, 100, false);
    blame_remove_waiter(&account, 130);
    blame_discard_time(&account, 50);
    assert_blame(blame_release(&account, 200), 1, 0);
}

TEST(a_long_hold_is_blamed_for_its_overlap)
{
    const struct long_hold hold = {.from = 100, .to = 200};

    assert_blame(long_hold_blame(&hold, 150, 300), 1, 50);
    assert_blame(long_hold_blame(&hold, 50, 120), 0, 20);
    assert_blame(long_hold_blame(&hold, 200, 300), 0, 0);
}

TEST(a_very_long_hold_outlasts_later_short_ones)
{
    struct long_holds kept = {0};
    uint64_t total = 0;

    long_holds_add(&kept, (struct long_hold){.from = 0, .to = 1000});
    for (int64_t from = 1000; from < 1500; from += 10)
        long_holds_add(&kept, (struct long_hold){.from = from, .to = from + 10});
    for (size_t i = 0; i < LONG_HOLDS_KEPT; i++)
        total += long_hold_blame(&kept.holds[i], 0, 2000).total;
    assert_int_equal(total, 1000 + (LONG_HOLDS_KEPT - 1) * 10);
}

TEST(woken_waiters_share_the_delay_of_relocking)
{
    struct relock_account account = {0};

    relock_wake(&account, 3, false);
    assert_blame(relock_delay(&account, 30), 1, 30);
    relock_wake(&account, 3, true);
    relock_wake(&account, 3, false); /* nobody is left to wake */
    assert_blame(relock_delay(&account, 100), 2, 3 * 100);
    for (uint32_t others = 3; others-- > 0;)
        assert_int_equal(relock_finish(&account, others, true), 110);
}

TEST(a_timeout_has_a_share_only_if_the_wake_was_its_own)
{
    struct relock_account account = {0};

    relock_wake(&account, 2, false);
    (void)relock_delay(&account, 40);
    assert_int_equal(relock_finish(&account, 1, false), 0);
    assert_int_equal(relock_finish(&account, 0, false), 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_nanosecond_is_attributed_once),
        cmocka_unit_test(a_waiter_that_is_added_late_loses_no_time),
        cmocka_unit_test(a_retry_adds_time_but_no_wait),
        cmocka_unit_test(discarding_stops_at_zero),
        cmocka_unit_test(a_long_hold_is_blamed_for_its_overlap),
        cmocka_unit_test(a_very_long_hold_outlasts_later_short_ones),
        cmocka_unit_test(woken_waiters_share_the_delay_of_relocking),
        cmocka_unit_test(a_timeout_has_a_share_only_if_the_wake_was_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
