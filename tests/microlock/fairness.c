/* Overtaking is allowed but bounded, and so is spinning. All on the fake clock. */
#include <errno.h>
#include <sched.h>

#include "microlock/spin.h"
#include "microlock/tuning.h"
#include "tests/harness/harness.h"

static sync_microlock_t lock;

/* Unlocks while the woken waiter cannot run. Returns whether we could then take the lock again. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS bool can_overtake(struct task *waiter,
                                                        void (*unlock)(sync_microlock_t *))
{
    await_asleep(waiter);
    waiter->stop_at = AFTER_SLEEP;
    unlock(&lock);
    await_stopped(waiter);
    const bool taken = sync_microlock_trylock(&lock);
    resume(waiter);
    return taken;
}

TEST(unlock_fair_leaves_no_gap)
{
    struct task waiter = {pass_lock, .object = &lock};

    use_fake_clock();
    sync_microlock_lock(&lock);
    start(&waiter);
    assert_false(can_overtake(&waiter, sync_microlock_unlock_fair));
    assert_true(finish(&waiter));
}

TEST(a_relocking_thread_overtakes_for_a_millisecond_and_no_longer)
{
    struct task waiter = {pass_lock, .object = &lock};
    int overtaken = 0;

    use_fake_clock();
    sync_microlock_lock(&lock);
    start(&waiter);
    for (; overtaken < 100 && can_overtake(&waiter, sync_microlock_unlock); overtaken++) {
        await_asleep(&waiter);
        advance_clock(MILLISECOND / 4);
    }
    assert_in_range(overtaken, 4, 5);
    assert_true(finish(&waiter));
}

TEST(a_loser_keeps_its_place)
{
    struct task first = {pass_lock, .object = &lock};
    struct task second = {pass_lock, .object = &lock};

    use_fake_clock();
    sync_microlock_lock(&lock);
    start_asleep(&first);
    start_asleep(&second);
    assert_true(can_overtake(&first, sync_microlock_unlock));
    await_asleep(&first);
    assert_int_equal(second.sleeps, 0);
    sync_microlock_unlock(&lock);
    const uint64_t place = finish(&first);
    assert_int_equal(finish(&second), place + 1);
}

/* Both have waited for a second, but the second's turn only begins when the first has had its. */
TEST(one_handover_does_not_start_a_fair_mode)
{
    struct task first = {hold_lock, .object = &lock};
    struct task second = {pass_lock, .object = &lock};

    use_fake_clock();
    sync_microlock_lock(&lock);
    start_asleep(&first);
    start_asleep(&second);
    advance_clock(SECOND);
    sync_microlock_unlock(&lock);
    await_stopped(&first);
    second.stop_at = AFTER_SLEEP;
    resume(&first);
    assert_true(finish(&first));
    await_stopped(&second);
    assert_false(sync_microlock_is_locked(&lock));
    resume(&second);
    assert_true(finish(&second));
}

enum {
    ROUNDS = 10000
};

/* Returns how often we overtook the woken waiter before it got an offer. It then takes `delay`. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS int overtake_absent_waiter(int64_t delay)
{
    struct task waiter = {pass_lock, .object = &lock};
    int overtaken = 0;

    sync_microlock_lock(&lock);
    start_asleep(&waiter);
    /* Listing it moves it from the inbox to the queue, as a second waiter would. */
    assert_int_equal(parked_count(), 1);
    waiter.stop_at = AFTER_SLEEP;
    const unsigned wakes = wake_count();
    do {
        sync_microlock_unlock(&lock);
        advance_clock(MICROSECOND);
    } while (++overtaken < ROUNDS && sync_microlock_trylock(&lock));
    assert_int_equal(wake_count() - wakes, 1);
    await_stopped(&waiter);
    advance_clock(delay);
    resume(&waiter);
    assert_true(finish(&waiter));
    return overtaken;
}

TEST(a_woken_waiter_that_gets_no_cpu_is_woken_once_and_then_offered_the_lock)
{
    const uint64_t wake_time = SYNC_LOCK_WAKE_TIME / MICROSECOND;

    use_fake_clock();
    assert_in_range(overtake_absent_waiter(0), wake_time / 2, wake_time * 2);
}

TEST(offers_that_keep_the_lock_idle_are_suspended_for_a_while)
{
    use_fake_clock();
    assert_int_not_equal(overtake_absent_waiter(10 * MILLISECOND), ROUNDS);
    assert_int_equal(overtake_absent_waiter(0), ROUNDS);
    advance_clock(2 * SECOND);
    assert_int_not_equal(overtake_absent_waiter(0), ROUNDS);
}

static void overtake_on_one_cpu(void)
{
    keep_to_one_cpu();
    CHECK(overtake_absent_waiter(0) < ROUNDS);
    use_real_affinity();
    CHECK(overtake_absent_waiter(0) == ROUNDS);
}

TEST(on_one_cpu_a_woken_waiter_is_left_to_the_scheduler)
{
    needs_linux_back_end();
    use_fake_clock();
    assert_passes_in_child(overtake_on_one_cpu);
}

/* The result is how many of its waits behind an owner that never runs began with a spin. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void spin_in_vain(struct task *task)
{
    for (int round = 0; round < 100; round++) {
        const unsigned before = task->clock_reads;

        (void)sync_spin_for_lock(task->object, NULL, SYNC_LOCK_SPIN_TIME);
        task->result += task->clock_reads != before;
    }
}

TEST(a_thread_whose_spins_keep_stalling_seldom_spins)
{
    static sync_microlock_t stalled;
    struct sync_lockword word = sync_lockword_of_byte(&stalled);
    struct task spinner = {spin_in_vain, .object = &word};

    sync_microlock_lock(&stalled);
    start(&spinner);
    assert_in_range(finish(&spinner), 4, 8);
    sync_microlock_unlock(&stalled);
}

TEST(a_waiter_spins_for_a_bounded_time_and_then_sleeps_without_a_timeout)
{
    struct task waiter = {pass_lock, .object = &lock};

    use_fake_clock();
    sync_microlock_lock(&lock);
    start_asleep(&waiter);
    assert_in_range(waiter.clock_reads, 2, 2 * SYNC_LOCK_SPIN_TIME / MICROSECOND);
    assert_int_equal(waiter.sleep_deadline, INT64_MAX);
    sync_microlock_unlock(&lock);
    assert_true(finish(&waiter));
}

/* To the waiter, a held byte that loses its mark is a lock that its owner has retaken. */
static void retake(void)
{
    __atomic_fetch_and(&lock.impl_state, SYNC_IMPL_MICROLOCK_HELD, __ATOMIC_RELAXED);
}

TEST(a_waiter_behind_a_hot_owner_asks_for_its_turn_and_in_the_end_sleeps)
{
    struct task waiter = {pass_lock, &lock, .on_clock_read = retake};

    use_fake_clock();
    sync_microlock_lock(&lock);
    start_asleep(&waiter);
    assert_in_range(waiter.clock_reads, SYNC_LOCK_TURN_TIME / MICROSECOND,
                    (SYNC_LOCK_TURN_TIME + 4 * SYNC_LOCK_SPIN_TIME) / MICROSECOND);
    /*
     * It has not waited the millisecond that makes a sleeper starving, but it has asked for an
     * offer.
     */
    assert_false(can_overtake(&waiter, sync_microlock_unlock));
    assert_true(finish(&waiter));
}

TEST(whoever_hands_over_a_hot_lock_also_wakes_the_next_in_line)
{
    struct task first = {hold_lock, &lock, .on_clock_read = retake};
    struct task second = {pass_lock, .object = &lock};

    use_fake_clock();
    sync_microlock_lock(&lock);
    start_asleep(&first);
    start_asleep(&second);
    const unsigned wakes = wake_count();
    sync_microlock_unlock(&lock);
    assert_int_equal(wake_count() - wakes, 2);
    await_stopped(&first);
    resume(&first);
    assert_true(finish(&first) && finish(&second));
}

/* If the waiter spun or yielded for ever, the owner would never run again. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void contend_with_a_real_time_thread(void)
{
    const struct sched_param priority = {.sched_priority = 1};
    struct task waiter = {pass_lock, .object = &lock};

    keep_to_one_cpu();
    sync_microlock_lock(&lock);
    start_asleep(&waiter);
    if (pthread_setschedparam(waiter.thread, SCHED_FIFO, &priority) == EPERM)
        die(NOT_PERMITTED, "no permission for SCHED_FIFO");
    sync_impl_microlock_wake(&lock);
    await_asleep(&waiter);
    sync_microlock_unlock(&lock);
    CHECK(finish(&waiter));
}

TEST(a_real_time_waiter_gives_up_the_owners_only_cpu)
{
    assert_passes_in_child(contend_with_a_real_time_thread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(unlock_fair_leaves_no_gap),
        CASE(a_relocking_thread_overtakes_for_a_millisecond_and_no_longer),
        CASE(a_loser_keeps_its_place),
        CASE(one_handover_does_not_start_a_fair_mode),
        CASE(a_woken_waiter_that_gets_no_cpu_is_woken_once_and_then_offered_the_lock),
        CASE(offers_that_keep_the_lock_idle_are_suspended_for_a_while),
        CASE(on_one_cpu_a_woken_waiter_is_left_to_the_scheduler),
        CASE(a_thread_whose_spins_keep_stalling_seldom_spins),
        CASE(a_waiter_spins_for_a_bounded_time_and_then_sleeps_without_a_timeout),
        CASE(a_waiter_behind_a_hot_owner_asks_for_its_turn_and_in_the_end_sleeps),
        CASE(whoever_hands_over_a_hot_lock_also_wakes_the_next_in_line),
        CASE(a_real_time_waiter_gives_up_the_owners_only_cpu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
