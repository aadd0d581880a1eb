/* Each call of sync/parkinglot.h. */
#include "tests/harness/harness.h"

static char here, there;
#define HERE sync_park_key(&here, 0)
#define THERE sync_park_key(&there, 0)

enum {
    TIMED_OUT = 999
};

static sync_park_key_t timed_out_on;
static bool timed_out_with_more;

static void note_timeout(void *context, sync_park_key_t key, bool more_waiters)
{
    (void)context;
    timed_out_on = key;
    timed_out_with_more = more_waiters;
}

/* Parks with `argument` as its token. The result is the waker's token. */
static void park(struct task *task)
{
    const sync_park_options_t options = {.timed_out = note_timeout, .token = task->argument};
    uintptr_t token = TIMED_OUT;
    const sync_park_result_t result =
        sync_parkinglot_park(sync_park_key(task->object, 0), &options, task->deadline, &token);

    CHECK(result == (token == TIMED_OUT ? SYNC_PARK_TIMED_OUT : SYNC_PARK_UNPARKED));
    task->result = token;
}

static void park_in_order(struct task *tasks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tasks[i] = (struct task){park, &here, .argument = i};
        start_asleep(&tasks[i]);
    }
}

static sync_unpark_result_t told;

static uintptr_t give_token(void *token, sync_unpark_result_t result)
{
    told = result;
    return (uintptr_t)token;
}

static void assert_result(sync_unpark_result_t result, size_t unparked, size_t requeued, bool more)
{
    assert_int_equal(result.unparked, unparked);
    assert_int_equal(result.requeued, requeued);
    assert_int_equal(result.more_waiters, more);
}

static bool refuse(void *context)
{
    (void)context;
    return false;
}

static void unpark_self(void *calls)
{
    ++*(int *)calls;
    sync_parkinglot_unpark_one(HERE, give_token, (void *)7);
}

TEST(a_failed_validate_does_not_queue)
{
    int calls = 0;
    const sync_park_options_t options = {refuse, unpark_self, .context = &calls};

    assert_int_equal(sync_parkinglot_park(HERE, &options, sync_deadline_never(), NULL),
                     SYNC_PARK_INVALID);
    assert_int_equal(calls, 0);
}

TEST(before_sleep_runs_queued_and_unlocked)
{
    int calls = 0;
    uintptr_t token = 0;
    const sync_park_options_t options = {.before_sleep = unpark_self, .context = &calls};

    assert_int_equal(sync_parkinglot_park(HERE, &options, sync_deadline_never(), &token),
                     SYNC_PARK_UNPARKED);
    assert_int_equal(calls, 1);
    assert_int_equal(token, 7);
}

TEST(the_callback_runs_even_with_nobody_parked)
{
    told.unparked = 1;
    assert_result(sync_parkinglot_unpark_one(HERE, give_token, NULL), 0, 0, false);
    assert_result(told, 0, 0, false);
}

TEST(unpark_one_wakes_the_oldest)
{
    struct task tasks[3];

    park_in_order(tasks, 3);
    for (uintptr_t i = 0; i < 3; i++) {
        assert_result(sync_parkinglot_unpark_one(HERE, give_token, (void *)(10 + i)), 1, 0, i < 2);
        assert_result(told, 1, 0, i < 2);
        assert_int_equal(finish(&tasks[i]), 10 + i);
    }
}

TEST(unpark_all_wakes_its_own_kind_only)
{
    struct task tasks[3];

    park_in_order(tasks, 3);
    assert_result(sync_parkinglot_unpark_all(sync_park_key(&here, 1), NULL, NULL), 0, 0, false);
    sync_atomic_notify_all(&here);
    assert_result(sync_parkinglot_unpark_all(HERE, NULL, NULL), 3, 0, false);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(finish(&tasks[i]), 0);
}

static sync_unpark_choice_t even_until_3(void *context, uintptr_t token)
{
    (void)context;
    if (token == 3)
        return SYNC_UNPARK_STOP;
    return token % 2 ? SYNC_UNPARK_SKIP : SYNC_UNPARK_WAKE;
}

TEST(a_filter_wakes_skips_and_stops)
{
    const uint64_t expected[] = {1, 2, 1, 2, 2};
    struct task tasks[5];

    park_in_order(tasks, 5);
    assert_result(sync_parkinglot_unpark_filter(HERE, even_until_3, give_token, (void *)1), 2, 0,
                  true);
    assert_result(sync_parkinglot_unpark_filter(HERE, NULL, give_token, (void *)2), 3, 0, false);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(finish(&tasks[i]), expected[i]);
}

TEST(requeue_wakes_some_and_moves_the_next_without_waking)
{
    const sync_requeue_options_t options = {NULL, give_token, (void *)1, .unpark = 1, .requeue = 2};
    struct task resident = {park, .object = &there};
    struct task tasks[4];

    start_asleep(&resident);
    park_in_order(tasks, 4);
    const unsigned wakes = wake_count();
    assert_result(sync_parkinglot_requeue(HERE, THERE, &options), 1, 2, true);
    assert_int_equal(wake_count() - wakes, 1);
    assert_int_equal(finish(&tasks[0]), 1);

    sync_parkinglot_unpark_one(THERE, give_token, (void *)2);
    assert_int_equal(finish(&resident), 2);
    sync_parkinglot_unpark_one(THERE, give_token, (void *)3);
    assert_int_equal(finish(&tasks[1]), 3);
    sync_parkinglot_unpark_one(HERE, give_token, (void *)4);
    assert_int_equal(finish(&tasks[3]), 4);
    sync_parkinglot_unpark_one(THERE, give_token, (void *)5);
    assert_int_equal(finish(&tasks[2]), 5);
}

TEST(requeue_does_nothing_if_validate_fails)
{
    const sync_requeue_options_t options = {refuse, .unpark = SIZE_MAX, .requeue = SIZE_MAX};
    struct task task;

    park_in_order(&task, 1);
    assert_result(
        sync_parkinglot_requeue(HERE, sync_park_key(&there, SYNC_PARK_KIND_ATOMIC), &options), 0, 0,
        true);
    assert_result(sync_parkinglot_unpark_all(HERE, NULL, NULL), 1, 0, false);
    finish(&task);
}

TEST(requeue_onto_a_quiet_slot_fences_it_for_notify)
{
    const sync_requeue_options_t options = {.requeue = SIZE_MAX};
    struct task task;

    needs_linux_back_end();
    use_fake_clock();
    park_in_order(&task, 1);
    make_quiet(&there);
    const size_t membarriers = sync_membarrier_count();
    assert_result(
        sync_parkinglot_requeue(HERE, sync_park_key(&there, SYNC_PARK_KIND_ATOMIC), &options), 0, 1,
        false);
    assert_int_equal(sync_membarrier_count() - membarriers, 1);
    sync_atomic_notify_one(&there);
    assert_int_equal(finish(&task), 0);
}

TEST(a_requeued_thread_times_out_on_its_new_key)
{
    const sync_requeue_options_t options = {.requeue = 1};
    struct task resident = {park, .object = &there};

    use_fake_clock();
    struct task task = {park, &here, .deadline = sync_deadline_after(SECOND)};
    start_asleep(&resident);
    start_asleep(&task);
    sync_parkinglot_requeue(HERE, THERE, &options);
    advance_clock(SECOND);
    interrupt(&task);
    assert_int_equal(finish(&task), TIMED_OUT);
    assert_ptr_equal(timed_out_on.address, &there);
    assert_true(timed_out_with_more);
    assert_result(sync_parkinglot_unpark_all(THERE, NULL, NULL), 1, 0, false);
    finish(&resident);
}

TEST(a_thread_claimed_as_it_times_out_takes_the_wake)
{
    use_fake_clock();
    struct task task = {park, &here, .deadline = sync_deadline_after(SECOND)};

    start_asleep(&task);
    task.stop_at = AFTER_SLEEP;
    advance_clock(SECOND);
    interrupt(&task);
    await_stopped(&task);
    assert_result(sync_parkinglot_unpark_one(HERE, give_token, (void *)1), 1, 0, false);
    resume(&task);
    assert_int_equal(finish(&task), 1);
}

static void unpark_all(struct task *task)
{
    task->result = sync_parkinglot_unpark_all(HERE, give_token, (void *)1).unparked;
}

TEST(a_claimed_thread_stays_for_its_signal_past_its_deadline)
{
    use_fake_clock();
    struct task first = {park, .object = &here};
    struct task second = {park, &here, .deadline = sync_deadline_after(SECOND)};
    struct task waker = {unpark_all, .stop_at = BEFORE_WAKE};

    start_asleep(&first);
    start_asleep(&second);
    start(&waker);
    await_stopped(&waker);
    advance_clock(SECOND);
    interrupt(&second);
    await_asleep(&second);
    assert_int_equal(second.sleep_deadline, INT64_MAX);
    resume(&waker);
    assert_int_equal(finish(&waker), 2);
    assert_int_equal(finish(&first), 1);
    assert_int_equal(finish(&second), 1);
}

TEST(list_tells_who_is_parked_on_what)
{
    struct task tasks[3];
    sync_parked_thread_t listed[3] = {0};

    park_in_order(tasks, 3);
    assert_int_equal(sync_parkinglot_list(listed, 2), 3);
    for (size_t i = 0; i < 2; i++) {
        assert_true(is_entry_of(&listed[i], &tasks[i]));
        assert_ptr_equal(listed[i].key.address, &here);
        assert_int_equal(listed[i].key.kind, 0);
        assert_int_equal(listed[i].token, i);
        assert_int_equal(listed[i].deadline.nanoseconds, INT64_MAX);
    }
    assert_null(listed[2].key.address);
    sync_parkinglot_unpark_all(HERE, NULL, NULL);
    for (size_t i = 0; i < 3; i++)
        finish(&tasks[i]);
}

static void unpark_a_lock(void)
{
    sync_parkinglot_unpark_one(sync_park_key(&here, SYNC_PARK_KIND_MICROLOCK), NULL, NULL);
}

static void requeue_in_place(void)
{
    sync_parkinglot_requeue(HERE, HERE, &(sync_requeue_options_t){.requeue = SIZE_MAX});
}

TEST(a_bad_key_aborts_with_the_cause)
{
    assert_aborts(
        unpark_a_lock,
        "libsync: sync_parkinglot_unpark_one(%p): the key's kind is reserved for libsync\n", &here);
    assert_aborts(requeue_in_place,
                  "libsync: sync_parkinglot_requeue(%p): the two keys are the same\n", &here);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_failed_validate_does_not_queue),
        CASE(before_sleep_runs_queued_and_unlocked),
        CASE(the_callback_runs_even_with_nobody_parked),
        CASE(unpark_one_wakes_the_oldest),
        CASE(unpark_all_wakes_its_own_kind_only),
        CASE(a_filter_wakes_skips_and_stops),
        CASE(requeue_wakes_some_and_moves_the_next_without_waking),
        CASE(requeue_does_nothing_if_validate_fails),
        CASE(requeue_onto_a_quiet_slot_fences_it_for_notify),
        CASE(a_requeued_thread_times_out_on_its_new_key),
        CASE(a_thread_claimed_as_it_times_out_takes_the_wake),
        CASE(a_claimed_thread_stays_for_its_signal_past_its_deadline),
        CASE(list_tells_who_is_parked_on_what),
        CASE(a_bad_key_aborts_with_the_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
