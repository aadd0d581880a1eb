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

static void assert_waiter_takes_over(void (*body)(struct task *task), uint64_t argument)
{
    sync_once_t once = SYNC_ONCE_INIT;
    struct task failing = {body, &once, argument}, next = {run_once, &once, true};

    start(&failing);
    await_stopped(&failing);
    start_asleep(&next);
    resume(&failing);
    assert_false(finish(&failing));
    await_stopped(&next);
    resume(&next);
    assert_true(finish(&next));
}

TEST(a_waiter_takes_over_from_a_failure)
{
    assert_waiter_takes_over(run_once, false);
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

static bool succeed(void *unused)
{
    (void)unused;
    return true;
}

static bool stop_and_end_thread(void *task)
{
    stop_here();
    if (((struct task *)task)->argument)
        pthread_exit(NULL);
    pthread_cancel(pthread_self());
    pthread_testcancel();
    return true;
}

static void run_and_end_thread(struct task *task)
{
    task->result = sync_once(task->object, stop_and_end_thread, task);
}

TEST(a_waiter_takes_over_from_an_init_that_is_cancelled_or_exits)
{
    needs_posix();
    for (uint64_t exits = 0; exits <= 1; exits++)
        assert_waiter_takes_over(run_and_end_thread, exits);
}

static sync_once_t at_fork;

/* Each generation forks inside an init of its own, and so uses up an epoch. */
static bool fork_in_init(void *unused);

static void descend(void)
{
    static sync_once_t onces[70];
    static size_t depth;

    /* The init that forked us is still running, here too. */
    CHECK(depth == 0 || !sync_once_until(&onces[depth - 1], succeed, NULL, sync_deadline_at(0)));
    if (depth < COUNT_OF(onces))
        CHECK(sync_once(&onces[depth++], fork_in_init, NULL));
    CHECK(sync_once_until(&at_fork, succeed, NULL, sync_deadline_at(0)));
}

static bool fork_in_init(void *unused)
{
    (void)unused;
    return run_in_child(descend).status == 0;
}

TEST(every_descendant_runs_a_once_that_another_thread_was_running_at_the_fork)
{
    struct task runner = {run_once, &at_fork, true};

    needs_posix();
    start(&runner);
    await_stopped(&runner);
    assert_passes_in_child(descend);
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
        CASE(a_waiter_takes_over_from_an_init_that_is_cancelled_or_exits),
        CASE(every_descendant_runs_a_once_that_another_thread_was_running_at_the_fork),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
