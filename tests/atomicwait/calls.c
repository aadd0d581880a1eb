/* Each call of sync/atomic_wait.h. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/harness/harness.h"

/* The word is all of an allocation, and only its top bit changes. */
#define TEST_WIDTH(bits)                                                                         \
    static void wait_##bits(struct task *task)                                                   \
    {                                                                                            \
        sync_atomic_wait_u##bits(task->object, 1);                                               \
    }                                                                                            \
                                                                                                 \
    static void check_width_##bits(void)                                                         \
    {                                                                                            \
        uint##bits##_t *word = allocate(1, sizeof *word);                                        \
        struct task waiter = {wait_##bits, .object = word};                                      \
                                                                                                 \
        *word = 1;                                                                               \
        sync_atomic_wait_u##bits(word, 2);                                                       \
        assert_true(sync_atomic_wait_until_u##bits(word, 2, sync_deadline_at(0)));               \
        assert_false(sync_atomic_wait_until_u##bits(word, 1, sync_deadline_after(MILLISECOND))); \
        start_asleep(&waiter);                                                                   \
        __atomic_store_n(word, UINT64_C(1) << (bits - 1) | 1, __ATOMIC_RELEASE);                 \
        sync_atomic_notify_one(word);                                                            \
        finish(&waiter);                                                                         \
        free(word);                                                                              \
    }

TEST_WIDTH(8)
TEST_WIDTH(16)
TEST_WIDTH(32)
TEST_WIDTH(64)

TEST(each_width_compares_all_its_bits_and_no_others)
{
    check_width_8();
    check_width_16();
    check_width_32();
    check_width_64();
}

TEST(the_generic_macros_take_width_and_bits_from_the_type)
{
    const sync_deadline_t now = sync_deadline_at(0);
    const int8_t negative = -1;
    _Atomic int64_t wide = -1;
    const double half = 0.5;
    atomic_bool flag = true;
    const void *pointer = &half;
    const int8_t *cursor = &negative;

    assert_false(sync_atomic_wait_until(&negative, -1, now));
    assert_false(sync_atomic_wait_until(&wide, -1, now));
    assert_true(sync_atomic_wait_until(&wide, UINT32_MAX, now));
    assert_false(sync_atomic_wait_until(&half, 0.5, now));
    assert_false(sync_atomic_wait_until(&flag, true, now));
    assert_false(sync_atomic_wait_until(&pointer, (const void *)&half, now));
    sync_atomic_wait(&pointer, NULL);
    sync_atomic_wait(cursor++, 0);
    assert_ptr_equal(cursor, &negative + 1);
}

TEST(a_notify_without_a_change_does_not_end_the_wait)
{
    uint8_t byte = 0;
    struct task waiter = {wait_for_byte, .object = &byte};

    start_asleep(&waiter);
    waiter.stop_at = AFTER_SLEEP;
    sync_atomic_notify_all(&byte);
    await_stopped(&waiter);
    resume(&waiter);
    await_asleep(&waiter);
    set_and_notify(&byte);
    assert_true(finish(&waiter));
}

TEST(notify_one_wakes_the_oldest_and_notify_all_the_rest)
{
    uint8_t byte = 0;
    struct task waiters[3];

    use_fake_clock();
    for (size_t i = 0; i < 3; i++) {
        waiters[i] = (struct task){wait_for_byte, .object = &byte};
        start_asleep(&waiters[i]);
    }
    __atomic_store_n(&byte, 1, __ATOMIC_RELEASE);
    sync_atomic_notify_one(&byte);
    assert_true(finish(&waiters[0]));
    assert_int_equal(parked_count(), 2);
    sync_atomic_notify_all(&byte);
    assert_true(finish(&waiters[1]) && finish(&waiters[2]));
}

TEST(a_change_seen_at_the_deadline_counts)
{
    uint8_t byte = 0;

    use_fake_clock();
    struct task waiter = {wait_for_byte, &byte, .deadline = sync_deadline_after(SECOND)};
    start_asleep(&waiter);
    __atomic_store_n(&byte, 1, __ATOMIC_RELEASE);
    advance_clock(SECOND);
    interrupt(&waiter);
    assert_true(finish(&waiter));
}

TEST(notify_never_reads_the_word)
{
    void *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct task parked = {park_on_atomic_queue, .object = forbidden};

    sync_atomic_notify_all(forbidden);
    start_asleep(&parked);
    sync_atomic_notify_one(forbidden);
    assert_int_equal(finish(&parked), SYNC_PARK_UNPARKED);
    munmap(forbidden, 1);
}

TEST(a_timeout_preserves_errno)
{
    const uint8_t byte = 0;

    errno = EDOM;
    const bool changed = sync_atomic_wait_until(&byte, 0, sync_deadline_after(2 * MILLISECOND));
    assert_int_equal(errno, EDOM);
    assert_false(changed);
}

TEST(the_spin_is_bounded_by_the_clock)
{
    uint8_t byte = 0;
    struct task waiter = {wait_for_byte, .object = &byte};

    use_fake_clock();
    start_asleep(&waiter);
    assert_in_range(waiter.clock_reads, 2, 20);
    set_and_notify(&byte);
    assert_true(finish(&waiter));
}

/* Past 128 sleepers the platform layer changes to another kind of futex. */
TEST(a_crowd_of_sleepers_can_all_be_woken_one_by_one)
{
    static struct task waiters[200];
    static uint8_t bytes[COUNT_OF(waiters)];

    use_fake_clock();
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = (struct task){wait_for_byte, .object = &bytes[i]};
        start_asleep(&waiters[i]);
    }
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        set_and_notify(&bytes[i]);
        assert_true(finish(&waiters[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_width_compares_all_its_bits_and_no_others),
        CASE(the_generic_macros_take_width_and_bits_from_the_type),
        CASE(a_notify_without_a_change_does_not_end_the_wait),
        CASE(notify_one_wakes_the_oldest_and_notify_all_the_rest),
        CASE(a_change_seen_at_the_deadline_counts),
        CASE(notify_never_reads_the_word),
        CASE(a_timeout_preserves_errno),
        CASE(a_crowd_of_sleepers_can_all_be_woken_one_by_one),
        CASE(the_spin_is_bounded_by_the_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
