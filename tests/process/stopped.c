/* A thread that only waits, and never runs again, holds up no other. */
#include <sched.h>
#include <signal.h>

#include "tests/harness/primitives.h"
#include "wait/standby.h"

static sync_microlock_t microlock;
static sync_mutex_t mutex;
static uint64_t word;
static sync_rwlock_t rwlock;
static sync_semaphore_t permit = SYNC_SEMAPHORE_INIT(1);
static struct monitor monitor;

/* Each way to get something that only one thread can have. */
enum guard {
    MICROLOCK,
    MUTEX,
    BIASED_MUTEX, /* each try that succeeds biases it */
    BITLOCK,
    WRITER,
    UPGRADER,
    SEMAPHORE,
    GUARD_COUNT,
};

/* A NULL deadline makes it a try. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS bool take(enum guard guard, const sync_deadline_t *deadline)
{
    switch (guard) {
    case MICROLOCK:
        return deadline ? sync_microlock_lock_until(&microlock, *deadline)
                        : sync_microlock_trylock(&microlock);
    case MUTEX:
    case BIASED_MUTEX:
        if (deadline)
            return sync_mutex_lock_until(&mutex, *deadline);
        if (!sync_mutex_trylock(&mutex))
            return false;
        if (guard == BIASED_MUTEX)
            (void)bias_hold(&mutex);
        return true;
    case BITLOCK:
        return deadline ? sync_bitlock_lock_until(SYNC_BITLOCK(&word, 40), *deadline)
                        : sync_bitlock_trylock(SYNC_BITLOCK(&word, 40));
    case WRITER:
        return deadline ? sync_rwlock_write_lock_until(&rwlock, *deadline)
                        : try_mode(&rwlock, WRITE);
    case UPGRADER:
        return deadline ? sync_rwlock_upgradable_lock_until(&rwlock, *deadline)
                        : try_mode(&rwlock, UPGRADABLE);
    default:
        return deadline ? sync_semaphore_acquire_until(&permit, *deadline)
                        : sync_semaphore_tryacquire(&permit);
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void give(enum guard guard)
{
    if (guard == MICROLOCK)
        sync_microlock_unlock(&microlock);
    else if (guard == MUTEX || guard == BIASED_MUTEX)
        sync_mutex_unlock(&mutex);
    else if (guard == BITLOCK)
        sync_bitlock_unlock(SYNC_BITLOCK(&word, 40));
    else if (guard == SEMAPHORE)
        CHECK(sync_semaphore_release(&permit, 1));
    else
        unlock_mode(&rwlock, guard == WRITER ? WRITE : UPGRADABLE);
}

static void pass(struct task *task)
{
    task->result = take((enum guard)task->argument, &task->deadline);
    give((enum guard)task->argument);
}

static void let_finish(struct task *task)
{
    await_stopped(task);
    resume(task);
    assert_true(finish(task));
}

TEST(a_waiter_gets_past_those_that_signal_handlers_hold)
{
    for (enum guard guard = 0; guard < GUARD_COUNT; guard++) {
        struct task held[3], last = {pass, .argument = guard};

        assert_true(take(guard, NULL));
        for (size_t i = 0; i < COUNT_OF(held); i++) {
            held[i] = last;
            start_asleep(&held[i]);
            hold_in_handler(&held[i]);
        }
        start_asleep(&last);
        give(guard);
        assert_true(finish(&last));
        for (size_t i = 0; i < COUNT_OF(held); i++)
            let_finish(&held[i]);
    }
}

/* The second time, the waiter behind has already timed out and found the guard still taken. */
TEST(a_waiter_gets_past_one_that_was_woken_and_never_ran)
{
    for (unsigned round = 0; round < 2 * GUARD_COUNT; round++) {
        const enum guard guard = round / 2;
        struct task first = {pass, .argument = guard}, second = first;

        assert_true(take(guard, NULL));
        start_asleep(&first);
        start_asleep(&second);
        while (round % 2 && second.sleep_deadline != INT64_MAX)
            sched_yield();
        first.stop_at = AFTER_SLEEP;
        give(guard);
        assert_true(finish(&second));
        let_finish(&first);
    }
}

/* Wakes the waiter in vain until the guard is kept for it, and leaves it stopped. */
static void starve_until_offered(struct task *waiter, enum guard guard)
{
    assert_true(take(guard, NULL));
    start(waiter);
    for (;;) {
        await_asleep(waiter);
        waiter->stop_at = AFTER_SLEEP;
        give(guard);
        await_stopped(waiter);
        if (!take(guard, NULL))
            return;
        resume(waiter);
    }
}

TEST(an_offer_that_is_not_accepted_is_taken_back)
{
    const sync_deadline_t never = sync_deadline_never(), past = sync_deadline_at(0);
    const sync_deadline_t *const ways[] = {&never, &past, NULL};

    for (unsigned round = 0; round < COUNT_OF(ways) * GUARD_COUNT; round++) {
        const enum guard guard = round % GUARD_COUNT;
        struct task waiter = {pass, .argument = guard};

        starve_until_offered(&waiter, guard);
        while (!take(guard, ways[round / GUARD_COUNT]))
            sched_yield();
        give(guard);
        let_finish(&waiter);
    }
}

static enum guard guard_at_fork;

static void take_at_once(void)
{
    const sync_deadline_t never = sync_deadline_never();

    CHECK(take(guard_at_fork, &never));
}

TEST(a_child_gets_what_was_on_offer_at_the_fork)
{
    for (guard_at_fork = 0; guard_at_fork < GUARD_COUNT; guard_at_fork++) {
        struct task waiter = {pass, .argument = guard_at_fork};

        starve_until_offered(&waiter, guard_at_fork);
        assert_passes_in_child(take_at_once);
        let_finish(&waiter);
    }
}

TEST(a_fair_unlock_does_not_strand_the_lock)
{
    struct task waiter = {pass, .argument = MICROLOCK};

    sync_microlock_lock(&microlock);
    start_asleep(&waiter);
    hold_in_handler(&waiter);
    sync_microlock_unlock_fair(&microlock);
    sync_microlock_lock(&microlock);
    sync_microlock_unlock(&microlock);
    let_finish(&waiter);
}

TEST(a_stopped_writer_does_not_keep_readers_or_writers_out)
{
    for (enum mode mode = READ; mode < MODE_COUNT; mode++) {
        struct task writer = {pass, .argument = WRITER}, next = {pass_rwlock, &rwlock, mode};

        sync_rwlock_read_lock(&rwlock);
        start_asleep(&writer);
        /* On a busy machine it may take the writer for stopped already. */
        for (start(&next); !next.in_sleep && !next.done;)
            sched_yield();
        hold_in_handler(&writer);
        sync_rwlock_read_unlock(&rwlock);
        assert_true(finish(&next));
        let_finish(&writer);
    }
}

TEST(nor_while_the_reader_that_it_waits_for_stays)
{
    struct task writer = {pass, .argument = WRITER}, reader = {pass_rwlock, &rwlock, READ};

    sync_rwlock_read_lock(&rwlock);
    start_asleep(&writer);
    hold_in_handler(&writer);
    start(&reader);
    assert_true(finish(&reader));
    sync_rwlock_read_unlock(&rwlock);
    let_finish(&writer);
}

TEST(nor_a_reader_that_only_tries)
{
    struct task writer = {pass, .argument = WRITER}, holder = {hold_rwlock, &rwlock, READ};

    start(&holder);
    await_stopped(&holder);
    start_asleep(&writer);
    hold_in_handler(&writer);
    while (!try_mode(&rwlock, READ))
        sched_yield();
    unlock_mode(&rwlock, READ);
    let_finish(&holder);
    let_finish(&writer);
}

/* Lets each of the task's sleeps time out, until it is done. Returns how long that took. */
static int64_t fake_time_until_done(struct task *task)
{
    const int64_t began = sync_deadline_after(0).nanoseconds;

    for (; !task->done; sched_yield()) {
        const unsigned sleeps = task->sleeps;

        if (!task->in_sleep)
            continue;
        CHECK(task->sleep_deadline != INT64_MAX);
        advance_clock(task->sleep_deadline - sync_deadline_after(0).nanoseconds);
        for (; task->sleeps == sleeps; sched_yield())
            wake_spuriously(task->sleep_word);
    }
    return sync_deadline_after(0).nanoseconds - began;
}

/* It stands by once if it was queued when the reader left, and otherwise not at all. */
TEST(a_writer_soon_gets_past_a_stopped_claimant_and_its_queue)
{
    for (int is_queued = 0; is_queued <= 1; is_queued++) {
        struct task writer = {pass, .argument = WRITER}, first = writer, next = writer;

        use_fake_clock();
        sync_rwlock_read_lock(&rwlock);
        start_asleep(&writer);
        start_asleep(&first);
        if (is_queued)
            start_asleep(&next);
        hold_in_handler(&writer);
        hold_in_handler(&first);
        sync_rwlock_read_unlock(&rwlock);
        if (!is_queued)
            start(&next);
        assert_true(fake_time_until_done(&next) < (is_queued ? 4 : 1) * SYNC_STANDBY_TIME);
        assert_true(finish(&next));
        use_real_clock();
        let_finish(&writer);
        let_finish(&first);
    }
}

TEST(a_stopped_reader_that_was_starving_does_not_keep_writers_out)
{
    struct task reader = {pass_rwlock, &rwlock, READ};

    starve_until_offered(&reader, WRITER);
    sync_rwlock_write_lock(&rwlock);
    sync_rwlock_write_unlock(&rwlock);
    let_finish(&reader);
}

TEST(a_signal_goes_on_past_a_waiter_that_a_handler_holds)
{
    needs_linux_back_end();
    for (int with_lock = 0; with_lock <= 1; with_lock++) {
        struct task held = {wait_in_monitor, &monitor}, next = held;

        start_asleep(&held);
        start_asleep(&next);
        hold_in_handler(&held);
        if (with_lock)
            sync_microlock_lock(&monitor.lock);
        sync_condvar_signal(&monitor.changed);
        if (with_lock)
            sync_microlock_unlock(&monitor.lock);
        assert_true(finish(&next));
        let_finish(&held);
    }
}

TEST(a_broadcast_reaches_the_others_and_leaves_the_lock_free)
{
    struct task held = {wait_in_monitor, &monitor, .stop_at = AFTER_SLEEP};
    struct task next = {wait_in_monitor, &monitor};

    start_asleep(&held);
    start_asleep(&next);
    sync_microlock_lock(&monitor.lock);
    sync_condvar_broadcast(&monitor.changed);
    sync_microlock_unlock_fair(&monitor.lock);
    assert_true(finish(&next));
    sync_microlock_lock(&monitor.lock);
    sync_microlock_unlock(&monitor.lock);
    let_finish(&held);
}

TEST(a_signalled_waiter_does_not_wait_for_an_offer_to_another)
{
    struct task signalled = {wait_in_monitor, &monitor}, held = {pass_lock, &monitor.lock};

    start_asleep(&signalled);
    sync_microlock_lock(&monitor.lock);
    start_asleep(&held);
    hold_in_handler(&held);
    sync_microlock_unlock_fair(&monitor.lock);
    sync_condvar_signal(&monitor.changed);
    assert_true(finish(&signalled));
    let_finish(&held);
}

static uint8_t bytes[2];

static void wait_for_either(struct task *task)
{
    const sync_atomic_watch_t watches[] = {SYNC_ATOMIC_WATCH(&bytes[0], 0),
                                           SYNC_ATOMIC_WATCH(&bytes[1], 0)};

    task->result = sync_atomic_wait_any(watches, 2) + 1;
}

TEST(a_stopped_waiter_on_two_words_uses_up_neither_notify)
{
    struct task held = {.body = wait_for_either}, next = {wait_for_byte, &bytes[1]};

    needs_linux_back_end();
    start_asleep(&held);
    start_asleep(&next);
    hold_in_handler(&held);
    for (size_t i = 0; i < COUNT_OF(bytes); i++) {
        __atomic_store_n(&bytes[i], 1, __ATOMIC_RELEASE);
        sync_atomic_notify_one(&bytes[i]);
    }
    assert_true(finish(&next));
    let_finish(&held);
}

static bool stop_with_the_bucket(void *unused)
{
    (void)unused;
    stop_here();
    return false;
}

static void park_and_stop(struct task *task)
{
    const sync_park_options_t options = {.validate = stop_with_the_bucket};

    task->result = sync_parkinglot_park(sync_park_key(&word, 0), &options, task->deadline, NULL) ==
                   SYNC_PARK_INVALID;
}

static void use_the_bucket(int signal)
{
    (void)signal;
    this_task->argument =
        sync_parkinglot_unpark_all(sync_park_key(&word, 0), NULL, NULL).unparked + 1;
}

TEST(no_handler_runs_on_a_thread_that_has_a_bucket)
{
    struct task parker = {.body = park_and_stop};

    start(&parker);
    await_stopped(&parker);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = use_the_bucket}, NULL);
    assert_int_equal(pthread_kill(parker.thread, SIGUSR2), 0);
    let_finish(&parker);
    assert_int_equal(parker.argument, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_waiter_gets_past_those_that_signal_handlers_hold),
        CASE(a_waiter_gets_past_one_that_was_woken_and_never_ran),
        CASE(an_offer_that_is_not_accepted_is_taken_back),
        CASE(a_child_gets_what_was_on_offer_at_the_fork),
        CASE(a_fair_unlock_does_not_strand_the_lock),
        CASE(a_stopped_writer_does_not_keep_readers_or_writers_out),
        CASE(nor_while_the_reader_that_it_waits_for_stays),
        CASE(nor_a_reader_that_only_tries),
        CASE(a_writer_soon_gets_past_a_stopped_claimant_and_its_queue),
        CASE(a_stopped_reader_that_was_starving_does_not_keep_writers_out),
        CASE(a_signal_goes_on_past_a_waiter_that_a_handler_holds),
        CASE(a_broadcast_reaches_the_others_and_leaves_the_lock_free),
        CASE(a_signalled_waiter_does_not_wait_for_an_offer_to_another),
        CASE(a_stopped_waiter_on_two_words_uses_up_neither_notify),
        CASE(no_handler_runs_on_a_thread_that_has_a_bucket),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
