/* Each call of sync/bitlock.h. */
#include <stdlib.h>

#include "tests/harness/harness.h"

/* `object` is a sync_bitlock_ref_t. The result is the word as the new owner saw it. */
static void pass_bit(struct task *task)
{
    const sync_bitlock_ref_t lock = *(sync_bitlock_ref_t *)task->object;

    task->result = sync_bitlock_lock_and_load(lock);
    sync_bitlock_unlock(lock);
}

static uint64_t load(sync_bitlock_ref_t lock)
{
    return sync_impl_load_relaxed(lock.word, lock.size);
}

static void check_one_bit(sync_bitlock_ref_t lock)
{
    const uint64_t held = UINT64_C(1) << lock.bit;
    const uint64_t others = UINT64_MAX >> (64 - 8 * lock.size) & ~held;
    struct task waiter = {pass_bit, .object = &lock};

    assert_int_equal(sync_bitlock_lock_and_load(lock), 0);
    assert_int_equal(load(lock), held);
    sync_bitlock_assert_held(lock);
    sync_bitlock_unlock_and_store(lock, UINT64_MAX, UINT64_MAX);
    assert_int_equal(load(lock), others);
    assert_false(sync_bitlock_is_locked(lock));

    assert_true(sync_bitlock_trylock(lock));
    assert_true(sync_bitlock_is_locked(lock));
    assert_false(sync_bitlock_trylock(lock));
    assert_false(sync_bitlock_lock_until(lock, sync_deadline_after(50 * MICROSECOND)));
    start_asleep(&waiter);
    sync_bitlock_unlock(lock);
    assert_int_equal(finish(&waiter), others);

    assert_true(sync_bitlock_lock_until(lock, sync_deadline_at(0)));
    sync_bitlock_unlock_and_store(lock, UINT64_MAX, 0);
    assert_int_equal(load(lock), 0);
}

TEST(any_bit_of_any_width_is_a_lock_that_keeps_the_other_bits)
{
    for (size_t size = 1; size <= 8; size *= 2) {
        void *word = allocate(1, size);

        for (unsigned bit = 0; bit < 8 * size; bit++)
            check_one_bit(sync_bitlock_at(word, size, bit));
        free(word);
    }
}

TEST(a_tagged_pointer_is_its_own_lock)
{
    static int before, after;
    int *_Atomic link = &before;
    const sync_bitlock_ref_t lock = SYNC_BITLOCK(&link, 0);

    assert_int_equal(lock.size, sizeof(void *));
    assert_int_equal(sync_bitlock_lock_and_load(lock), (uintptr_t)&before);
    sync_bitlock_unlock_and_store(lock, UINTPTR_MAX, (uintptr_t)&after);
    assert_ptr_equal(link, &after);
}

static void unlock_bit(void *lock)
{
    sync_bitlock_unlock(*(sync_bitlock_ref_t *)lock);
}

static bool try_bit(void *lock)
{
    return sync_bitlock_trylock(*(sync_bitlock_ref_t *)lock);
}

/* Once by a wake, and once by an offer, in which the lock bit never clears. */
TEST(the_next_owner_sees_the_store_and_bits_outside_the_mask_survive)
{
    for (int is_offered = 0; is_offered <= 1; is_offered++) {
        uint8_t word = 0x10;
        sync_bitlock_ref_t lock = SYNC_BITLOCK(&word, 0);
        struct task waiter = {pass_bit, .object = &lock};

        use_fake_clock();
        sync_bitlock_lock(lock);
        start_asleep(&waiter);
        __atomic_fetch_or(&word, 0x02, __ATOMIC_RELAXED);
        if (is_offered)
            starve(&waiter, unlock_bit, try_bit);
        waiter.stop_at = AFTER_SLEEP;
        sync_bitlock_unlock_and_store(lock, 0xf0, 0xac);
        await_stopped(&waiter);
        assert_int_equal(sync_bitlock_is_locked(lock), is_offered);
        resume(&waiter);
        assert_int_equal(finish(&waiter), 0xa2);
    }
}

TEST(unlock_fair_leaves_no_gap)
{
    uint32_t word = 0;
    sync_bitlock_ref_t lock = SYNC_BITLOCK(&word, 31);
    struct task waiter = {pass_bit, .object = &lock};

    use_fake_clock();
    sync_bitlock_lock(lock);
    start_asleep(&waiter);
    waiter.stop_at = AFTER_SLEEP;
    sync_bitlock_unlock_fair(lock);
    await_stopped(&waiter);
    assert_false(sync_bitlock_trylock(lock));
    resume(&waiter);
    finish(&waiter);
    assert_int_equal(word, 0);
}

static void wait_while_both_held(struct task *task)
{
    sync_atomic_wait_u8(task->object, 3);
}

TEST(two_locks_and_a_wait_on_one_word_never_take_each_others_wake)
{
    uint8_t word = 0;
    sync_bitlock_ref_t locks[] = {SYNC_BITLOCK(&word, 0), SYNC_BITLOCK(&word, 1)};
    struct task watcher = {wait_while_both_held, .object = &word};
    struct task older = {pass_bit, .object = &locks[0]};
    struct task newer = {pass_bit, .object = &locks[1]};

    use_fake_clock();
    sync_bitlock_lock(locks[0]);
    sync_bitlock_lock(locks[1]);
    start_asleep(&watcher);
    start_asleep(&older);
    start_asleep(&newer);
    sync_bitlock_unlock_fair(locks[1]);
    assert_int_equal(finish(&newer), 1);
    assert_int_equal(older.sleeps + watcher.sleeps, 0);
    sync_atomic_notify_one(&word);
    finish(&watcher);
    assert_int_equal(older.sleeps, 0);
    sync_bitlock_unlock(locks[0]);
    assert_int_equal(finish(&older), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(any_bit_of_any_width_is_a_lock_that_keeps_the_other_bits),
        CASE(a_tagged_pointer_is_its_own_lock),
        CASE(the_next_owner_sees_the_store_and_bits_outside_the_mask_survive),
        CASE(unlock_fair_leaves_no_gap),
        CASE(two_locks_and_a_wait_on_one_word_never_take_each_others_wake),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
