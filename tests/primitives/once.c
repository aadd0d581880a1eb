#include "tests/harness/primitives.h"

_Static_assert(sizeof(sync_once_t) == 1, "one byte");

static bool succeed_at_second_run(void *runs)
{
    return ++*(int *)runs == 2;
}

TEST(it_runs_until_an_init_succeeds)
{
    sync_once_t once = SYNC_ONCE_INIT;
    int runs = 0;

    assert_false(sync_once(&once, succeed_at_second_run, &runs));
    assert_false(sync_once_is_done(&once));
    assert_true(sync_once_until(&once, succeed_at_second_run, &runs, sync_deadline_at(0)));
    assert_true(sync_once(&once, succeed_at_second_run, &runs));
    assert_true(sync_once_is_done(&once));
    assert_int_equal(runs, 2);
}

TEST(all_wait_for_the_one_that_runs)
{
    sync_once_t once = SYNC_ONCE_INIT;
    struct task runner = {run_once, &once, true};
    struct task waiters[] = {{run_once, &once, false}, {run_once, &once, false}};

    start(&runner);
    await_stopped(&runner);
    start_asleep(&waiters[0]);
    start_asleep(&waiters[1]);
    interrupt(&waiters[0]);
    resume(&runner);
    assert_true(finish(&runner) && finish(&waiters[0]) && finish(&waiters[1]));
}

TEST(a_waiter_takes_over_from_a_failure)
{
    sync_once_t once = SYNC_ONCE_INIT;
    struct task failing = {run_once, &once, false}, next = {run_once, &once, true};

    start(&failing);
    await_stopped(&failing);
    start_asleep(&next);
    resume(&failing);
    assert_false(finish(&failing));
    await_stopped(&next);
    resume(&next);
    assert_true(finish(&next));
}

TEST(a_wait_for_another_init_times_out)
{
    sync_once_t once = SYNC_ONCE_INIT;
    struct task runner = {run_once, &once, true};
    const sync_deadline_t deadline = sync_deadline_after(MILLISECOND);
    int runs = 0;

    start(&runner);
    await_stopped(&runner);
    assert_false(sync_once_until(&once, succeed_at_second_run, &runs, deadline));
    assert_true(now_ns() >= deadline.nanoseconds);
    assert_int_equal(runs, 0);
    resume(&runner);
    assert_true(finish(&runner));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(it_runs_until_an_init_succeeds),
        CASE(all_wait_for_the_one_that_runs),
        CASE(a_waiter_takes_over_from_a_failure),
        CASE(a_wait_for_another_init_times_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
