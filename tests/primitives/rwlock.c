#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "primitives/rwlock_shards.h"
#include "primitives/rwlock_transfer.h"
#include "tests/harness/primitives.h"

_Static_assert(sizeof(sync_rwlock_t) == 4, "four bytes");

static sync_rwlock_t lock;
#define PASSER(...) ((struct task){pass_rwlock, &lock, __VA_ARGS__})
#define HOLDER(...) ((struct task){hold_rwlock, &lock, __VA_ARGS__})

static bool can_take(enum mode mode)
{
    const bool taken = try_mode(&lock, mode);

    if (taken)
        unlock_mode(&lock, mode);
    return taken;
}

static void start_holding(struct task *task)
{
    start(task);
    await_stopped(task);
}

static void let_go(struct task *task)
{
    await_stopped(task);
    resume(task);
    finish(task);
}

TEST(who_blocks_whom)
{
    for (enum mode held = 0; held < MODE_COUNT; held++) {
        for (enum mode wanted = 0; wanted < MODE_COUNT; wanted++) {
            const bool compatible = held + wanted <= READ + UPGRADABLE;
            struct task holder = HOLDER(held);
            struct task timed = PASSER(wanted, sync_deadline_after(MILLISECOND));
            struct task patient = PASSER(wanted);

            start_holding(&holder);
            assert_int_equal(can_take(wanted), compatible);
            start(&timed);
            assert_int_equal(finish(&timed) != 0, compatible);
            assert_true(compatible || now_ns() >= timed.deadline.nanoseconds);
            (compatible ? start : start_asleep)(&patient);
            let_go(&holder);
            assert_true(finish(&patient));
        }
    }
    assert_true(can_take(WRITE));
    assert_int_equal(lock.impl_state, 0);
}

TEST(a_reader_stops_writing_the_word)
{
    for (int warm_up = 0; warm_up < 2; warm_up++)
        assert_true(can_take(READ));

    const uint32_t before = lock.impl_state;
    struct task writer = PASSER(WRITE);

    sync_rwlock_read_lock(&lock);
    assert_int_equal(lock.impl_state, before);
    start_asleep(&writer);
    sync_rwlock_read_unlock(&lock);
    assert_true(finish(&writer));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void hold_in_shard(struct task *task)
{
    pass_rwlock(task);
    hold_rwlock(task);
}

TEST(a_writer_waits_for_more_readers_than_there_are_shards)
{
    struct task readers[30];
    struct task writer = PASSER(WRITE);

    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        readers[i] = (struct task){hold_in_shard, &lock, READ};
        start_holding(&readers[i]);
    }
    start(&writer);
    for (size_t i = COUNT_OF(readers); i > 0; i--) {
        await_asleep(&writer);
        let_go(&readers[i - 1]);
    }
    assert_true(finish(&writer));
}

/*
 * Some share an entry of the thread's shard. The order of unlocking is random, from a fixed seed.
 */
TEST(one_thread_reads_many_locks)
{
    static sync_rwlock_t locks[40];
    bool held[COUNT_OF(locks)] = {false};
    uint64_t seed = 1;

    for (int step = 0; step < 5000; step++) {
        const size_t i = next_random(&seed) % COUNT_OF(locks);

        if (held[i])
            sync_rwlock_read_unlock(&locks[i]);
        else
            assert_true(sync_rwlock_read_trylock(&locks[i]));
        held[i] = !held[i];

        const size_t other = next_random(&seed) % COUNT_OF(locks);
        assert_int_equal(sync_rwlock_write_trylock(&locks[other]), !held[other]);
        if (!held[other])
            sync_rwlock_write_unlock(&locks[other]);
    }
    for (size_t i = 0; i < COUNT_OF(locks); i++) {
        if (held[i])
            sync_rwlock_read_unlock(&locks[i]);
    }
}

TEST(a_waiting_writer_blocks_new_readers)
{
    use_fake_clock();
    struct task holder = HOLDER(READ), writer = PASSER(WRITE), reader = PASSER(READ);

    start_holding(&holder);
    start_asleep(&writer);
    assert_false(can_take(READ));
    start_asleep(&reader);
    let_go(&holder);
    assert_true(finish(&writer) < finish(&reader));
}

TEST(a_writer_behind_the_upgradable_holder_does_not)
{
    struct task holder = HOLDER(UPGRADABLE), writer = PASSER(WRITE);

    start_holding(&holder);
    start_asleep(&writer);
    assert_true(can_take(READ));
    let_go(&holder);
    assert_true(finish(&writer));
}

TEST(readers_proceed_when_a_writer_times_out)
{
    use_fake_clock();
    struct task holder = HOLDER(READ), writer = PASSER(WRITE, sync_deadline_after(SECOND));
    struct task readers[] = {PASSER(READ), PASSER(READ)};

    start_holding(&holder);
    start_asleep(&writer);
    start_asleep(&readers[0]);
    start_asleep(&readers[1]);
    assert_false(time_out(&writer));
    assert_true(finish(&readers[0]) && finish(&readers[1]));
    assert_false(can_take(WRITE));
    let_go(&holder);
    assert_true(can_take(WRITE));
}

TEST(a_reader_that_was_woken_in_vain_is_let_in)
{
    use_fake_clock();
    struct task reader = HOLDER(READ, .stop_at = AFTER_SLEEP);

    sync_rwlock_write_lock(&lock);
    start_asleep(&reader);
    advance_clock(2 * MILLISECOND);
    sync_rwlock_write_unlock(&lock);
    await_stopped(&reader);
    assert_true(sync_rwlock_write_trylock(&lock));
    resume(&reader);
    await_asleep(&reader);

    reader.stop_at = AFTER_SLEEP;
    sync_rwlock_write_unlock(&lock);
    await_stopped(&reader);
    assert_false(can_take(WRITE));
    resume(&reader);
    let_go(&reader);
    assert_true(can_take(WRITE));
}

static void end_write(void *rwlock)
{
    unlock_mode(rwlock, WRITE);
}

static bool try_write(void *rwlock)
{
    return try_mode(rwlock, WRITE);
}

TEST(a_writer_that_was_woken_in_vain_is_offered_the_lock)
{
    use_fake_clock();
    struct task writer = PASSER(WRITE);

    sync_rwlock_write_lock(&lock);
    start_asleep(&writer);
    starve(&writer, end_write, try_write);
    writer.stop_at = AFTER_SLEEP;
    sync_rwlock_write_unlock(&lock);
    await_stopped(&writer);
    assert_false(can_take(WRITE));
    resume(&writer);
    assert_true(finish(&writer));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void upgrade_and_stop(struct task *task)
{
    sync_rwlock_upgradable_lock(&lock);
    task->result = sync_rwlock_upgrade_until(&lock, task->deadline);
    stop_here();
    unlock_mode(&lock, task->result ? WRITE : UPGRADABLE);
}

TEST(an_upgrade_waits_for_readers_and_lets_no_writer_in)
{
    use_fake_clock();
    struct task reader = HOLDER(READ), writer = PASSER(WRITE);
    struct task upgrader = {.body = upgrade_and_stop};

    start_holding(&reader);
    start_asleep(&upgrader);
    start_asleep(&writer);
    assert_false(can_take(READ));
    let_go(&reader);
    await_stopped(&upgrader);
    assert_false(writer.done || can_take(READ));
    let_go(&upgrader);
    assert_true(upgrader.result && finish(&writer));
}

TEST(an_upgrade_that_fails_keeps_its_hold_and_frees_the_readers)
{
    use_fake_clock();
    struct task holder = HOLDER(READ), reader = PASSER(READ);
    struct task upgrader = {upgrade_and_stop, .deadline = sync_deadline_after(SECOND)};

    start_holding(&holder);
    start_asleep(&upgrader);
    start_asleep(&reader);
    await_asleep(&upgrader);
    advance_clock(SECOND);
    interrupt(&upgrader);
    assert_true(finish(&reader));
    await_stopped(&upgrader);
    assert_false(can_take(UPGRADABLE));
    let_go(&upgrader);
    assert_false(upgrader.result);

    sync_rwlock_upgradable_lock(&lock);
    assert_false(sync_rwlock_tryupgrade(&lock));
    let_go(&holder);
    assert_true(sync_rwlock_tryupgrade(&lock));
    sync_rwlock_write_unlock(&lock);
}

TEST(a_downgrade_admits_readers_but_no_writer)
{
    struct task reader = PASSER(READ), writer = PASSER(WRITE);

    sync_rwlock_write_lock(&lock);
    start_asleep(&reader);
    sync_rwlock_downgrade(&lock);
    assert_true(finish(&reader));
    sync_rwlock_read_unlock(&lock);

    sync_rwlock_write_lock(&lock);
    start_asleep(&writer);
    sync_rwlock_downgrade(&lock);
    while (queued_on(&lock, SYNC_PARK_KIND_RWLOCK_DRAIN) == 0)
        sched_yield();
    sync_rwlock_read_unlock(&lock);
    assert_true(finish(&writer));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void pass_recursively(struct task *task)
{
    task->result = sync_rwlock_read_lock_recursive_until(&lock, task->deadline);
    if (task->result)
        sync_rwlock_read_unlock(&lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void read_nested_past(struct task *waiter)
{
    struct task other = {.body = pass_recursively};

    sync_rwlock_read_lock_recursive(&lock);
    start_asleep(waiter);
    assert_false(can_take(READ));
    sync_rwlock_read_lock_recursive(&lock);
    assert_true(sync_rwlock_read_trylock_recursive(&lock));
    assert_true(sync_rwlock_read_lock_recursive_until(&lock, sync_deadline_at(1)));
    start(&other);
    assert_true(finish(&other));
    for (int holds = 4; holds > 0; holds--) {
        await_asleep(waiter);
        sync_rwlock_read_unlock(&lock);
    }
}

TEST(a_recursive_reader_passes_a_waiting_writer_or_upgrade)
{
    use_fake_clock();
    struct task writer = PASSER(WRITE), upgrader = {.body = upgrade_and_stop};

    read_nested_past(&writer);
    assert_true(finish(&writer));
    read_nested_past(&upgrader);
    let_go(&upgrader);
    assert_true(upgrader.result);
}

TEST(a_recursive_reader_waits_for_a_writer_that_holds_the_lock)
{
    use_fake_clock();
    struct task patient = {.body = pass_recursively};
    struct task timed = {pass_recursively, .deadline = sync_deadline_after(SECOND)};

    sync_rwlock_write_lock(&lock);
    assert_false(sync_rwlock_read_trylock_recursive(&lock));
    start_asleep(&timed);
    assert_false(time_out(&timed));
    start_asleep(&patient);
    sync_rwlock_write_unlock(&lock);
    assert_true(finish(&patient));
}

TEST(a_recursive_reader_leaves_the_lock_to_a_writer_that_has_been_woken)
{
    use_fake_clock();
    struct task writer = PASSER(WRITE, .stop_at = AFTER_SLEEP);

    sync_rwlock_read_lock(&lock);
    start_asleep(&writer);
    sync_rwlock_read_unlock(&lock);
    await_stopped(&writer);
    assert_false(sync_rwlock_read_trylock_recursive(&lock));
    advance_clock(SECOND);
    assert_true(sync_rwlock_read_trylock_recursive(&lock));
    sync_rwlock_read_unlock(&lock);
    resume(&writer);
    assert_true(finish(&writer));
}

TEST(a_recursive_reader_that_was_asleep_joins_the_readers_that_came_first)
{
    use_fake_clock();
    struct task sleeper = {pass_recursively, .stop_at = AFTER_SLEEP}, writer = PASSER(WRITE);

    sync_rwlock_write_lock(&lock);
    start_asleep(&sleeper);
    sync_rwlock_downgrade(&lock);
    await_stopped(&sleeper);
    start_asleep(&writer);
    resume(&sleeper);
    assert_true(finish(&sleeper));
    sync_rwlock_read_unlock(&lock);
    assert_true(finish(&writer));
}

TEST(recursive_readers_do_not_wake_a_writer_in_vain)
{
    use_fake_clock();
    struct task holder = {hold_in_shard, &lock, READ}, writer = PASSER(WRITE);

    start_holding(&holder);
    start_asleep(&writer);

    const unsigned wakes = wake_count();
    for (int round = 0; round < 10; round++) {
        sync_rwlock_read_lock_recursive(&lock);
        sync_rwlock_read_unlock(&lock);
    }
    assert_int_equal(wake_count(), wakes);
    let_go(&holder);
    assert_true(finish(&writer));
}

/* Tiers and transfers last as long as the process, so their tests run in a child. */

static unsigned cpu_count;
static struct task crowd[256];

static void start_crowd(unsigned count, void (*body)(struct task *task))
{
    sync_rw_set_cpu_count(cpu_count);
    for (unsigned i = 0; i < count; i++) {
        crowd[i] = (struct task){body, &lock, READ};
        start_holding(&crowd[i]);
    }
}

static void read_on_every_cpu(void)
{
    start_crowd(cpu_count, hold_rwlock);
    CHECK(!(lock.impl_state & SYNC_RW_READERS));
    for (unsigned i = 0; i < cpu_count; i++) {
        CHECK(!can_take(WRITE));
        let_go(&crowd[i]);
    }
    CHECK(can_take(WRITE));
}

TEST(as_many_readers_as_cpus_stay_out_of_the_count)
{
    static const unsigned counts[] = {12, 13, 64, 256};

    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        cpu_count = counts[i];
        assert_passes_in_child(read_on_every_cpu);
    }
}

static void crowd_one_tier(void)
{
    start_crowd(64, hold_rwlock);
    CHECK(sync_rw_last_tier == 0);
    CHECK(lock.impl_state / SYNC_RW_READER == 64 - SYNC_IMPL_SHARD_GROUPS);
    for (unsigned i = 0; i < 64; i++)
        let_go(&crowd[i]);
}

TEST(two_cpus_use_one_tier_whatever_the_threads)
{
    cpu_count = 2;
    assert_passes_in_child(crowd_one_tier);
}

/* Each group gets a stale entry, which the word must not come to name for another tier. */
static void read_beside_stale_entries(void)
{
    for (unsigned group = 1; group <= SYNC_IMPL_SHARD_GROUPS; group++)
        CHECK(sync_impl_shard_occupy(&lock.impl_state, group * SYNC_IMPL_SHARD_STRIDE));
    start_crowd(cpu_count, hold_rwlock);
    for (unsigned i = 0; i < cpu_count; i++)
        let_go(&crowd[i]);
    CHECK(can_take(WRITE));
}

TEST(a_stale_entry_in_another_tier_blocks_no_writer)
{
    cpu_count = 64;
    assert_passes_in_child(read_beside_stale_entries);
}

static void take_and_abandon(struct task *task)
{
    task->result = sync_rw_enter_transferable(&lock);
    stop_here();
}

static void end_holds_of_others(void)
{
    struct task writer = PASSER(WRITE);

    CHECK(!sync_rw_transfers_are_on() && sync_rw_enter_transferable(&lock));
    CHECK(sync_rw_leave_transferable(&lock) && !sync_rw_transfers_are_on());

    start_crowd(30, take_and_abandon);
    start(&writer);
    for (unsigned i = 0; i < 30; i++) {
        let_go(&crowd[i]);
        await_asleep(&writer);
        CHECK(crowd[i].result && sync_rw_leave_transferable(&lock));
    }
    CHECK(finish(&writer) && sync_rw_transfers_are_on());

    /* The word still names a group, but there is no hold to end. */
    CHECK(sync_impl_rwlock_read_try(&lock) && sync_rw_leave_transferable(&lock));
    CHECK(!sync_rw_leave_transferable(&lock) && can_take(WRITE));
}

TEST(any_thread_can_end_a_transferable_hold)
{
    cpu_count = 2;
    assert_passes_in_child(end_holds_of_others);
    cpu_count = 64;
    assert_passes_in_child(end_holds_of_others);
}

static atomic_int handed_over;
static volatile int written;

static void end_a_handed_hold(void)
{
    int holds = atomic_load(&handed_over);

    while (holds > 0) {
        if (atomic_compare_exchange_weak(&handed_over, &holds, holds - 1)) {
            CHECK(written % 2 == 0 && sync_rw_leave_transferable(&lock));
            return;
        }
    }
}

/* It starts to hand its holds over halfway, so transfers come on while others are busy. */
static void read_write_and_hand_over(struct task *task)
{
    uint64_t seed = (uint64_t)(task - crowd) + 1;

    stop_here();
    for (int step = 0; step < 4000; step++) {
        const uint64_t draw = next_random(&seed) % 16;

        if (draw == 0 && sync_impl_rwlock_write_try(&lock)) {
            written++;
            sched_yield();
            written++;
            sync_impl_rwlock_write_release(&lock);
        } else if (sync_rw_enter_transferable(&lock) || sync_rw_join_readers(&lock)) {
            CHECK(written % 2 == 0);
            if (draw == 1 && step > 2000)
                atomic_fetch_add(&handed_over, 1);
            else
                CHECK(sync_rw_leave_transferable(&lock));
        }
        if (draw == 2)
            sched_yield();
        end_a_handed_hold();
    }
}

static void hand_over_in_a_crowd(void)
{
    start_crowd(24, read_write_and_hand_over);
    for (unsigned i = 0; i < 24; i++)
        resume(&crowd[i]);
    for (unsigned i = 0; i < 24; i++)
        (void)finish(&crowd[i]);
    CHECK(handed_over == 0 && can_take(WRITE));
}

TEST(holds_are_handed_over_while_others_read_and_write)
{
    cpu_count = 64;
    assert_passes_in_child(hand_over_in_a_crowd);
}

/* Without annotations: to TSan, these holds would never end. */
static void abandon_in_shard(void)
{
    for (int warm_up = 0; warm_up < 2; warm_up++)
        CHECK(can_take(READ));
    CHECK(sync_impl_rwlock_read_try(&lock) &&
          sync_impl_shard_is_held_by(&lock.impl_state,
                                     *sync_impl_shard_choice(SYNC_IMPL_THREAD_ID()),
                                     SYNC_IMPL_THREAD_ID()));
    memset(&lock, 0, sizeof lock);
}

TEST(a_lock_that_is_zeroed_while_read_is_a_new_lock)
{
    abandon_in_shard();
    assert_true(can_take(WRITE) && can_take(READ) && can_take(WRITE));

    abandon_in_shard();
    sync_rwlock_write_lock(&lock);
    sync_rwlock_downgrade(&lock);
    sync_rwlock_read_unlock(&lock);
    assert_true(can_take(WRITE));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void read_past_the_limit(void)
{
    unsigned holds = 0;

    while (sync_impl_rwlock_read_try(&lock))
        holds++;
    CHECK(holds == 65535 || holds == 65536);
    sync_rwlock_read_lock(&lock);
}

TEST(too_many_readers_are_refused)
{
    assert_aborts(read_past_the_limit,
                  "libsync: sync_rwlock_read_lock(%p): it is held for reading 65,535 times, which "
                  "is the limit\n",
                  &lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void read_unlock_and_write(void)
{
    CHECK(can_take(UPGRADABLE));
    sync_rwlock_read_unlock(&lock);
    CHECK(can_take(WRITE) && can_take(READ));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void read_again(void)
{
    use_real_clock();
    sync_rwlock_read_unlock(&lock);
    sync_rwlock_read_lock(&lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void write_next(void)
{
    use_real_clock();
    sync_rwlock_read_unlock(&lock);
    sync_rwlock_write_lock(&lock);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void write_unlock_and_write(void)
{
    CHECK(!can_take(READ) && !can_take(UPGRADABLE));
    sync_rwlock_write_unlock(&lock);
    CHECK(can_take(WRITE));
}

TEST(a_child_keeps_its_hold_and_drops_the_waiters)
{
    struct task writers[] = {PASSER(WRITE), PASSER(WRITE)};
    struct task reader = PASSER(READ);

    needs_posix();
    use_fake_clock();
    sync_rwlock_read_lock(&lock);
    start_asleep(&writers[0]);
    start_asleep(&reader);
    assert_passes_in_child(read_unlock_and_write);
    assert_passes_in_child(read_again);
    assert_passes_in_child(write_next);
    sync_rwlock_read_unlock(&lock);
    assert_true(finish(&writers[0]) && finish(&reader));

    sync_rwlock_write_lock(&lock);
    start_asleep(&writers[1]);
    assert_passes_in_child(write_unlock_and_write);
    sync_rwlock_write_unlock(&lock);
    assert_true(finish(&writers[1]));
}

TEST(a_child_drops_a_writer_that_has_not_woken_to_its_turn)
{
    needs_posix();
    use_fake_clock();
    struct task writer = PASSER(WRITE);

    sync_rwlock_write_lock(&lock);
    start_asleep(&writer);
    starve(&writer, end_write, try_write);
    writer.stop_at = AFTER_SLEEP;
    sync_rwlock_downgrade(&lock);
    await_stopped(&writer);
    assert_false(can_take(UPGRADABLE));
    assert_passes_in_child(read_unlock_and_write);
    sync_rwlock_read_unlock(&lock);
    resume(&writer);
    assert_true(finish(&writer));
}

static void fork_on_and_on(void)
{
    static int generation;

    if (++generation < 8)
        CHECK(run_in_child(fork_on_and_on).status == 0);
    read_unlock_and_write();
}

TEST(a_waiting_writer_is_dropped_any_number_of_forks_later)
{
    struct task writer = PASSER(WRITE);

    needs_posix();
    sync_rwlock_read_lock(&lock);
    start_asleep(&writer);
    assert_passes_in_child(fork_on_and_on);
    sync_rwlock_read_unlock(&lock);
    assert_true(finish(&writer));
}

static void find_it_owned(void)
{
    CHECK(can_take(READ) && !can_take(UPGRADABLE) && !can_take(WRITE));
}

TEST(a_child_does_not_drop_a_holder_that_once_waited)
{
    struct task holder = HOLDER(UPGRADABLE);

    needs_posix();
    sync_rwlock_write_lock(&lock);
    start_asleep(&holder);
    sync_rwlock_write_unlock(&lock);
    await_stopped(&holder);
    assert_passes_in_child(find_it_owned);
    let_go(&holder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* These come first, so that their children inherit no thread's choice of shard. */
        CASE(as_many_readers_as_cpus_stay_out_of_the_count),
        CASE(two_cpus_use_one_tier_whatever_the_threads),
        CASE(a_stale_entry_in_another_tier_blocks_no_writer),
        CASE(any_thread_can_end_a_transferable_hold),
        CASE(holds_are_handed_over_while_others_read_and_write),

        CASE(who_blocks_whom),
        CASE(a_reader_stops_writing_the_word),
        CASE(a_writer_waits_for_more_readers_than_there_are_shards),
        CASE(one_thread_reads_many_locks),
        CASE(a_waiting_writer_blocks_new_readers),
        CASE(a_writer_behind_the_upgradable_holder_does_not),
        CASE(readers_proceed_when_a_writer_times_out),
        CASE(a_reader_that_was_woken_in_vain_is_let_in),
        CASE(a_writer_that_was_woken_in_vain_is_offered_the_lock),
        CASE(an_upgrade_waits_for_readers_and_lets_no_writer_in),
        CASE(an_upgrade_that_fails_keeps_its_hold_and_frees_the_readers),
        CASE(a_downgrade_admits_readers_but_no_writer),
        CASE(a_recursive_reader_passes_a_waiting_writer_or_upgrade),
        CASE(a_recursive_reader_waits_for_a_writer_that_holds_the_lock),
        CASE(a_recursive_reader_leaves_the_lock_to_a_writer_that_has_been_woken),
        CASE(a_recursive_reader_that_was_asleep_joins_the_readers_that_came_first),
        CASE(recursive_readers_do_not_wake_a_writer_in_vain),
        CASE(a_lock_that_is_zeroed_while_read_is_a_new_lock),
        CASE(too_many_readers_are_refused),
        CASE(a_child_keeps_its_hold_and_drops_the_waiters),
        CASE(a_child_drops_a_writer_that_has_not_woken_to_its_turn),
        CASE(a_waiting_writer_is_dropped_any_number_of_forks_later),
        CASE(a_child_does_not_drop_a_holder_that_once_waited),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
