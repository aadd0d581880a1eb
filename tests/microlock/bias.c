/*
 * When a mutex is biased, and what that costs. The library remembers its past biases, so each test
 * runs in a child of its own, under the fake clock.
 */
#include <sys/mman.h>

#include "parkinglot/membarrier_rate.h"
#include "tests/harness/primitives.h"

#define CHILD_TEST(name)                                          \
    static SYNC_NO_THREAD_SAFETY_ANALYSIS void name##_body(void); \
    TEST(name)                                                    \
    {                                                             \
        use_fake_clock();                                         \
        use_cpu_count(2);                                         \
        assert_passes_in_child(name##_body);                      \
    }                                                             \
    static SYNC_NO_THREAD_SAFETY_ANALYSIS void name##_body(void)

enum {
    LAP = 256,
    ENTRIES = SYNC_IMPL_BIAS_RECORD_SIZE - 2,
};

static sync_mutex_t mutex, many[4 * SYNC_MEMBARRIER_BURST];

static void pass(sync_mutex_t *passed)
{
    SYNC_MUTEX_GUARD(passed);
}

/* Returns how many acquisitions it took, or 0 if `most` were not enough. */
static uint64_t streak_until_biased(sync_mutex_t *taken, uint64_t most)
{
    for (uint64_t streak = 1; streak <= most; streak++) {
        pass(taken);
        if (is_biased(taken))
            return streak;
    }
    return 0;
}

/* A streak is counted in laps, which begin after its first acquisition. */
static bool is_biased_after(sync_mutex_t *taken, uint64_t streak)
{
    return streak_until_biased(taken, streak + LAP) >= streak;
}

static bool gets_no_bias(sync_mutex_t *taken)
{
    return !streak_until_biased(taken, 3 * (uint64_t)sync_membarrier_break_even());
}

static bool another_thread_takes(sync_mutex_t *taken)
{
    struct task other = {try_mutex, taken};

    start(&other);
    return finish(&other);
}

CHILD_TEST(a_bias_comes_only_after_a_streak_that_pays_for_its_revocation)
{
    const uint32_t least = sync_membarrier_break_even();

    for (int round = 0; round < 3; round++) {
        CHECK(!streak_until_biased(&mutex, least - 1));
        CHECK(another_thread_takes(&mutex));
    }
    CHECK(is_biased_after(&mutex, least));
}

CHILD_TEST(recursive_holds_do_not_break_a_streak)
{
    for (uint32_t i = 0; i < sync_membarrier_break_even() + LAP; i++) {
        SYNC_MUTEX_GUARD(&mutex);
        sync_mutex_lock_recursive(&mutex);
        sync_mutex_unlock(&mutex);
    }
    CHECK(is_biased(&mutex));
}

CHILD_TEST(the_bias_owner_does_not_write_to_the_mutex)
{
    sync_mutex_t *mapped =
        mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    make_biased(mapped);
    CHECK(mprotect(mapped, sizeof *mapped, PROT_READ) == 0);
    for (int i = 0; i < 2 * LAP; i++) {
        SYNC_MUTEX_GUARD(mapped);
        CHECK(sync_mutex_trylock_recursive(mapped));
        sync_mutex_unlock(mapped);
    }
    CHECK(!sync_mutex_is_locked(mapped));
}

CHILD_TEST(a_revocation_takes_one_membarrier_or_none_if_the_owner_gives_way)
{
    const size_t before = sync_membarrier_count();

    make_biased(&mutex);
    CHECK(another_thread_takes(&mutex) && another_thread_takes(&mutex) && !is_biased(&mutex));
    CHECK(sync_membarrier_count() - before == 1);

    make_biased(&mutex);
    sync_mutex_lock(&mutex);
    CHECK(!another_thread_takes(&mutex));
    sync_mutex_unlock(&mutex);
    CHECK(!is_biased(&mutex) && another_thread_takes(&mutex));
    CHECK(sync_membarrier_count() - before == 1);
}

static void revoke_after(int64_t duration)
{
    advance_clock(duration);
    CHECK(another_thread_takes(&mutex));
}

CHILD_TEST(a_short_bias_quadruples_the_next_streak_and_a_lasting_one_halves_it)
{
    const uint64_t least = sync_membarrier_break_even();
    static const uint64_t after_lasting[] = {8, 4, 2, 1, 1};

    CHECK(is_biased_after(&mutex, least));
    revoke_after(0);
    CHECK(is_biased_after(&mutex, 4 * least));
    revoke_after(40 * sync_membarrier_cost());
    CHECK(is_biased_after(&mutex, 16 * least));
    for (size_t i = 0; i < COUNT_OF(after_lasting); i++) {
        revoke_after(50 * sync_membarrier_cost());
        CHECK(is_biased_after(&mutex, after_lasting[i] * least));
    }
}

/* Lasting biases undo the back-off, since the longest streak itself is ten million. */
CHILD_TEST(the_streak_stops_growing_after_twelve_doublings)
{
    for (int i = 0; i < 20; i++) {
        make_biased(&mutex);
        revoke_after(0);
    }
    for (int i = 0; i < 11; i++) {
        make_biased(&mutex);
        revoke_after(SECOND);
    }
    CHECK(is_biased_after(&mutex, 2 * (uint64_t)sync_membarrier_break_even()));
}

static size_t bias_until_refused(sync_mutex_t *mutexes)
{
    size_t count = 0;

    while (!gets_no_bias(&mutexes[count]))
        CHECK(++count < COUNT_OF(many) / 2);
    return count;
}

CHILD_TEST(the_process_grants_a_burst_of_biases_and_then_two_a_millisecond)
{
    CHECK(bias_until_refused(many) == SYNC_MEMBARRIER_BURST);
    advance_clock(5 * MILLISECOND);
    CHECK(bias_until_refused(many + COUNT_OF(many) / 2) == 10);
}

static unsigned admissions_in_a_second(bool (*admit)(void))
{
    unsigned count = 0;

    while (admit()) {
    }
    for (const int64_t end = sync_deadline_after(SECOND).nanoseconds;
         sync_deadline_after(0).nanoseconds < end; advance_clock(100 * MICROSECOND))
        count += admit();
    return count;
}

static bool admit_sleeper(void)
{
    return sync_membarrier_rate_admit(sync_impl_hash(&mutex, SYNC_IMPL_SLOT_BITS));
}

/* These are the figures in docs/design.md. */
CHILD_TEST(streaks_debts_and_rates_follow_the_number_of_cpus)
{
    static const struct {
        unsigned cpus, streak, calls_a_second;
    } machines[] = {{1, 2500, 2000}, {2, 2500, 2000}, {64, 80000, 625}, {256, 320000, 156}};

    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        use_cpu_count(machines[i].cpus);
        advance_clock(SECOND);
        CHECK(is_biased_after(&many[i], machines[i].streak));

        const unsigned biases = admissions_in_a_second(sync_membarrier_rate_admit_bias);
        const unsigned calls = admissions_in_a_second(admit_sleeper);
        CHECK(biases + 1 >= machines[i].calls_a_second && biases <= machines[i].calls_a_second + 1);
        CHECK(calls + 1 >= machines[i].calls_a_second && calls <= machines[i].calls_a_second + 1);

        unsigned debt = 0;
        while (!sync_membarrier_rate_repay(sync_impl_hash(&mutex, SYNC_IMPL_SLOT_BITS)))
            debt++;
        CHECK(debt == machines[i].streak);
    }
}

static void give_every_record_to(uintptr_t thread)
{
    for (size_t word = 0; word < SYNC_IMPL_BIAS_WORDS; word += SYNC_IMPL_BIAS_RECORD_SIZE)
        sync_impl_biases[word] = thread;
}

CHILD_TEST(a_thread_with_no_record_goes_without_and_leaves_the_allowance_to_others)
{
    give_every_record_to(UINTPTR_MAX);
    for (size_t i = 0; i < SYNC_MEMBARRIER_BURST; i++)
        CHECK(gets_no_bias(&mutex));
    CHECK(another_thread_takes(&mutex));
    give_every_record_to(0);
    CHECK(bias_until_refused(many) == SYNC_MEMBARRIER_BURST);
}

CHILD_TEST(a_thread_has_fourteen_biased_holds_at_once)
{
    for (size_t i = 0; i <= ENTRIES; i++) {
        sync_mutex_lock(&many[i]);
        CHECK(bias_hold(&many[i]) == (i < ENTRIES));
    }
    for (size_t i = 0; i <= ENTRIES; i++) {
        CHECK(!another_thread_takes(&many[i]));
        sync_mutex_unlock(&many[i]);
        CHECK(another_thread_takes(&many[i]));
    }
}

CHILD_TEST(of_two_held_mutexes_with_one_entry_the_inner_moves_to_another)
{
    sync_mutex_t *outer = &many[0], *inner = &many[1];

    make_biased(outer);
    *inner = *outer;
    const size_t before = sync_membarrier_count();
    SYNC_MUTEX_GUARD(outer);
    SYNC_MUTEX_GUARD(inner);
    CHECK(is_biased(outer) && !is_biased(inner) && sync_membarrier_count() == before);
    CHECK(bias_hold(inner) && inner->impl_state != outer->impl_state);
    CHECK(!another_thread_takes(outer) && !another_thread_takes(inner));
}

/* Each way to end a bias must clear its entry, or the thread would run out of them. */
CHILD_TEST(a_bias_that_ends_leaves_its_entry_free)
{
    static sync_condvar_t condvar;

    for (int i = 0; i < 3 * (ENTRIES + 1); i++) {
        make_biased(&mutex);
        sync_mutex_lock(&mutex);
        if (i % 3 == 0)
            CHECK(!another_thread_takes(&mutex));
        if (i % 3 == 1)
            CHECK(!sync_condvar_wait_mutex_until(&condvar, &mutex, sync_deadline_at(0)));
        (i % 3 == 2 ? sync_mutex_unlock_fair : sync_mutex_unlock)(&mutex);
        CHECK(!is_biased(&mutex));
    }
}

CHILD_TEST(a_stopped_revoker_holds_up_nobody_and_prevents_only_a_new_bias)
{
    struct task revoker = {pass_mutex, &mutex, .stop_at = BEFORE_MEMBARRIER};

    make_biased(&mutex);
    start(&revoker);
    await_stopped(&revoker);
    CHECK(another_thread_takes(&mutex));
    sync_mutex_lock(&mutex);
    CHECK(!bias_hold(&mutex));
    resume(&revoker);
    await_asleep(&revoker);
    CHECK(bias_hold(&mutex));
    sync_mutex_unlock(&mutex);
    CHECK(finish(&revoker));
}

static void bias_to_self(struct task *task)
{
    make_biased(task->object);
}

CHILD_TEST(a_bias_outlives_its_thread_and_can_still_be_revoked)
{
    for (size_t i = 0; i < 2; i++) {
        struct task owner = {bias_to_self, &many[i]};

        start(&owner);
        finish(&owner);
    }
    /* This thread gets the same stack, and so the same record. */
    CHECK(another_thread_takes(&many[0]));
    CHECK(sync_mutex_trylock(&many[1]) && !another_thread_takes(&many[1]));
}

CHILD_TEST(turning_membarrier_off_ends_biases_for_good_with_one_call)
{
    sync_mutex_t *held = &many[0], *idle = &many[1], *retaken = &many[2];
    struct task revoker = {try_mutex, idle};
    const size_t before = sync_membarrier_count();

    make_biased(idle);
    make_biased(retaken);
    make_biased(held);
    sync_mutex_lock(held);
    sync_membarrier_disable();
    start(&revoker);
    CHECK(finish(&revoker) && revoker.naps == 0);
    CHECK(!another_thread_takes(held));
    sync_mutex_unlock(held);
    pass(retaken);
    CHECK(!is_biased(retaken) && sync_membarrier_count() - before == 1);
    CHECK(sync_membarrier_enable() && gets_no_bias(&mutex));
}

static void bias_and_hold(struct task *task)
{
    make_biased(&many[0]);
    make_biased(&many[1]);
    task->object = &many[1];
    hold_mutex(task);
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void check_inherited_biases(void)
{
    CHECK(sync_mutex_trylock(&many[0]));
    CHECK(!sync_mutex_trylock_recursive(&many[1]));
    CHECK(sync_mutex_is_held_by_caller(&mutex));
    sync_mutex_unlock_fair(&mutex);
    CHECK(sync_mutex_trylock(&mutex));
}

/* As a fork handler may do to a mutex that its prepare handler took. */
static SYNC_NO_THREAD_SAFETY_ANALYSIS void start_afresh(void)
{
    mutex = (sync_mutex_t)SYNC_MUTEX_INIT;
    CHECK(!sync_mutex_is_locked(&mutex));
#ifndef SYNC_IMPL_TSAN /* which would report a second lock */
    make_biased(&mutex);
    CHECK(!sync_mutex_is_locked(&mutex) && sync_mutex_trylock(&mutex));
#endif
}

TEST(a_child_of_fork_keeps_biased_holds_and_can_revoke_the_rest)
{
    struct task owner = {.body = bias_and_hold}, waiter = {pass_mutex, &mutex};

    start(&owner);
    await_stopped(&owner);
    make_biased(&mutex);
    sync_mutex_lock(&mutex);
    start_asleep(&waiter);
    assert_passes_in_child(check_inherited_biases);
    assert_passes_in_child(start_afresh);
    sync_mutex_unlock(&mutex);
    resume(&owner);
    assert_true(finish(&owner) && finish(&waiter));
}

static SYNC_NO_THREAD_SAFETY_ANALYSIS void take_at_once(void)
{
    CHECK(sync_mutex_trylock(&mutex));
}

TEST(a_child_can_take_a_mutex_that_was_being_revoked)
{
    struct task revoker = {pass_mutex, &mutex, .stop_at = BEFORE_MEMBARRIER};

    make_biased(&mutex);
    start(&revoker);
    await_stopped(&revoker);
    assert_passes_in_child(take_at_once);
    resume(&revoker);
    assert_true(finish(&revoker));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_bias_comes_only_after_a_streak_that_pays_for_its_revocation),
        CASE(recursive_holds_do_not_break_a_streak),
        CASE(the_bias_owner_does_not_write_to_the_mutex),
        CASE(a_revocation_takes_one_membarrier_or_none_if_the_owner_gives_way),
        CASE(a_short_bias_quadruples_the_next_streak_and_a_lasting_one_halves_it),
        CASE(the_streak_stops_growing_after_twelve_doublings),
        CASE(the_process_grants_a_burst_of_biases_and_then_two_a_millisecond),
        CASE(streaks_debts_and_rates_follow_the_number_of_cpus),
        CASE(a_thread_with_no_record_goes_without_and_leaves_the_allowance_to_others),
        CASE(a_thread_has_fourteen_biased_holds_at_once),
        CASE(of_two_held_mutexes_with_one_entry_the_inner_moves_to_another),
        CASE(a_bias_that_ends_leaves_its_entry_free),
        CASE(a_stopped_revoker_holds_up_nobody_and_prevents_only_a_new_bias),
        CASE(a_bias_outlives_its_thread_and_can_still_be_revoked),
        CASE(turning_membarrier_off_ends_biases_for_good_with_one_call),
        /* These leave their biases in this process, and so come last. */
        CASE(a_child_of_fork_keeps_biased_holds_and_can_revoke_the_rest),
        CASE(a_child_can_take_a_mutex_that_was_being_revoked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
