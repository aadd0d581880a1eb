#include <errno.h>
#include <stdlib.h>

#include "tests/harness/primitives.h"

_Static_assert(sizeof(sync_condvar_t) == 1, "one byte");

static struct monitor monitor;
#define WAITER(...) ((struct task){wait_in_monitor, &monitor, __VA_ARGS__})

TEST(a_signal_with_no_waiter_is_not_kept)
{
    const sync_deadline_t deadline = sync_deadline_after(MILLISECOND);

    sync_condvar_signal(&monitor.changed);
    sync_condvar_broadcast(&monitor.changed);
    sync_microlock_lock(&monitor.lock);
    errno = EDOM;
    assert_false(sync_condvar_wait_until(&monitor.changed, &monitor.lock, deadline));
    assert_false(
        sync_condvar_wait_until(&monitor.changed, &monitor.lock, sync_deadline_at(INT64_MIN)));
    assert_int_equal(errno, EDOM);
    assert_true(now_ns() >= deadline.nanoseconds);
    assert_true(sync_microlock_is_locked(&monitor.lock));
    sync_microlock_unlock(&monitor.lock);
    assert_int_equal(monitor.changed.impl_waiters, 0);
}

TEST(each_signal_takes_the_oldest_waiter)
{
    struct task waiters[3];

    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = WAITER(0);
        start_asleep(&waiters[i]);
    }
    interrupt(&waiters[0]);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        assert_int_equal(parked_count(), COUNT_OF(waiters) - i);
        sync_condvar_signal(&monitor.changed);
        assert_true(finish(&waiters[i]));
    }
    assert_int_equal(monitor.changed.impl_waiters, 0);
}

TEST(a_later_waiter_cannot_take_a_signal)
{
    struct task early = WAITER(.stop_at = AFTER_SLEEP);

    start_asleep(&early);
    sync_condvar_signal(&monitor.changed);
    await_stopped(&early);
    sync_microlock_lock(&monitor.lock);
    assert_false(
        sync_condvar_wait_until(&monitor.changed, &monitor.lock, sync_deadline_after(MILLISECOND)));
    sync_microlock_unlock(&monitor.lock);
    resume(&early);
    assert_true(finish(&early));
}

TEST(a_broadcast_wakes_nobody_until_the_lock_is_free)
{
    struct task waiters[8];

    use_fake_clock();
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = WAITER(0);
        start_asleep(&waiters[i]);
    }
    sync_microlock_lock(&monitor.lock);
    const unsigned wakes = wake_count();
    sync_condvar_broadcast(&monitor.changed);
    assert_int_equal(wake_count() - wakes, 0);
    assert_int_equal(queued_on(&monitor.lock, SYNC_PARK_KIND_MICROLOCK), COUNT_OF(waiters));
    assert_int_equal(monitor.changed.impl_waiters, 0);
    sync_microlock_unlock(&monitor.lock);

    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        assert_true(finish(&waiters[i]));
}

TEST(a_lone_waiter_sleeps_on_until_its_signaller_unlocks)
{
    struct task waiter = WAITER(0);

    use_fake_clock();
    start_asleep(&waiter);
    sync_microlock_lock(&monitor.lock);
    const unsigned wakes = wake_count();
    sync_condvar_signal(&monitor.changed);
    assert_int_equal(wake_count(), wakes);
    sync_microlock_unlock(&monitor.lock);
    assert_true(finish(&waiter));
}

TEST(a_broadcast_needs_no_lock)
{
    struct task waiters[] = {WAITER(0), WAITER(0)};

    start_asleep(&waiters[0]);
    start_asleep(&waiters[1]);
    sync_condvar_broadcast(&monitor.changed);
    assert_true(finish(&waiters[0]) && finish(&waiters[1]));
}

TEST(a_moved_waiter_has_been_signalled_whatever_its_deadline)
{
    use_fake_clock();
    struct task first = WAITER(0);
    struct task timed = WAITER(.deadline = sync_deadline_after(SECOND));

    start_asleep(&first);
    start_asleep(&timed);
    sync_microlock_lock(&monitor.lock);
    sync_condvar_broadcast(&monitor.changed);
    advance_clock(2 * SECOND);
    interrupt(&timed);
    await_asleep(&timed);
    assert_int_equal(queued_on(&monitor.lock, SYNC_PARK_KIND_MICROLOCK), 2);
    sync_microlock_unlock(&monitor.lock);
    assert_true(finish(&first) && finish(&timed));
}

TEST(a_waiter_that_timed_out_leaves_the_signal_to_the_next)
{
    use_fake_clock();
    struct task timed = WAITER(.deadline = sync_deadline_after(SECOND));
    struct task patient = WAITER(0);

    start_asleep(&timed);
    start_asleep(&patient);
    assert_false(time_out(&timed));
    sync_condvar_signal(&monitor.changed);
    assert_true(finish(&patient));
}

static void wait_on_lone_byte(struct task *task)
{
    sync_microlock_lock(&monitor.lock);
    sync_condvar_wait(task->object, &monitor.lock);
    sync_microlock_unlock(&monitor.lock);
}

TEST(the_count_of_waiters_sticks_at_its_limit_and_loses_none)
{
    static sync_condvar_t crowded;
    static struct task waiters[300];

    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = (struct task){wait_on_lone_byte, .object = &crowded};
        start_asleep(&waiters[i]);
    }
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        sync_condvar_signal(&crowded);
        finish(&waiters[i]);
    }
    assert_int_equal(crowded.impl_waiters, UINT8_MAX);
}

/* For ASan. */
TEST(it_can_be_freed_right_after_a_broadcast)
{
    sync_condvar_t *condvar = allocate(1, 1);
    struct task waiter = {wait_on_lone_byte, condvar, .stop_at = AFTER_SLEEP};

    start_asleep(&waiter);
    sync_condvar_broadcast(condvar);
    assert_int_equal(condvar->impl_waiters, 0);
    free(condvar);
    await_stopped(&waiter);
    resume(&waiter);
    finish(&waiter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_signal_with_no_waiter_is_not_kept),
        CASE(each_signal_takes_the_oldest_waiter),
        CASE(a_later_waiter_cannot_take_a_signal),
        CASE(a_broadcast_wakes_nobody_until_the_lock_is_free),
        CASE(a_lone_waiter_sleeps_on_until_its_signaller_unlocks),
        CASE(a_broadcast_needs_no_lock),
        CASE(a_moved_waiter_has_been_signalled_whatever_its_deadline),
        CASE(a_waiter_that_timed_out_leaves_the_signal_to_the_next),
        CASE(the_count_of_waiters_sticks_at_its_limit_and_loses_none),
        CASE(it_can_be_freed_right_after_a_broadcast),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
