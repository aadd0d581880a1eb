/* A slot's changes of mode, what they cost, and sync/membarrier.h. */
#include "support/slots.h"
#include "parkinglot/bucket.h"
#include "parkinglot/membarrier_rate.h"
#include "parkinglot/slot.h"
#include "tests/harness/harness.h"

static uint8_t pool[SLOT_POOL_SIZE];

/* A byte in a quiet slot that no earlier test has used. */
static uint8_t *fresh_byte(void)
{
    static size_t used;

    assert_int_equal(make_quiet(&pool[used]), 1);
    return &pool[used++];
}

/* Another address of the same slot, which the slot can tell from the first. */
static uint8_t *slot_mate(const uint8_t *byte)
{
    uint8_t *mate = pool + 1024;

    do
        mate = next_in_slot(byte, mate + 1, pool + sizeof pool);
    while (sync_slot_tag_of(mate) == sync_slot_tag_of(byte) ||
           sync_filter_bits(mate, 0) == sync_filter_bits(byte, 0));
    return mate;
}

TEST(the_first_sleeper_pays_one_membarrier_and_the_second_none)
{
    use_fake_clock();
    uint8_t *byte = fresh_byte();
    struct task first = {wait_for_byte, .object = byte};
    struct task second = {wait_for_byte, .object = slot_mate(byte)};
    const size_t before = sync_membarrier_count();

    start_asleep(&first);
    assert_false(sync_impl_slot_is_quiet(byte));
    assert_int_equal(sync_membarrier_count() - before, 1);
    start_asleep(&second);
    assert_int_equal(sync_membarrier_count() - before, 1);
    set_and_notify(first.object);
    set_and_notify(second.object);
    assert_true(finish(&first) && finish(&second));
}

/* The waker here stored, saw a quiet slot and left. Only the check after the fence can see that. */
TEST(the_value_is_checked_again_after_the_membarrier)
{
    use_fake_clock();
    uint8_t *byte = fresh_byte();
    struct task waiter = {wait_for_byte, byte, .stop_at = BEFORE_MEMBARRIER};

    start(&waiter);
    await_stopped(&waiter);
    assert_false(sync_impl_slot_is_quiet(byte));
    __atomic_store_n(byte, 1, __ATOMIC_RELEASE);
    resume(&waiter);
    assert_true(finish(&waiter));
    assert_int_equal(waiter.sleeps, 0);
}

TEST(a_slot_goes_quiet_only_when_empty_and_paid_for)
{
    use_fake_clock();
    uint8_t *byte = fresh_byte();
    struct task waiter = {wait_for_byte, .object = byte};

    start_asleep(&waiter);
    const uint8_t *mate = slot_mate(byte);
    for (int i = 0; i < 2 * (int)sync_membarrier_break_even(); i++)
        sync_atomic_notify_one(mate);
    assert_false(sync_impl_slot_is_quiet(byte));
    set_and_notify(byte);
    assert_true(finish(&waiter));
    assert_int_equal(make_quiet(byte), sync_membarrier_break_even() + 1);
}

/* With the bucket locked, this would hang if the unlock went there. */
TEST(a_sleeper_does_not_send_the_rest_of_its_slot_to_the_bucket)
{
    uint8_t *byte = fresh_byte();
    sync_microlock_t *lock = (sync_microlock_t *)slot_mate(byte);
    struct task waiter = {wait_for_byte, .object = byte};
    sigset_t mask;

    start_asleep(&waiter);
    sync_bucket_lock(sync_bucket_of(byte), &mask);
    sync_microlock_lock(lock);
    sync_microlock_unlock(lock);
    sync_bucket_unlock(sync_bucket_of(byte), &mask);
    set_and_notify(byte);
    assert_true(finish(&waiter));
}

static void park_as_user(struct task *task)
{
    sync_parkinglot_park(sync_park_key(task->object, 0), NULL, task->deadline, NULL);
}

TEST(a_users_own_queue_leaves_the_slot_quiet)
{
    struct task parked = {park_as_user, .object = fresh_byte()};

    start_asleep(&parked);
    assert_true(sync_impl_slot_is_quiet(parked.object));
    sync_parkinglot_unpark_one(sync_park_key(parked.object, 0), NULL, NULL);
    finish(&parked);
}

static void exhaust_rate_limit(const void *address)
{
    while (sync_membarrier_rate_admit(sync_slot_of(address))) {
    }
    advance_clock(-SYNC_MEMBARRIER_INTERVAL);
}

TEST(over_the_rate_limit_a_sleeper_polls_and_pays_later)
{
    use_fake_clock();
    const size_t before = sync_membarrier_count();

    for (int i = 0; i < 2 * SYNC_MEMBARRIER_BURST; i++)
        sync_parkinglot_park(sync_park_key(fresh_byte(), SYNC_PARK_KIND_ATOMIC), NULL,
                             sync_deadline_at(0), NULL);
    assert_in_range(sync_membarrier_count() - before, SYNC_MEMBARRIER_BURST,
                    SYNC_MEMBARRIER_BURST + 1);

    struct task waiter = {wait_for_byte, .object = fresh_byte()};
    exhaust_rate_limit(waiter.object);
    start_asleep(&waiter);
    assert_int_not_equal(waiter.sleep_deadline, INT64_MAX);
    advance_clock(2 * MILLISECOND);
    interrupt(&waiter);
    await_asleep(&waiter);
    assert_int_equal(waiter.sleep_deadline, INT64_MAX);
    set_and_notify(waiter.object);
    assert_true(finish(&waiter));
}

/* Here the source's waiter polls, and then the target cannot be settled. */
TEST(over_the_rate_limit_a_requeue_wakes_instead_of_moving)
{
    const sync_requeue_options_t all = {.requeue = SIZE_MAX};

    use_fake_clock();
    struct task poller = {park_on_atomic_queue, .object = fresh_byte()};
    struct task parked = {park_as_user, .object = fresh_byte()};
    const sync_park_key_t atomic = sync_park_key(poller.object, SYNC_PARK_KIND_ATOMIC);
    const sync_park_key_t own = sync_park_key(parked.object, 0);

    exhaust_rate_limit(poller.object);
    start_asleep(&poller);
    assert_int_equal(sync_parkinglot_requeue(atomic, own, &all).unparked, 1);
    finish(&poller);
    start_asleep(&parked);
    assert_int_equal(sync_parkinglot_requeue(own, atomic, &all).unparked, 1);
    finish(&parked);
}

TEST(disable_fences_every_slot_with_one_call_and_enable_undoes_it)
{
    uint8_t *bytes[] = {fresh_byte(), fresh_byte()};
    struct task waiter = {wait_for_byte, .object = bytes[0]};
    const size_t before = sync_membarrier_count();

    sync_membarrier_disable();
    sync_membarrier_disable();
    assert_false(sync_membarrier_is_enabled());
    sync_atomic_notify_one(bytes[1]);
    assert_false(sync_impl_slot_is_quiet(bytes[1]));
    start_asleep(&waiter);
    assert_int_equal(waiter.sleep_deadline, INT64_MAX);
    set_and_notify(bytes[0]);
    assert_true(finish(&waiter));
    assert_int_equal(sync_membarrier_count() - before, 1);

    assert_true(sync_membarrier_enable());
    assert_true(sync_membarrier_is_enabled());
    assert_int_equal(make_quiet(bytes[1]), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_first_sleeper_pays_one_membarrier_and_the_second_none),
        CASE(the_value_is_checked_again_after_the_membarrier),
        CASE(a_slot_goes_quiet_only_when_empty_and_paid_for),
        CASE(a_sleeper_does_not_send_the_rest_of_its_slot_to_the_bucket),
        CASE(a_users_own_queue_leaves_the_slot_quiet),
        CASE(over_the_rate_limit_a_sleeper_polls_and_pays_later),
        CASE(over_the_rate_limit_a_requeue_wakes_instead_of_moving),
        CASE(disable_fences_every_slot_with_one_call_and_enable_undoes_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
