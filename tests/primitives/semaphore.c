#include <errno.h>
#include <sched.h>
#include <signal.h>

#include "tests/harness/primitives.h"

_Static_assert(sizeof(sync_semaphore_t) == 4, "four bytes");

static sync_semaphore_t semaphore;
#define TAKER(...) ((struct task){take_permit, &semaphore, __VA_ARGS__})

TEST(it_counts_permits)
{
    sync_semaphore_t two = SYNC_SEMAPHORE_INIT(2);
    const sync_deadline_t deadline = sync_deadline_after(MILLISECOND);

    sync_semaphore_acquire(&two);
    assert_true(sync_semaphore_acquire_until(&two, sync_deadline_at(INT64_MIN)));
    assert_true(sync_semaphore_release(&two, 0));
    assert_false(sync_semaphore_tryacquire(&two));
    errno = EDOM;
    assert_false(sync_semaphore_acquire_until(&two, deadline));
    assert_int_equal(errno, EDOM);
    assert_true(now_ns() >= deadline.nanoseconds);
}

TEST(its_value_is_the_number_of_permits)
{
    sync_semaphore_t counted = SYNC_SEMAPHORE_INIT(1);

    assert_int_equal(sync_semaphore_value(&counted), 1);
    sync_semaphore_acquire(&counted);
    assert_int_equal(sync_semaphore_value(&counted), 0);
    assert_true(sync_semaphore_release(&counted, SYNC_SEMAPHORE_MAX));
    assert_int_equal(sync_semaphore_value(&counted), SYNC_SEMAPHORE_MAX);
}

TEST(a_release_that_would_overflow_adds_nothing)
{
    sync_semaphore_t one = SYNC_SEMAPHORE_INIT(1);

    assert_false(sync_semaphore_release(&one, UINT32_MAX));
    assert_false(sync_semaphore_release(&one, SYNC_SEMAPHORE_MAX));
    assert_true(sync_semaphore_release(&one, SYNC_SEMAPHORE_MAX - 1));
    assert_false(sync_semaphore_release(&one, 1));
    assert_int_equal(one.impl_count, SYNC_SEMAPHORE_MAX);
}

TEST(two_releases_in_a_row_wake_two_sleepers)
{
    struct task takers[] = {TAKER(.stop_at = AFTER_SLEEP), TAKER(.stop_at = AFTER_SLEEP)};

    start_asleep(&takers[0]);
    start_asleep(&takers[1]);
    assert_true(sync_semaphore_release(&semaphore, 1) && sync_semaphore_release(&semaphore, 1));
    await_stopped(&takers[0]);
    await_stopped(&takers[1]);
    resume(&takers[0]);
    resume(&takers[1]);
    assert_true(finish(&takers[0]) && finish(&takers[1]));
}

TEST(one_release_wakes_as_many_as_it_has_permits)
{
    struct task takers[] = {TAKER(0), TAKER(0), TAKER(0)};

    for (size_t i = 0; i < COUNT_OF(takers); i++)
        start_asleep(&takers[i]);
    interrupt(&takers[0]);
    assert_true(sync_semaphore_release(&semaphore, 3));
    assert_true(finish(&takers[0]) && finish(&takers[1]) && finish(&takers[2]));
    assert_false(sync_semaphore_tryacquire(&semaphore));
}

TEST(a_release_with_no_sleeper_makes_no_system_call)
{
    const unsigned wakes = wake_count();

    assert_true(sync_semaphore_release(&semaphore, 1) && sync_semaphore_tryacquire(&semaphore));
    assert_int_equal(wake_count(), wakes);
}

/* Leaves the task asleep and starving. */
static void wake_in_vain(struct task *taker)
{
    use_fake_clock();
    taker->stop_at = AFTER_SLEEP;
    start_asleep(taker);
    advance_clock(2 * MILLISECOND);
    CHECK(sync_semaphore_release(&semaphore, 1));
    await_stopped(taker);
    CHECK(sync_semaphore_tryacquire(&semaphore));
    resume(taker);
    await_asleep(taker);
}

TEST(a_sleeper_that_was_woken_in_vain_is_offered_the_next_permit)
{
    struct task taker = TAKER(0);

    wake_in_vain(&taker);
    taker.stop_at = AFTER_SLEEP;
    assert_true(sync_semaphore_release(&semaphore, 1));
    await_stopped(&taker);
    assert_false(sync_semaphore_tryacquire(&semaphore));
    resume(&taker);
    assert_true(finish(&taker));
}

TEST(its_value_counts_a_permit_on_offer_but_no_sleeper)
{
    struct task taker = TAKER(0);

    wake_in_vain(&taker);
    assert_int_equal(sync_semaphore_value(&semaphore), 0);
    taker.stop_at = AFTER_SLEEP;
    assert_true(sync_semaphore_release(&semaphore, 1));
    await_stopped(&taker);
    assert_int_equal(sync_semaphore_value(&semaphore), 1);
    assert_true(sync_semaphore_release(&semaphore, 1));
    assert_int_equal(sync_semaphore_value(&semaphore), 2);
    resume(&taker);
    assert_true(finish(&taker) && sync_semaphore_tryacquire(&semaphore));
}

#ifndef _WIN32
static void release_one(struct task *task)
{
    task->result = sync_semaphore_release(&semaphore, 1);
}

/* The task's own flag will not do, since the handler may interrupt a task that has stopped. */
static atomic_bool handler_stays;

static void release_and_stay(int signal)
{
    (void)signal;
    CHECK(sync_semaphore_release(&semaphore, 1));
    while (handler_stays)
        sched_yield();
}

static void release_in_handler_of(struct task *task)
{
    handler_stays = true;
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = release_and_stay}, NULL);
    assert_int_equal(pthread_kill(task->thread, SIGUSR2), 0);
}

/* As when a collector's signal stops a thread in the middle of a release. */
TEST(a_handler_cannot_hold_a_release_between_its_dequeue_and_its_wake)
{
    struct task taker = TAKER(0), releaser = {release_one, .stop_at = BEFORE_WAKE};

    start_asleep(&taker);
    start(&releaser);
    await_stopped(&releaser);
    release_in_handler_of(&releaser);
    resume(&releaser);
    assert_true(finish(&taker));
    handler_stays = false;
    assert_true(finish(&releaser) && sync_semaphore_tryacquire(&semaphore));
}

static void release_and_take(void)
{
    CHECK(sync_semaphore_release(&semaphore, 1) && sync_semaphore_tryacquire(&semaphore));
}

TEST(a_child_hands_no_permit_to_its_parents_sleeper)
{
    struct task taker = TAKER(0);

    wake_in_vain(&taker);
    assert_passes_in_child(release_and_take);
    assert_true(sync_semaphore_release(&semaphore, 2));
    assert_true(finish(&taker) && sync_semaphore_tryacquire(&semaphore));
}

TEST(a_handler_hands_no_permit_to_its_own_thread)
{
    struct task starving = TAKER(0), other = TAKER(0);

    needs_linux_back_end();
    wake_in_vain(&starving);
    start_asleep(&other);
    release_in_handler_of(&starving);
    assert_true(finish(&other));
    handler_stays = false;
    assert_true(sync_semaphore_release(&semaphore, 1) && finish(&starving));
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(it_counts_permits),
        CASE(its_value_is_the_number_of_permits),
        CASE(a_release_that_would_overflow_adds_nothing),
        CASE(two_releases_in_a_row_wake_two_sleepers),
        CASE(one_release_wakes_as_many_as_it_has_permits),
        CASE(a_release_with_no_sleeper_makes_no_system_call),
        CASE(a_sleeper_that_was_woken_in_vain_is_offered_the_next_permit),
        CASE(its_value_counts_a_permit_on_offer_but_no_sleeper),
#ifndef _WIN32
        CASE(a_handler_cannot_hold_a_release_between_its_dequeue_and_its_wake),
        CASE(a_child_hands_no_permit_to_its_parents_sleeper),
        CASE(a_handler_hands_no_permit_to_its_own_thread),
#endif
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
