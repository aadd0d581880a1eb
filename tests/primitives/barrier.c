#include <errno.h>
#include <sys/mman.h>

#include "tests/harness/primitives.h"

static sync_barrier_t barrier;
#define ARRIVAL(...) ((struct task){cross_barrier, &barrier, __VA_ARGS__})

TEST(a_barrier_for_one_never_waits)
{
    sync_barrier_t one = SYNC_BARRIER_INIT(1);

    assert_true(sync_barrier_wait(&one) && sync_barrier_wait(&one));
}

TEST(nobody_leaves_until_the_last_arrives_and_only_that_one_is_singled_out)
{
    sync_barrier_init(&barrier, 4);
    for (int round = 0; round < 2; round++) {
        struct task early[] = {ARRIVAL(0), ARRIVAL(0), ARRIVAL(0)};

        for (size_t i = 0; i < COUNT_OF(early); i++)
            start_asleep(&early[i]);
        interrupt(&early[0]);
        sync_atomic_notify_all(&barrier);
        assert_int_equal(queued_on(&barrier, SYNC_PARK_KIND_BARRIER), COUNT_OF(early));
        assert_true(sync_barrier_wait(&barrier));
        for (size_t i = 0; i < COUNT_OF(early); i++)
            assert_int_equal(finish(&early[i]), CROSSED);
    }
}

TEST(the_next_rounds_neither_wait_for_a_stopped_thread_nor_take_its_wake)
{
    struct task held = ARRIVAL(0), next = ARRIVAL(0);

    needs_posix();
    sync_barrier_init(&barrier, 2);
    start_asleep(&held);
    hold_in_handler(&held);
    assert_true(sync_barrier_wait(&barrier));
    start_asleep(&next);
    assert_true(sync_barrier_wait(&barrier));
    assert_int_equal(finish(&next), CROSSED);
    resume(&held);
    assert_int_equal(finish(&held), CROSSED);
}

TEST(a_thread_beyond_the_count_waits_for_the_next_round)
{
    struct task first = ARRIVAL(0), second = ARRIVAL(.stop_at = BEFORE_WAKE), third = ARRIVAL(0);

    sync_barrier_init(&barrier, 2);
    start_asleep(&first);
    start(&second);
    await_stopped(&second);
    start_asleep(&third);
    resume(&second);
    assert_int_equal(finish(&first), CROSSED);
    assert_int_equal(finish(&second), CROSSED_LAST);
    assert_int_equal(parked_count(), 1);
    assert_true(sync_barrier_wait(&barrier));
    assert_int_equal(finish(&third), CROSSED);
}

TEST(the_first_to_leave_may_unmap_it_before_the_others_are_woken)
{
    sync_barrier_t *mapped =
        mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct task first = {cross_barrier, mapped}, second = first, last = first;

    sync_barrier_init(mapped, 3);
    start_asleep(&first);
    start_asleep(&second);
    last.stop_at = BEFORE_WAKE;
    start(&last);
    await_stopped(&last);
    interrupt(&first);
    assert_int_equal(finish(&first), CROSSED);
    assert_int_equal(munmap(mapped, sizeof *mapped), 0);
    resume(&last);
    assert_int_equal(finish(&second), CROSSED);
    assert_int_equal(finish(&last), CROSSED_LAST);
}

enum {
    THREADS = 4,
    ROUNDS = 1000,
};

static unsigned reached[THREADS];

/* The result is how often it was singled out. */
static void keep_in_step(struct task *task)
{
    for (unsigned round = 1; round <= ROUNDS; round++) {
        reached[task->argument] = round;
        task->result += sync_barrier_wait(&barrier);
        for (size_t i = 0; i < THREADS; i++)
            CHECK(reached[i] == round);
        task->result += sync_barrier_wait(&barrier);
    }
}

TEST(each_thread_sees_what_the_others_did_before_the_round)
{
    struct task tasks[THREADS];
    uint64_t singled_out = 0;

    sync_barrier_init(&barrier, THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        tasks[i] = (struct task){keep_in_step, .argument = i};
        start(&tasks[i]);
    }
    for (size_t i = 0; i < THREADS; i++)
        singled_out += finish(&tasks[i]);
    assert_int_equal(singled_out, 2 * ROUNDS);
}

static void cross_with_errno_set_and_cancel_pending(struct task *task)
{
    pthread_cancel(pthread_self());
    errno = EDOM;
    cross_barrier(task);
    task->result = errno == EDOM;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
}

TEST(an_interrupted_wait_preserves_errno_and_is_no_cancellation_point)
{
    struct task waiter = {cross_with_errno_set_and_cancel_pending, &barrier};

    sync_barrier_init(&barrier, 2);
    start(&waiter);
    interrupt(&waiter);
    await_asleep(&waiter);
    assert_true(sync_barrier_wait(&barrier));
    assert_true(finish(&waiter));
}

static void cross(void)
{
    (void)sync_barrier_wait(&barrier);
}

TEST(a_count_of_zero_aborts)
{
    sync_barrier_init(&barrier, 0);
    assert_aborts(cross, "libsync: sync_barrier_wait(%p): its count is zero\n", &barrier);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_barrier_for_one_never_waits),
        CASE(nobody_leaves_until_the_last_arrives_and_only_that_one_is_singled_out),
        CASE(the_next_rounds_neither_wait_for_a_stopped_thread_nor_take_its_wake),
        CASE(a_thread_beyond_the_count_waits_for_the_next_round),
        CASE(the_first_to_leave_may_unmap_it_before_the_others_are_woken),
        CASE(each_thread_sees_what_the_others_did_before_the_round),
        CASE(an_interrupted_wait_preserves_errno_and_is_no_cancellation_point),
        CASE(a_count_of_zero_aborts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
