/*
 * A signal handler jumps out of a sleep, or ends its thread there. The waits that
 * libsync-pthread.so uses then leave nothing in the parking lot, and keep nothing from other
 * threads.
 */
#include <sched.h>
#include <signal.h>

#include "parkinglot/table.h"
#include "tests/harness/primitives.h"

/* Other C libraries run no cleanup handlers for a jump. */
#ifdef __GLIBC__
#define CAN_JUMP true
#else
#define CAN_JUMP false
#endif

static sync_mutex_t mutex;
static bool jumps;
static sigjmp_buf landing;
static void (*abandoned_wait)(struct task *task);

/* Unlike parked_count(), this also sees records, and waiters that are not listed. */
static bool is_bucket_empty(const void *address)
{
    return !sync_bucket_of(address)->chain && parked_count() == 0;
}

static void stop_and_leave(int signal)
{
    (void)signal;
    stop_here();
    if (jumps)
        siglongjmp(landing, 1);
    pthread_exit(NULL);
}

static void wait_with_landing(struct task *task)
{
    if (!sigsetjmp(landing, true)) {
        abandoned_wait(task);
        die(1, "the wait returned");
    }
}

static void start_leaver(struct task *task)
{
    abandoned_wait = task->body;
    task->body = wait_with_landing;
    start_asleep(task);
}

static void hold_leaver(struct task *task)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = stop_and_leave}, NULL);
    assert_int_equal(pthread_kill(task->thread, SIGUSR2), 0);
    await_stopped(task);
}

static void let_leave(struct task *task)
{
    resume(task);
    finish(task);
}

static void make_leave(struct task *task)
{
    hold_leaver(task);
    let_leave(task);
}

TEST(a_lone_waiter_leaves_the_inbox)
{
    struct task leaver = {pass_mutex, &mutex};

    sync_mutex_lock(&mutex);
    start_leaver(&leaver);
    make_leave(&leaver);
    assert_int_equal(parked_count(), 0);
    sync_mutex_unlock_fair(&mutex);
    assert_false(sync_mutex_is_locked(&mutex));
}

/* Under the fake clock no standby times out, so only a wake can end the others' sleeps. */
TEST(a_waiter_leaves_from_any_place_in_the_queue)
{
    use_fake_clock();
    for (size_t place = 0; place < 3; place++) {
        struct task waiters[3];

        sync_mutex_lock(&mutex);
        for (size_t i = 0; i < COUNT_OF(waiters); i++) {
            waiters[i] = (struct task){pass_mutex, &mutex};
            (i == place ? start_leaver : start_asleep)(&waiters[i]);
        }
        make_leave(&waiters[place]);
        assert_int_equal(parked_count(), 2);
        sync_mutex_unlock(&mutex);
        for (size_t i = 0; i < COUNT_OF(waiters); i++)
            assert_true(i == place || finish(&waiters[i]));
    }
}

TEST(a_waiter_that_has_stood_by_leaves_both_its_queues)
{
    struct task first = {pass_mutex, &mutex}, leaver = first;

    sync_mutex_lock(&mutex);
    start_asleep(&first);
    start_leaver(&leaver);
    while (leaver.sleep_deadline != INT64_MAX)
        sched_yield();
    await_asleep(&leaver);
    make_leave(&leaver);
    sync_mutex_unlock(&mutex);
    assert_true(finish(&first));
    assert_true(is_bucket_empty(&mutex));
}

TEST(a_waiter_gives_back_a_mutex_that_was_on_offer_to_it)
{
    struct task leaver = {pass_mutex, &mutex};

    use_fake_clock();
    sync_mutex_lock(&mutex);
    start_leaver(&leaver);
    hold_leaver(&leaver);
    sync_mutex_unlock_fair(&mutex);
    assert_true(sync_mutex_is_locked(&mutex));
    let_leave(&leaver);
    assert_false(sync_mutex_is_locked(&mutex));
}

TEST(a_thread_that_leaves_a_barrier_still_counts_as_arrived)
{
    sync_barrier_t barrier = SYNC_BARRIER_INIT(3);
    struct task leaver = {cross_barrier, &barrier}, stayer = leaver;

    start_leaver(&leaver);
    start_asleep(&stayer);
    make_leave(&leaver);
    assert_int_equal(parked_count(), 1);
    assert_true(sync_barrier_wait(&barrier));
    assert_int_equal(finish(&stayer), CROSSED);
}

TEST(an_rwlocks_waiter_keeps_nobody_out)
{
    static const enum mode held_and_wanted[][2] = {{WRITE, READ}, {WRITE, WRITE}, {READ, WRITE}};
    static sync_rwlock_t rwlock;

    for (size_t i = 0; i < COUNT_OF(held_and_wanted); i++) {
        struct task leaver = {pass_rwlock, &rwlock, held_and_wanted[i][1]};

        assert_true(try_mode(&rwlock, held_and_wanted[i][0]));
        start_leaver(&leaver);
        make_leave(&leaver);
        assert_true(is_bucket_empty(&rwlock));
        unlock_mode(&rwlock, held_and_wanted[i][0]);
        for (enum mode mode = READ; mode < MODE_COUNT; mode++) {
            struct task next = {pass_rwlock, &rwlock, mode};

            start(&next);
            assert_true(finish(&next));
        }
    }
}

static void count_ends(void *ends, const sync_observer_event_t *event)
{
    *(int *)ends += event->type == SYNC_OBSERVED_WAIT_ENDED;
}

TEST(an_observed_wait_is_reported_as_ended_and_leaves_no_record)
{
    int ends = 0;
    const sync_observer_t observer = {count_ends, &ends};
    struct task leaver = {pass_mutex, &mutex};

    assert_true(sync_observer_add(&observer));
    sync_mutex_lock(&mutex);
    start_leaver(&leaver);
    make_leave(&leaver);
    assert_true(is_bucket_empty(&mutex));
    sync_mutex_unlock(&mutex);
    assert_true(sync_observer_remove(&observer));
    assert_int_equal(ends, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_lone_waiter_leaves_the_inbox),
        CASE(a_waiter_leaves_from_any_place_in_the_queue),
        CASE(a_waiter_that_has_stood_by_leaves_both_its_queues),
        CASE(a_waiter_gives_back_a_mutex_that_was_on_offer_to_it),
        CASE(a_thread_that_leaves_a_barrier_still_counts_as_arrived),
        CASE(an_rwlocks_waiter_keeps_nobody_out),
        CASE(an_observed_wait_is_reported_as_ended_and_leaves_no_record),
    };
    const int failures = cmocka_run_group_tests_name("pthread_exit", tests, NULL, NULL);

    jumps = CAN_JUMP;
    return failures + (jumps ? cmocka_run_group_tests_name("siglongjmp", tests, NULL, NULL) : 0);
}
