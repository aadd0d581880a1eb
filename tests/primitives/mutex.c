/* Each call of sync/mutex.h. Every test runs twice, the second time on a mutex that is biased. */
#include <errno.h>
#include <sys/mman.h>

#include "tests/harness/primitives.h"

_Static_assert(sizeof(sync_mutex_t) == 8, "one word");
_Static_assert(_Alignof(sync_mutex_t) > SYNC_IMPL_BIAS_DEEPEST, "an entry adds a depth to it");

enum {
    MOST_HOLDS = 65536
};

static sync_mutex_t mutex;
static sync_condvar_t changed;
static bool starts_biased;

static void renew(sync_mutex_t *renewed)
{
    *renewed = (sync_mutex_t)SYNC_MUTEX_INIT;
    if (starts_biased)
        make_biased(renewed);
}

static int renew_mutex(void **state)
{
    (void)state;
    renew(&mutex);
    return 0;
}

#define MUTEX_CASE(name) cmocka_unit_test_setup_teardown(name, renew_mutex, reset_probes)

static uint64_t in_another_thread(void (*body)(struct task *task))
{
    struct task task = {body, &mutex};

    start(&task);
    return finish(&task);
}

static void sees_it_locked_by_another(struct task *task)
{
    task->result =
        sync_mutex_is_locked(task->object) && !sync_mutex_is_held_by_caller(task->object);
}

TEST(it_knows_its_holder)
{
    assert_false(sync_mutex_is_locked(&mutex) || sync_mutex_is_held_by_caller(&mutex));
    sync_mutex_lock(&mutex);
    assert_true(sync_mutex_is_locked(&mutex) && sync_mutex_is_held_by_caller(&mutex));
    sync_mutex_assert_held(&mutex);
    assert_true(in_another_thread(sees_it_locked_by_another));
    sync_mutex_unlock(&mutex);
    assert_false(sync_mutex_is_locked(&mutex) || sync_mutex_is_held_by_caller(&mutex));
    assert_int_equal(is_biased(&mutex), starts_biased);
}

TEST(trylock_fails_only_when_held)
{
    assert_true(sync_mutex_trylock(&mutex));
    assert_false(in_another_thread(try_mutex));
    assert_false(sync_mutex_trylock(&mutex));
    sync_mutex_unlock(&mutex);
    renew(&mutex);
    assert_true(in_another_thread(try_mutex));
}

/* The inline code leaves one acquisition in 256 to the library. */
TEST(trylock_succeeds_throughout_a_long_streak)
{
    for (int i = 0; i < 10000; i++) {
        assert_true(sync_mutex_trylock(&mutex));
        sync_mutex_unlock(&mutex);
    }
}

TEST(lock_until_takes_a_free_mutex_whatever_the_deadline)
{
    struct task late = {pass_mutex, &mutex, .deadline = sync_deadline_at(INT64_MIN)};

    start(&late);
    assert_true(finish(&late));
}

TEST(lock_until_times_out_and_leaves_the_mutex_usable)
{
    struct task waiter = {pass_mutex, &mutex, .deadline = sync_deadline_after(3 * MILLISECOND)};

    sync_mutex_lock(&mutex);
    start(&waiter);
    assert_false(finish(&waiter));
    assert_true(now_ns() >= waiter.deadline.nanoseconds);
    assert_true(sync_mutex_is_held_by_caller(&mutex));
    sync_mutex_unlock(&mutex);
    assert_true(in_another_thread(try_mutex));
}

TEST(waiters_sleep_and_get_the_mutex_in_order)
{
    struct task waiters[4];

    use_fake_clock();
    sync_mutex_lock(&mutex);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = (struct task){pass_mutex, &mutex};
        start_asleep(&waiters[i]);
    }
    assert_int_equal(waiters[0].sleep_deadline, INT64_MAX);
    assert_int_equal(queued_on(&mutex, SYNC_PARK_KIND_MUTEX), COUNT_OF(waiters));
    sync_mutex_unlock(&mutex);

    const uint64_t first = finish(&waiters[0]);
    for (size_t i = 1; i < COUNT_OF(waiters); i++)
        assert_int_equal(finish(&waiters[i]), first + i);
}

TEST(a_fair_unlock_of_the_last_hold_cannot_be_overtaken)
{
    struct task waiter = {pass_mutex, &mutex};

    use_fake_clock();
    sync_mutex_lock(&mutex);
    sync_mutex_lock_recursive(&mutex);
    start_asleep(&waiter);
    sync_mutex_unlock_fair(&mutex);
    assert_true(sync_mutex_is_held_by_caller(&mutex));
    waiter.stop_at = AFTER_SLEEP;
    sync_mutex_unlock_fair(&mutex);
    await_stopped(&waiter);
    assert_true(sync_mutex_is_locked(&mutex));
    assert_false(sync_mutex_trylock_recursive(&mutex));
    resume(&waiter);
    assert_true(finish(&waiter));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void let_go(void *object)
{
    sync_mutex_unlock(object);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool retake(void *object)
{
    return sync_mutex_trylock(object) && (!starts_biased || bias_hold(object));
}

TEST(a_starving_waiter_is_offered_the_mutex)
{
    struct task waiter = {pass_mutex, &mutex};

    use_fake_clock();
    sync_mutex_lock(&mutex);
    start_asleep(&waiter);
    starve(&waiter, let_go, retake);
    waiter.stop_at = AFTER_SLEEP;
    sync_mutex_unlock(&mutex);
    await_stopped(&waiter);
    assert_false(sync_mutex_trylock(&mutex));
    resume(&waiter);
    assert_true(finish(&waiter));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void add_holds(unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (i % 3 == 0)
            sync_mutex_lock_recursive(&mutex);
        else if (i % 3 == 1)
            CHECK(sync_mutex_trylock_recursive(&mutex));
        else
            CHECK(sync_mutex_lock_recursive_until(&mutex, sync_deadline_at(0)));
    }
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS unsigned end_all_holds(void)
{
    unsigned count = 0;

    for (; sync_mutex_is_held_by_caller(&mutex); count++)
        sync_mutex_unlock(&mutex);
    return count;
}

/* A biased hold moves to the word at its ninth, and the depth takes over the streak at 257. */
static const unsigned depths[] = {1, 2, 8, 9, 256, 257, 258, MOST_HOLDS};

TEST(each_recursive_hold_needs_its_own_unlock)
{
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        renew(&mutex);
        add_holds(depths[i]);
        assert_int_equal(is_biased(&mutex), starts_biased && depths[i] <= 8);
        assert_false(in_another_thread(try_mutex));
        for (unsigned holds = depths[i]; holds > 1; holds--)
            sync_mutex_unlock(&mutex);
        assert_false(in_another_thread(try_mutex));
        assert_int_equal(end_all_holds(), 1);
        assert_true(in_another_thread(try_mutex));
    }
}

static void add_a_hold(void)
{
    add_holds(1);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void add_a_timed_hold(void)
{
    CHECK(!sync_mutex_lock_recursive_until(&mutex, sync_deadline_at(0)));
}

TEST(past_the_limit_trylock_fails_and_the_others_abort)
{
    needs_posix();
    add_holds(MOST_HOLDS);
    assert_false(sync_mutex_trylock_recursive(&mutex));
    assert_aborts(
        add_a_hold,
        "libsync: sync_mutex_lock_recursive(%p): it is held 65,536 times, which is the limit\n",
        &mutex);
    assert_aborts(add_a_timed_hold,
                  "libsync: sync_mutex_lock_recursive_until(%p): it is held 65,536 times, which is "
                  "the limit\n",
                  &mutex);
    assert_int_equal(end_all_holds(), MOST_HOLDS);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void recurse_on_anothers(struct task *task)
{
    CHECK(!sync_mutex_trylock_recursive(&mutex));
    CHECK(!sync_mutex_lock_recursive_until(&mutex, sync_deadline_at(0)));
    sync_mutex_lock_recursive(&mutex);
    task->result = end_all_holds();
}

TEST(a_recursive_call_waits_for_another_threads_hold)
{
    struct task waiter = {.body = recurse_on_anothers};

    add_holds(2);
    start_asleep(&waiter);
    assert_int_equal(end_all_holds(), 2);
    assert_int_equal(finish(&waiter), 1);
}

/* An entry shows a deep hold as an address inside the mutex, which must not reach the next one. */
TEST(a_deep_hold_is_not_taken_for_one_of_the_next_mutex)
{
    static sync_mutex_t pair[2];

    renew(&pair[0]);
    pair[1] = pair[0];
    for (int holds = 1; holds <= 10; holds++) {
        sync_mutex_lock_recursive(&pair[0]);
        assert_false(sync_mutex_is_locked(&pair[1]) || sync_mutex_is_held_by_caller(&pair[1]));
    }
    for (int holds = 10; holds > 0; holds--)
        sync_mutex_unlock(&pair[0]);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS bool is_held_inside_guard(sync_mutex_t **mutexes)
{
    SYNC_MUTEX_GUARD(*mutexes++);
    SYNC_MUTEX_GUARD(*mutexes++);
    return sync_mutex_is_held_by_caller(mutexes[-2]) && sync_mutex_is_held_by_caller(mutexes[-1]);
}

TEST(a_guard_unlocks_on_every_way_out)
{
    static sync_mutex_t other;

    assert_true(is_held_inside_guard((sync_mutex_t *[]){&mutex, &other}));
    assert_false(sync_mutex_is_locked(&mutex) || sync_mutex_is_locked(&other));
    for (int i = 0;; i++) {
        SYNC_MUTEX_GUARD(&mutex);
        if (i == 0)
            continue;
        break;
    }
    assert_false(sync_mutex_is_locked(&mutex));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void renew_and_hold(struct task *task)
{
    renew(task->object);
    hold_mutex(task);
}

TEST(the_next_owner_may_unmap_the_mutex_during_the_unlock)
{
    sync_mutex_t *mapped =
        mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct task owner = {renew_and_hold, mapped}, next = {pass_mutex, mapped};

    start(&owner);
    await_stopped(&owner);
    start_asleep(&next);
    owner.stop_at = BEFORE_WAKE;
    resume(&owner);
    await_stopped(&owner);
    interrupt(&next);
    assert_true(finish(&next));
    assert_int_equal(munmap(mapped, sizeof *mapped), 0);
    resume(&owner);
    assert_true(finish(&owner));
}

static void lock_with_errno_set_and_cancel_pending(struct task *task)
{
    pthread_cancel(pthread_self());
    errno = EDOM;
    pass_mutex(task);
    task->result = errno == EDOM;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
}

TEST(a_lock_preserves_errno_and_is_no_cancellation_point)
{
    struct task waiter = {lock_with_errno_set_and_cancel_pending, &mutex};

    assert_true(in_another_thread(lock_with_errno_set_and_cancel_pending));
    renew(&mutex);
    sync_mutex_lock(&mutex);
    start(&waiter);
    interrupt(&waiter);
    await_asleep(&waiter);
    sync_mutex_unlock(&mutex);
    assert_true(finish(&waiter));
}

/* `argument` is the number of holds. The result is how many it has afterwards, if signalled. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void wait_with_holds(struct task *task)
{
    sync_mutex_lock(&mutex);
    CHECK(!starts_biased || bias_hold(&mutex));
    add_holds((unsigned)task->argument - 1);
    sync_condvar_wait_mutex(&changed, &mutex);
    task->result = end_all_holds();
}

TEST(a_condvar_wait_ends_every_hold_and_restores_them)
{
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        struct task waiter = {wait_with_holds, .argument = depths[i]};

        renew(&mutex);
        start_asleep(&waiter);
        assert_true(sync_mutex_trylock(&mutex));
        sync_mutex_unlock(&mutex);
        sync_condvar_signal(&changed);
        assert_int_equal(finish(&waiter), depths[i]);
    }
}

TEST(a_condvar_wait_that_times_out_has_its_holds_too)
{
    const sync_deadline_t deadline = sync_deadline_after(MILLISECOND);

    add_holds(3);
    assert_false(sync_condvar_wait_mutex_until(&changed, &mutex, deadline));
    assert_true(now_ns() >= deadline.nanoseconds);
    assert_int_equal(end_all_holds(), 3);
    assert_int_equal(changed.impl_waiters, 0);
}

TEST(a_broadcast_wakes_nobody_until_the_last_hold_ends)
{
    struct task waiters[3];

    use_fake_clock();
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i] = (struct task){wait_with_holds, .argument = i + 1};
        start_asleep(&waiters[i]);
    }
    assert_true(retake(&mutex));
    sync_mutex_lock_recursive(&mutex);

    const unsigned wakes = wake_count();
    sync_condvar_broadcast(&changed);
    sync_mutex_unlock(&mutex);
    assert_int_equal(wake_count(), wakes);
    assert_int_equal(queued_on(&mutex, SYNC_PARK_KIND_MUTEX), COUNT_OF(waiters));
    sync_mutex_unlock(&mutex);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        assert_int_equal(finish(&waiters[i]), i + 1);
}

enum {
    STEPS = 20000
};

static volatile uint64_t total;

/* A streak would take too long to earn as many biases as these threads grant themselves. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void count_up(struct task *task)
{
    for (int i = 0; i < STEPS; i++) {
        const uint64_t luck = next_random(&task->argument);

        if (luck & 1 || !sync_mutex_trylock(&mutex))
            sync_mutex_lock(&mutex);
        if (starts_biased && luck % 16 == 0)
            (void)bias_hold(&mutex);
        const uint64_t seen = total;
        add_holds(luck >> 8 & 1 ? 0 : luck >> 16 & 15);
        total = seen + 1;
        (void)end_all_holds();
    }
}

TEST(contending_threads_exclude_each_other)
{
    struct task tasks[4];

    total = 0;
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        tasks[i] = (struct task){count_up, .argument = i};
        start(&tasks[i]);
    }
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        finish(&tasks[i]);
    assert_int_equal(total, COUNT_OF(tasks) * STEPS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MUTEX_CASE(it_knows_its_holder),
        MUTEX_CASE(trylock_fails_only_when_held),
        MUTEX_CASE(trylock_succeeds_throughout_a_long_streak),
        MUTEX_CASE(lock_until_takes_a_free_mutex_whatever_the_deadline),
        MUTEX_CASE(lock_until_times_out_and_leaves_the_mutex_usable),
        MUTEX_CASE(waiters_sleep_and_get_the_mutex_in_order),
        MUTEX_CASE(a_fair_unlock_of_the_last_hold_cannot_be_overtaken),
        MUTEX_CASE(a_starving_waiter_is_offered_the_mutex),
        MUTEX_CASE(each_recursive_hold_needs_its_own_unlock),
        MUTEX_CASE(past_the_limit_trylock_fails_and_the_others_abort),
        MUTEX_CASE(a_recursive_call_waits_for_another_threads_hold),
        MUTEX_CASE(a_deep_hold_is_not_taken_for_one_of_the_next_mutex),
        MUTEX_CASE(a_guard_unlocks_on_every_way_out),
        MUTEX_CASE(the_next_owner_may_unmap_the_mutex_during_the_unlock),
        MUTEX_CASE(a_lock_preserves_errno_and_is_no_cancellation_point),
        MUTEX_CASE(a_condvar_wait_ends_every_hold_and_restores_them),
        MUTEX_CASE(a_condvar_wait_that_times_out_has_its_holds_too),
        MUTEX_CASE(a_broadcast_wakes_nobody_until_the_last_hold_ends),
        MUTEX_CASE(contending_threads_exclude_each_other),
    };
    const int failures = cmocka_run_group_tests_name("unbiased", tests, NULL, NULL);

    starts_biased = sync_membarrier_is_enabled();
    return failures +
           (starts_biased ? cmocka_run_group_tests_name("biased", tests, NULL, NULL) : 0);
}
