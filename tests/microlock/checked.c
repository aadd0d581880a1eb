/* -DSYNC_CHECKED: misuse aborts with one line, and nothing else ever does. */
#define SYNC_CHECKED
#include <stdlib.h>
#include <string.h>

#include "tests/harness/harness.h"
#include "tests/microlock/unchecked.h"

#define MISUSE(name) static SYNC_NO_THREAD_SAFETY_ANALYSIS void name(void)

static sync_microlock_t lock;
static uint16_t word;
#define BIT SYNC_BITLOCK(&word, 9)

static SYNC_NO_THREAD_SAFETY_ANALYSIS void hold_both(struct task *task)
{
    (void)task;
    sync_microlock_lock(&lock);
    sync_bitlock_lock(BIT);
    stop_here();
    sync_bitlock_unlock(BIT);
    sync_microlock_unlock(&lock);
}

static void have_another_thread_lock(void)
{
    static struct task holder = {.body = hold_both};

    start(&holder);
    await_stopped(&holder);
}

MISUSE(unlock)
{
    sync_microlock_unlock(&lock);
}

MISUSE(unlock_fair)
{
    sync_microlock_unlock_fair(&lock);
}

MISUSE(assert_held)
{
    sync_microlock_assert_held(&lock);
}

MISUSE(unlock_bit)
{
    sync_bitlock_unlock_and_store(BIT, 0, 0);
}

TEST(a_free_lock_cannot_be_unlocked_or_asserted)
{
    assert_aborts(unlock, "libsync: sync_microlock_unlock(%p): the lock is not held\n", &lock);
    assert_aborts(unlock_fair, "libsync: sync_microlock_unlock_fair(%p): the lock is not held\n",
                  &lock);
    assert_aborts(assert_held, "libsync: sync_microlock_assert_held(%p): the lock is not held\n",
                  &lock);
    assert_aborts(unlock_bit,
                  "libsync: sync_bitlock_unlock_and_store(%p, bit 9): the lock is not held\n",
                  &word);
}

MISUSE(unlock_anothers)
{
    have_another_thread_lock();
    /* Spinning and giving up must not blur who the owner is. */
    CHECK(!sync_microlock_lock_until(&lock, sync_deadline_after(MILLISECOND)));
    sync_microlock_unlock(&lock);
}

MISUSE(assert_anothers_bit)
{
    have_another_thread_lock();
    sync_bitlock_assert_held(BIT);
}

TEST(another_threads_lock_cannot_be_unlocked_or_asserted)
{
    assert_aborts(unlock_anothers,
                  "libsync: sync_microlock_unlock(%p): another thread holds the lock\n", &lock);
    assert_aborts(assert_anothers_bit,
                  "libsync: sync_bitlock_assert_held(%p, bit 9): another thread holds the lock\n",
                  &word);
}

MISUSE(relock)
{
    CHECK(sync_microlock_trylock(&lock));
    CHECK(!sync_microlock_trylock(&lock));
    sync_microlock_lock(&lock);
}

MISUSE(relock_bit)
{
    sync_bitlock_lock(BIT);
    CHECK(!sync_bitlock_lock_until(BIT, sync_deadline_never()));
}

TEST(a_lock_cannot_be_taken_twice)
{
    assert_aborts(relock, "libsync: sync_microlock_lock(%p): this thread already holds the lock\n",
                  &lock);
    assert_aborts(
        relock_bit,
        "libsync: sync_bitlock_lock_until(%p, bit 9): this thread already holds the lock\n", &word);
}

MISUSE(lock_outside_word)
{
    sync_bitlock_lock(SYNC_BITLOCK(&word, 16));
}

TEST(a_bit_must_be_in_its_word)
{
    assert_aborts(lock_outside_word,
                  "libsync: sync_bitlock_lock(%p, bit 16): the bit is outside the word\n", &word);
}

/* A record left behind by the unchecked unlock would make the timed lock look like a relock. */
TEST(an_unchecked_unlock_on_a_quiet_slot_drops_the_record)
{
    static uint8_t bits;
    const sync_bitlock_ref_t bit = SYNC_BITLOCK(&bits, 0);

    needs_linux_back_end();
    make_quiet(&bits);
    sync_bitlock_lock(bit);
    unchecked_unlock_bit(bit);
    __atomic_fetch_or(&bits, 1, __ATOMIC_RELAXED); /* as another thread's unchecked lock would */
    assert_false(sync_bitlock_lock_until(bit, sync_deadline_at(0)));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void abandon(struct task *task)
{
    CHECK(sync_impl_microlock_checked_try(task->object));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void wait_then_unlock(struct task *task)
{
    CHECK(!sync_microlock_lock_until(task->object, sync_deadline_at(0)));
    sync_microlock_unlock(task->object);
}

/* The second thread gets the first one's stack, and so its pthread_t. */
MISUSE(unlock_a_dead_threads)
{
    struct task dead = {abandon, .object = &lock};
    struct task heir = {wait_then_unlock, .object = &lock};

    start(&dead);
    finish(&dead);
    start(&heir);
    finish(&heir);
}

TEST(a_new_thread_is_not_mistaken_for_an_owner_that_has_exited)
{
    assert_aborts(unlock_a_dead_threads,
                  "libsync: sync_microlock_unlock(%p): another thread holds the lock\n", &lock);
}

TEST(memory_reused_from_a_lock_that_was_never_unlocked_is_a_new_lock)
{
    static sync_microlock_t reused;
    struct task careless = {abandon, .object = &reused};

    start(&careless);
    finish(&careless);
    memset(&reused, 0, sizeof reused);
    unchecked_lock(&reused);
    sync_microlock_unlock(&reused);
    assert_false(sync_microlock_is_locked(&reused));
}

TEST(more_locks_than_the_table_holds_only_go_unchecked)
{
    const size_t count = 40000;
    uint8_t *bytes = allocate(count, 1);

    for (size_t i = 0; i < count; i++)
        sync_bitlock_lock(SYNC_BITLOCK(&bytes[i], 0));
    for (size_t i = 0; i < count; i++)
        sync_bitlock_unlock(SYNC_BITLOCK(&bytes[i], 0));
    assert_null(memchr(bytes, 1, count));
    free(bytes);
    /* The table is empty again. */
    assert_aborts(relock, "libsync: sync_microlock_lock(%p): this thread already holds the lock\n",
                  &lock);
}

enum {
    MIXED_STEPS = 20000
};

static uint64_t byte_total, bit_total;

static SYNC_NO_THREAD_SAFETY_ANALYSIS void mix(struct task *task)
{
    for (int i = 0; i < MIXED_STEPS; i++) {
        const uint64_t luck = next_random(&task->argument);

        (luck & 1 ? sync_microlock_lock : unchecked_lock)(&lock);
        sync_microlock_assert_held(&lock);
        byte_total++;
        (luck & 2   ? unchecked_unlock
         : luck & 4 ? sync_microlock_unlock
                    : sync_microlock_unlock_fair)(&lock);

        (luck & 8 ? sync_bitlock_lock : unchecked_lock_bit)(BIT);
        sync_bitlock_assert_held(BIT);
        bit_total++;
        (luck & 16 ? sync_bitlock_unlock : unchecked_unlock_bit)(BIT);
    }
}

TEST(contending_threads_may_mix_checked_and_unchecked_calls_at_will)
{
    struct task tasks[4];

    for (size_t i = 0; i < 4; i++) {
        tasks[i] = (struct task){mix, .argument = i};
        start(&tasks[i]);
    }
    for (size_t i = 0; i < 4; i++)
        finish(&tasks[i]);
    assert_int_equal(byte_total, 4 * MIXED_STEPS);
    assert_int_equal(bit_total, 4 * MIXED_STEPS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_free_lock_cannot_be_unlocked_or_asserted),
        CASE(another_threads_lock_cannot_be_unlocked_or_asserted),
        CASE(a_lock_cannot_be_taken_twice),
        CASE(a_bit_must_be_in_its_word),
        CASE(an_unchecked_unlock_on_a_quiet_slot_drops_the_record),
        CASE(a_new_thread_is_not_mistaken_for_an_owner_that_has_exited),
        CASE(memory_reused_from_a_lock_that_was_never_unlocked_is_a_new_lock),
        CASE(more_locks_than_the_table_holds_only_go_unchecked),
        CASE(contending_threads_may_mix_checked_and_unchecked_calls_at_will),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
