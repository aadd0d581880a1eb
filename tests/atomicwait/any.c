#include "tests/harness/primitives.h"

static uint8_t token, work;

static void wait_for_either(struct task *task)
{
    const sync_atomic_watch_t watches[] = {SYNC_ATOMIC_WATCH(&token, 0),
                                           SYNC_ATOMIC_WATCH(&work, 0)};
    size_t changed = 99;

    task->argument = sync_atomic_wait_any_until(watches, 2, task->deadline, &changed);
    task->result = changed;
}

TEST(it_tells_the_first_word_that_differs_at_any_width)
{
    int8_t narrow = -1;
    _Atomic uint16_t half = 2;
    int32_t word = -3;
    _Alignas(8) uint64_t wide = 4;
    const sync_atomic_watch_t watches[] = {
        SYNC_ATOMIC_WATCH(&narrow, -1), SYNC_ATOMIC_WATCH(&half, 2), SYNC_ATOMIC_WATCH(&word, -3),
        SYNC_ATOMIC_WATCH(&wide, 4)};
    const sync_deadline_t deadline = sync_deadline_after(MILLISECOND);
    size_t changed = 99;

    assert_false(sync_atomic_wait_any_until(watches, 4, deadline, &changed));
    assert_true(changed == 99 && now_ns() >= deadline.nanoseconds);
    wide |= UINT64_C(1) << 63;
    assert_int_equal(sync_atomic_wait_any(watches, 4), 3);
    word = 3;
    half = 0x102;
    assert_true(sync_atomic_wait_any_until(watches, 4, sync_deadline_at(0), &changed));
    assert_int_equal(changed, 1);
}

TEST(either_word_wakes_it_but_only_by_changing)
{
    for (size_t index = 0; index < 2; index++) {
        struct task waiter = {.body = wait_for_either};
        uint8_t *word = index ? &work : &token;

        token = work = 0;
        start_asleep(&waiter);
        assert_int_equal(parked_count(), 2);
        sync_atomic_notify_all(word);
        await_asleep(&waiter);
        set_and_notify(word);
        assert_int_equal(finish(&waiter), index);
    }
}

TEST(a_notify_that_it_does_not_report_goes_to_the_next_waiter)
{
    struct task both = {wait_for_either, .stop_at = AFTER_SLEEP}, worker = {wait_for_byte, &work};

    token = work = 0;
    start_asleep(&both);
    start_asleep(&worker);
    __atomic_store_n(&token, 1, __ATOMIC_RELEASE);
    __atomic_store_n(&work, 1, __ATOMIC_RELEASE);
    sync_atomic_notify_one(&work);
    await_stopped(&both);
    assert_int_equal(parked_count(), 2);
    resume(&both);
    assert_int_equal(finish(&both), 0);
    assert_true(finish(&worker));
}

TEST(a_requeue_wakes_it_rather_than_move_one_word)
{
    struct task both = {.body = wait_for_either};
    const sync_requeue_options_t move = {.requeue = 1};

    token = work = 0;
    start_asleep(&both);
    __atomic_store_n(&work, 1, __ATOMIC_RELEASE);
    assert_int_equal(sync_parkinglot_requeue(sync_park_key(&work, SYNC_PARK_KIND_ATOMIC),
                                             sync_park_key(&work, 0), &move)
                         .unparked,
                     1);
    assert_int_equal(finish(&both), 1);
}

static uint8_t many[SYNC_ATOMIC_WAIT_ANY_MAX];
static sync_atomic_watch_t watches[SYNC_ATOMIC_WAIT_ANY_MAX + 1];

static void wait_for_many(struct task *task)
{
    task->result = sync_atomic_wait_any(watches, COUNT_OF(many));
}

TEST(the_most_words_fit_and_may_repeat)
{
    struct task waiter = {.body = wait_for_many};

    for (size_t i = 0; i < COUNT_OF(many); i++)
        watches[i] = (sync_atomic_watch_t)SYNC_ATOMIC_WATCH(&many[i | 1], 0);
    start_asleep(&waiter);
    set_and_notify(&many[COUNT_OF(many) - 1]);
    assert_int_equal(finish(&waiter), COUNT_OF(many) - 2);
}

static void wait_for_none(void)
{
    (void)sync_atomic_wait_any(watches, 0);
}

static void wait_for_too_many(void)
{
    (void)sync_atomic_wait_any(watches, COUNT_OF(watches));
}

static void wait_for_odd_size(void)
{
    (void)sync_atomic_wait_any(&(sync_atomic_watch_t){many, 3, 0}, 1);
}

TEST(a_bad_count_or_size_aborts)
{
    const char *bad_count =
        "libsync: sync_atomic_wait_any(%p): the number of words is not from 1 to 128\n";

    assert_aborts(wait_for_none, bad_count, watches);
    assert_aborts(wait_for_too_many, bad_count, watches);
    assert_aborts(wait_for_odd_size,
                  "libsync: sync_atomic_wait_any(%p): the word's size is not 1, 2, 4 or 8\n", many);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(it_tells_the_first_word_that_differs_at_any_width),
        CASE(either_word_wakes_it_but_only_by_changing),
        CASE(a_notify_that_it_does_not_report_goes_to_the_next_waiter),
        CASE(a_requeue_wakes_it_rather_than_move_one_word),
        CASE(the_most_words_fit_and_may_repeat),
        CASE(a_bad_count_or_size_aborts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
