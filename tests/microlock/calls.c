/* Each call of sync/microlock.h, and what every one of them promises. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/harness/harness.h"

static sync_microlock_t lock;

TEST(it_is_one_byte_and_zero_when_free)
{
    const sync_microlock_t initialized = SYNC_MICROLOCK_INIT;

    assert_int_equal(sizeof lock, 1);
    assert_int_equal(_Alignof(sync_microlock_t), 1);
    assert_memory_equal(&initialized, "", 1);
    sync_microlock_lock(&lock);
    assert_true(sync_microlock_is_locked(&lock));
    sync_microlock_assert_held(&lock);
    sync_microlock_unlock(&lock);
    assert_false(sync_microlock_is_locked(&lock));
    assert_memory_equal(&lock, "", 1);
}

TEST(trylock_fails_only_when_held)
{
    assert_true(sync_microlock_trylock(&lock));
    assert_false(sync_microlock_trylock(&lock));
    sync_microlock_unlock(&lock);

    /* A spinning waiter's mark on a free lock. */
    lock.impl_state = 2;
    assert_false(sync_microlock_is_locked(&lock));
    assert_true(sync_microlock_trylock(&lock));
    sync_microlock_unlock(&lock);
}

TEST(lock_until_takes_a_free_lock_whatever_the_deadline)
{
    assert_true(sync_microlock_lock_until(&lock, sync_deadline_at(INT64_MIN)));
    sync_microlock_unlock(&lock);
}

TEST(lock_until_times_out_and_leaves_the_lock_usable)
{
    struct task waiter = {pass_lock, &lock, .deadline = sync_deadline_after(3 * MILLISECOND)};

    sync_microlock_lock(&lock);
    start(&waiter);
    assert_false(finish(&waiter));
    assert_true(now_ns() >= waiter.deadline.nanoseconds);
    sync_microlock_unlock_fair(&lock);
    assert_memory_equal(&lock, "", 1);
}

TEST(sleepers_get_the_lock_in_order)
{
    struct task waiters[4];
    sync_parked_thread_t parked;

    sync_microlock_lock(&lock);
    for (size_t i = 0; i < 4; i++) {
        waiters[i] = (struct task){pass_lock, .object = &lock};
        waiters[i].deadline = i % 2 ? sync_deadline_after(1000 * SECOND) : sync_deadline_never();
        start_asleep(&waiters[i]);
    }
    assert_int_equal(sync_parkinglot_list(&parked, 1), 4);
    assert_ptr_equal(parked.key.address, &lock);
    assert_int_equal(parked.key.kind, SYNC_PARK_KIND_MICROLOCK);
    sync_microlock_unlock(&lock);

    const uint64_t first = finish(&waiters[0]);
    for (size_t i = 1; i < 4; i++)
        assert_int_equal(finish(&waiters[i]), first + i);
}

TEST(a_timeout_in_the_middle_keeps_the_queue_whole)
{
    use_fake_clock();
    struct task first = {pass_lock, .object = &lock};
    struct task timed = {pass_lock, &lock, .deadline = sync_deadline_after(SECOND)};
    struct task last = {pass_lock, .object = &lock};

    sync_microlock_lock(&lock);
    start_asleep(&first);
    start_asleep(&timed);
    start_asleep(&last);
    advance_clock(SECOND);
    interrupt(&timed);
    assert_false(finish(&timed));
    sync_microlock_unlock(&lock);
    const uint64_t place = finish(&first);
    assert_int_equal(finish(&last), place + 1);
}

/* The unlock's one wake goes to a waiter that times out, which must pass it on to the next. */
TEST(a_woken_waiter_that_times_out_passes_the_wake_on)
{
    use_fake_clock();
    struct task timed = {pass_lock, &lock, .deadline = sync_deadline_after(SECOND)};
    struct task patient = {pass_lock, .object = &lock};

    sync_microlock_lock(&lock);
    start_asleep(&timed);
    start_asleep(&patient);
    timed.stop_at = AFTER_SLEEP;
    sync_microlock_unlock(&lock);
    await_stopped(&timed);
    assert_true(sync_microlock_trylock(&lock));
    patient.stop_at = AFTER_SLEEP;
    advance_clock(SECOND);
    resume(&timed);
    assert_false(finish(&timed));
    await_stopped(&patient);
    resume(&patient);
    sync_microlock_unlock(&lock);
    assert_true(finish(&patient));
}

TEST(a_waiter_that_is_handed_the_lock_as_it_times_out_keeps_it)
{
    use_fake_clock();
    struct task timed = {pass_lock, &lock, .deadline = sync_deadline_after(SECOND)};

    sync_microlock_lock(&lock);
    start_asleep(&timed);
    timed.stop_at = AFTER_SLEEP;
    advance_clock(SECOND);
    interrupt(&timed);
    await_stopped(&timed);
    sync_microlock_unlock_fair(&lock);
    resume(&timed);
    assert_true(finish(&timed));
    assert_false(sync_microlock_is_locked(&lock));
}

static bool is_locked_inside_guard(sync_microlock_t **locks)
{
    SYNC_MICROLOCK_GUARD(*locks++);
    SYNC_MICROLOCK_GUARD(*locks++);
    return sync_microlock_is_locked(locks[-2]) && sync_microlock_is_locked(locks[-1]);
}

TEST(a_guard_unlocks_on_every_way_out)
{
    static sync_microlock_t other;

    assert_true(is_locked_inside_guard((sync_microlock_t *[]){&lock, &other}));
    assert_false(sync_microlock_is_locked(&lock) || sync_microlock_is_locked(&other));
    for (int i = 0;; i++) {
        SYNC_MICROLOCK_GUARD(&lock);
        if (i == 0)
            continue;
        break;
    }
    assert_false(sync_microlock_is_locked(&lock));
}

static atomic_bool stop_scribbling;

static void scribble(struct task *task)
{
    volatile uint8_t *bytes = task->object;

    do {
        bytes[0]++, bytes[2]++, bytes[3]++;
        task->result++;
    } while (!atomic_load_explicit(&stop_scribbling, memory_order_relaxed));
}

/* ASan judges the first two, and TSan the third. */
TEST(no_byte_beside_the_lock_is_touched)
{
    sync_microlock_t on_stack = SYNC_MICROLOCK_INIT;
    sync_microlock_t *on_heap = allocate(1, 1);
    _Alignas(4) uint8_t word[4] = {0};
    struct task neighbour = {scribble, .object = word};

    assert_true(contend(&on_stack, pass_lock));
    assert_true(contend(on_heap, pass_lock));
    free(on_heap);

    start(&neighbour);
    assert_true(contend((sync_microlock_t *)&word[1], pass_lock));
    stop_scribbling = true;
    const uint8_t count = (uint8_t)finish(&neighbour);
    assert_memory_equal(word, ((uint8_t[]){count, 0, count, count}), 4);
}

TEST(the_next_owner_may_unmap_the_lock_during_the_unlock)
{
    sync_microlock_t *mapped =
        mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct task owner = {hold_lock, .object = mapped};
    struct task next = {pass_lock, .object = mapped};

    start(&owner);
    await_stopped(&owner);
    start_asleep(&next);
    owner.stop_at = BEFORE_WAKE;
    resume(&owner);
    await_stopped(&owner);
    interrupt(&next);
    assert_true(finish(&next));
    assert_int_equal(munmap(mapped, 1), 0);
    resume(&owner);
    assert_true(finish(&owner));
}

static void lock_with_errno_set_and_cancel_pending(struct task *task)
{
    pthread_cancel(pthread_self());
    errno = EDOM;
    pass_lock(task);
    task->result = errno == EDOM;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
}

TEST(an_interrupted_sleep_preserves_errno_and_is_no_cancellation_point)
{
    struct task waiter = {lock_with_errno_set_and_cancel_pending, .object = &lock};

    sync_microlock_lock(&lock);
    start(&waiter);
    interrupt(&waiter);
    await_asleep(&waiter);
    sync_microlock_unlock(&lock);
    assert_true(finish(&waiter));
}

#ifndef _WIN32
static volatile sig_atomic_t taken_in_handler;

static SYNC_NO_THREAD_SAFETY_ANALYSIS void try_in_handler(int signal)
{
    (void)signal;
    taken_in_handler = sync_microlock_trylock(&lock);
}

TEST(trylock_works_in_a_signal_handler)
{
    const struct sigaction action = {.sa_handler = try_in_handler};

    sigaction(SIGUSR2, &action, NULL);
    (void)raise(SIGUSR2);
    assert_true(taken_in_handler);
    (void)raise(SIGUSR2);
    assert_false(taken_in_handler);
    sync_microlock_unlock(&lock);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(it_is_one_byte_and_zero_when_free),
        CASE(trylock_fails_only_when_held),
        CASE(lock_until_takes_a_free_lock_whatever_the_deadline),
        CASE(lock_until_times_out_and_leaves_the_lock_usable),
        CASE(sleepers_get_the_lock_in_order),
        CASE(a_timeout_in_the_middle_keeps_the_queue_whole),
        CASE(a_woken_waiter_that_times_out_passes_the_wake_on),
        CASE(a_waiter_that_is_handed_the_lock_as_it_times_out_keeps_it),
        CASE(a_guard_unlocks_on_every_way_out),
        CASE(no_byte_beside_the_lock_is_touched),
        CASE(the_next_owner_may_unmap_the_lock_during_the_unlock),
        CASE(an_interrupted_sleep_preserves_errno_and_is_no_cancellation_point),
#ifndef _WIN32
        CASE(trylock_works_in_a_signal_handler),
#endif
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
