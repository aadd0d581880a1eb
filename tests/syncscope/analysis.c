/* The hang analysis, on snapshots that are built by hand or at random. No agent code is linked. */
#include "analysis/all_blocked.h"
#include "analysis/deadlock.h"
#include "analysis/knots.h"

#include "model/common.h"

/* Addresses, which are never dereferenced. */
enum {
    A = 0x1000,
    B = 0x2000,
    C = 0x3000,
    FIRST_HANDLE = 0x7000,
    FIRST_ID = 100,
};

enum {
    MAX_THREADS = 8
};

static struct thread_snapshot snapshot;
static struct wait_graph graph;

static int clear(__attribute__((unused)) void **state)
{
    wait_graph_free(&graph);
    thread_snapshot_free(&snapshot);
    snapshot = thread_snapshot_empty();
    return 0;
}

static struct resource resource(enum kind kind, uint64_t address)
{
    return (struct resource){address, .kind = (uint16_t)kind};
}

static struct resource mutex(uint64_t address)
{
    return resource(KIND_MUTEX, address);
}

static struct resource rwlock(uint64_t address)
{
    return resource(KIND_RWLOCK, address);
}

static struct resource exit_of(uint32_t thread)
{
    return resource(KIND_JOIN, FIRST_HANDLE + thread);
}

static uint32_t add_thread(enum liveness liveness, struct snapshot_wait wait)
{
    const uint32_t row = snapshot.threads.count;

    assert_true(thread_snapshot_add_thread(
        &snapshot,
        &(struct snapshot_thread){row, (int32_t)(FIRST_ID + row), liveness, exit_of(row), wait}));
    return row;
}

static uint32_t add_idle(enum liveness liveness)
{
    return add_thread(liveness, (struct snapshot_wait){0});
}

static uint32_t add_waiter(struct resource object)
{
    return add_thread(THREAD_IS_ALIVE, (struct snapshot_wait){1, object, .is_stable = true});
}

static uint32_t add_condvar_waiter(uint64_t condvar, uint64_t its_mutex)
{
    return add_thread(THREAD_IS_ALIVE, (struct snapshot_wait){1, resource(KIND_CONDVAR, condvar),
                                                              mutex(its_mutex), .is_stable = true});
}

static struct snapshot_wait *wait_of(uint32_t thread)
{
    return &snapshot_thread_at(&snapshot, thread)->wait;
}

static void holds(uint32_t thread, struct resource lock)
{
    assert_true(thread_snapshot_add_hold(&snapshot, thread, lock, false));
}

static void reads(uint32_t thread, struct resource lock)
{
    assert_true(thread_snapshot_add_hold(&snapshot, thread, lock, true));
}

static const struct wait_graph *build_graph(void)
{
    wait_graph_free(&graph);
    assert_true(wait_graph_build(&graph, &snapshot));
    return &graph;
}

/* The outcome of a search that accepts every candidate. The sets have a bit for each thread. */
struct outcome {
    unsigned count;
    enum finding_kind kind; /* this and the next two are of the last candidate */
    unsigned members;
    uint32_t gone_owner;
    unsigned deadlocked;
};

static struct outcome analyse(void)
{
    struct outcome outcome = {0};
    struct deadlock_search search;

    assert_true(deadlock_search_begin(&search, build_graph()));
    for (struct deadlock deadlock; deadlock_search_next(&search, &deadlock);) {
        outcome =
            (struct outcome){outcome.count + 1, deadlock.kind, .gone_owner = deadlock.gone_owner};
        for (uint32_t i = 0; i < deadlock.count; i++)
            outcome.members |= 1U << deadlock.threads[i];
        deadlock_search_mark(&search, deadlock.threads[0]);
    }
    for (uint32_t row = 0; row < snapshot.threads.count; row++)
        outcome.deadlocked |= (unsigned)deadlock_search_is_marked(&search, row) << row;
    deadlock_search_end(&search);
    return outcome;
}

#define assert_clean() assert_int_equal(analyse().count, 0)

#define assert_one_finding(expected_kind, expected_members) \
    do {                                                    \
        const struct outcome found = analyse();             \
        assert_int_equal(found.count, 1);                   \
        assert_int_equal(found.kind, expected_kind);        \
        assert_int_equal(found.members, expected_members);  \
    } while (0)

/* Threads 0 and 1 each hold the mutex that the other wants. */
static void add_deadlocked_pair(void)
{
    const uint32_t first = add_waiter(mutex(B));
    const uint32_t second = add_waiter(mutex(A));

    holds(first, mutex(A));
    holds(second, mutex(B));
}

TEST(two_threads_in_opposite_orders_deadlock)
{
    add_deadlocked_pair();
    assert_one_finding(FINDING_DEADLOCK, 0x3);
}

TEST(those_behind_a_cycle_are_deadlocked_but_not_in_it)
{
    add_deadlocked_pair();
    add_waiter(mutex(A));
    add_waiter(exit_of(2));
    add_idle(THREAD_IS_ALIVE);
    assert_one_finding(FINDING_DEADLOCK, 0x3);
    assert_int_equal(analyse().deadlocked, 0xf);
}

TEST(a_deadline_or_an_unstable_wait_breaks_a_cycle)
{
    add_deadlocked_pair();
    wait_of(1)->has_deadline = true;
    assert_clean();
    wait_of(1)->has_deadline = wait_of(1)->is_stable = false;
    assert_clean();
}

TEST(a_chain_that_ends_in_a_running_thread_is_clean)
{
    uint32_t chain[MAX_THREADS];

    add_waiter(mutex(A));
    holds(add_waiter(mutex(B)), mutex(A));
    holds(add_idle(THREAD_IS_ALIVE), mutex(B));
    assert_clean();
    assert_false(all_threads_are_blocked(&snapshot));
    assert_int_equal(wait_graph_chain(&graph, 0, chain, MAX_THREADS), 3);
    assert_memory_equal(chain, ((uint32_t[]){0, 1, 2}), 3 * sizeof *chain);
    assert_int_equal(wait_graph_chain(&graph, 0, chain, 2), 2);
}

TEST(a_relock_is_a_self_deadlock)
{
    uint32_t chain[MAX_THREADS];

    holds(add_waiter(mutex(A)), mutex(A));
    assert_one_finding(FINDING_SELF_DEADLOCK, 0x1);
    assert_int_equal(wait_graph_chain(&graph, 0, chain, MAX_THREADS), 1);
}

TEST(locks_differ_by_kind_bit_and_address_space)
{
    const struct resource others[] = {
        rwlock(A), {A, .kind = KIND_MUTEX, .bit = 1}, {A, .space = 1, .kind = KIND_MUTEX}};

    add_waiter(mutex(A));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        add_waiter(others[i]);
        holds(0, others[i]);
    }
    assert_clean();
}

TEST(joining_a_thread_that_needs_our_lock_deadlocks)
{
    add_waiter(exit_of(1));
    add_waiter(mutex(A));
    holds(0, mutex(A));
    assert_one_finding(FINDING_DEADLOCK, 0x3);
}

TEST(an_owner_that_is_gone_is_named)
{
    add_waiter(mutex(A));
    holds(add_idle(THREAD_HAS_EXITED), mutex(A));
    add_waiter(exit_of(1));
    assert_one_finding(FINDING_EXIT_HOLDING_LOCK, 0x1);
    assert_int_equal(analyse().gone_owner, 1);
    snapshot_thread_at(&snapshot, 1)->liveness = THREAD_LOST_IN_FORK;
    assert_one_finding(FINDING_FORK_HELD_LOCK, 0x1);
}

TEST(a_lock_with_no_known_owner_is_blamed_on_fork_only_in_a_survivor)
{
    const uint32_t thread = add_waiter(mutex(A));
    struct deadlock deadlock;

    assert_false(deadlock_on_unknown_lost_owner(build_graph(), &thread, &deadlock));
    snapshot.is_fork_survivor = true;
    assert_true(deadlock_on_unknown_lost_owner(build_graph(), &thread, &deadlock));
    assert_int_equal(deadlock.kind, FINDING_FORK_HELD_LOCK);
    assert_int_equal(deadlock.gone_owner, NO_ROW);
}

TEST(a_handler_that_interrupts_a_lock_call_waits_for_its_own_thread)
{
    struct snapshot_wait *wait = wait_of(add_waiter(mutex(A)));

    assert_clean();
    wait->interrupts_lock_call = true;
    assert_one_finding(FINDING_SELF_DEADLOCK, 0x1);
    wait->may_be_shared = true;
    assert_clean();
    wait->owner_id = FIRST_ID;
    assert_one_finding(FINDING_SELF_DEADLOCK, 0x1);
    wait->owner_id = FIRST_ID + 1;
    assert_clean();
}

TEST(a_writer_waits_for_every_reader)
{
    struct deadlock_search search;

    add_waiter(rwlock(A));
    reads(add_idle(THREAD_IS_ALIVE), rwlock(A));
    reads(add_waiter(mutex(B)), rwlock(A));
    holds(0, mutex(B));
    assert_one_finding(FINDING_DEADLOCK, 0x5);

    /* The cycle is not through the first reader. */
    assert_true(deadlock_search_begin(&search, &graph));
    assert_false(deadlock_search_has_simple_cycle(&search));
    deadlock_search_end(&search);

    wait_of(0)->has_unseen_writer = true;
    assert_clean();
}

TEST(a_second_read_deadlocks_only_behind_a_preferred_writer)
{
    reads(add_waiter(rwlock(A)), rwlock(A));
    wait_of(0)->reads = true;
    add_waiter(rwlock(A));
    assert_clean();
    wait_of(0)->yields_to_writer = true;
    assert_one_finding(FINDING_DEADLOCK, 0x3);
}

TEST(a_reader_that_wants_to_write_waits_for_itself)
{
    reads(add_waiter(rwlock(A)), rwlock(A));
    assert_one_finding(FINDING_SELF_DEADLOCK, 0x1);
}

TEST(an_upgrade_waits_only_for_the_readers)
{
    const struct resource lock = resource(KIND_SYNC_RWLOCK, A);

    holds(add_waiter(lock), lock);
    reads(add_waiter(mutex(B)), lock);
    assert_clean();
    holds(0, mutex(B));
    assert_one_finding(FINDING_DEADLOCK, 0x3);
}

TEST(a_condvar_waiter_needs_its_mutex_whatever_its_deadline)
{
    wait_of(add_condvar_waiter(C, A))->has_deadline = true;
    holds(add_waiter(mutex(B)), mutex(A));
    holds(0, mutex(B));
    assert_one_finding(FINDING_DEADLOCK, 0x3);
}

TEST(all_blocked_on_events_is_a_stuck_wait)
{
    holds(add_condvar_waiter(C, A), mutex(A)); /* a recursive mutex that it had locked twice */
    add_waiter(resource(KIND_SEMAPHORE, B));
    add_waiter(exit_of(0));
    add_idle(THREAD_HAS_EXITED);
    assert_clean();
    assert_true(all_threads_are_blocked(&snapshot));
    assert_int_equal(all_blocked_diagnose(&graph).kind, FINDING_STUCK_WAIT);
    wait_of(1)->has_deadline = true;
    assert_false(all_threads_are_blocked(&snapshot));
}

TEST(all_blocked_behind_a_condvar_waiter_is_a_deadlock)
{
    add_waiter(mutex(B));
    holds(add_condvar_waiter(C, A), mutex(B));
    assert_clean();

    const struct all_blocked verdict = all_blocked_diagnose(&graph);
    assert_int_equal(verdict.kind, FINDING_DEADLOCK);
    assert_int_equal(verdict.cause, CAUSE_CONDVAR);
    assert_int_equal(verdict.holder, 1);
    assert_int_equal(verdict.waiter, 0);
}

TEST(a_rejected_candidate_marks_nobody_and_hides_no_other)
{
    struct deadlock_search search;
    struct deadlock deadlock;

    reads(add_waiter(rwlock(A)), rwlock(A));
    reads(add_idle(THREAD_HAS_EXITED), rwlock(A));
    assert_true(deadlock_search_begin(&search, build_graph()));
    assert_true(deadlock_search_next(&search, &deadlock));
    assert_int_equal(deadlock.kind, FINDING_SELF_DEADLOCK);
    assert_true(deadlock_search_next(&search, &deadlock));
    assert_int_equal(deadlock.kind, FINDING_EXIT_HOLDING_LOCK);
    assert_false(deadlock_search_next(&search, &deadlock));
    assert_false(deadlock_search_is_marked(&search, 0));
    deadlock_search_end(&search);
}

TEST(a_known_deadlock_is_not_found_again)
{
    struct deadlock_search search;

    add_deadlocked_pair();
    assert_true(deadlock_search_begin(&search, build_graph()));
    assert_true(deadlock_search_has_simple_cycle(&search));
    deadlock_search_mark(&search, 1);
    assert_false(deadlock_search_has_simple_cycle(&search));
    assert_false(deadlock_search_next(&search, &(struct deadlock){0}));
    assert_true(deadlock_search_is_marked(&search, 0));
    deadlock_search_end(&search);
}

TEST(a_cycle_of_many_threads_is_found_whole)
{
    const uint32_t count = 100000;
    struct deadlock_search search;
    struct deadlock deadlock;

    for (uint32_t i = 0; i < count; i++)
        add_waiter(mutex(A + (i + 1) % count));
    for (uint32_t i = 0; i < count; i++)
        holds(i, mutex(A + i));
    assert_true(deadlock_search_begin(&search, build_graph()));
    assert_true(deadlock_search_next(&search, &deadlock));
    assert_int_equal(deadlock.count, count);
    deadlock_search_end(&search);
}

/*
 * A random state of a program, kept apart from the snapshot. The sets have a bit for each thread.
 */

enum {
    LOCKS = 5 /* the even ones are mutexes, lock 1 is an rwlock, and lock 3 prefers writers */
};

struct program {
    unsigned gone, stable, timed, reading;
    unsigned writers[LOCKS], readers[LOCKS];
    unsigned wants[MAX_THREADS]; /* a lock, or LOCKS plus the thread to join */
};

static unsigned below(uint64_t *random, unsigned bound)
{
    return (unsigned)(next_random(random) % bound);
}

static struct program random_program(uint64_t random)
{
    struct program program = {0};

    for (unsigned thread = 0; thread < MAX_THREADS; thread++) {
        const unsigned wants =
            below(&random, 6) ? below(&random, LOCKS) : LOCKS + below(&random, MAX_THREADS);
        const bool is_gone = below(&random, 16) == 0;

        program.wants[thread] = wants;
        program.gone |= (unsigned)is_gone << thread;
        program.stable |= (unsigned)(!is_gone && below(&random, 3)) << thread;
        program.timed |= (unsigned)(below(&random, 8) == 0) << thread;
        program.reading |= (unsigned)(wants < LOCKS && wants % 2 && below(&random, 2)) << thread;
    }
    for (unsigned lock = 0; lock < LOCKS; lock++) {
        const bool is_read = lock % 2 && below(&random, 4);

        for (unsigned count = is_read ? below(&random, 4) : below(&random, 4) > 0; count--;)
            (is_read ? program.readers : program.writers)[lock] |= 1U
                                                                   << below(&random, MAX_THREADS);
    }
    return program;
}

static struct resource resource_numbered(unsigned number)
{
    return number >= LOCKS ? exit_of(number - LOCKS)
                           : resource(number % 2 ? KIND_RWLOCK : KIND_MUTEX, A + number);
}

static void take_snapshot(const struct program *program)
{
    for (unsigned thread = 0; thread < MAX_THREADS; thread++) {
        add_thread(program->gone >> thread & 1 ? THREAD_HAS_EXITED : THREAD_IS_ALIVE,
                   (struct snapshot_wait){1, resource_numbered(program->wants[thread]),
                                          .is_stable = program->stable >> thread & 1,
                                          .has_deadline = program->timed >> thread & 1,
                                          .reads = program->reading >> thread & 1,
                                          .yields_to_writer = program->wants[thread] == 3});
    }
    for (unsigned lock = 0; lock < LOCKS; lock++) {
        for (unsigned thread = 0; thread < MAX_THREADS; thread++) {
            if (program->writers[lock] >> thread & 1)
                holds(thread, resource_numbered(lock));
            if (program->readers[lock] >> thread & 1)
                reads(thread, resource_numbered(lock));
        }
    }
}

/* Whether the thread can get what it wants, once the threads in `done` have run to their ends. */
static bool can_proceed(const struct program *program, unsigned thread, unsigned done)
{
    const unsigned wants = program->wants[thread];
    unsigned queued_writers = 0;

    if (!((program->stable & ~program->timed) >> thread & 1))
        return true;
    if (wants >= LOCKS)
        return (done | program->gone) >> (wants - LOCKS) & 1;
    if (program->writers[wants])
        return !(program->writers[wants] & ~done);
    if (!(program->reading >> thread & 1))
        return !(program->readers[wants] & ~done);
    for (unsigned other = 0; wants == 3 && other < MAX_THREADS; other++)
        queued_writers |= (unsigned)(program->wants[other] == wants) << other;
    return !(queued_writers & program->stable & ~program->reading & ~done);
}

/* Runs every thread that can run, with no graph, and returns those that are left. */
static unsigned never_finish(const struct program *program)
{
    unsigned done = 0;

    for (unsigned round = 0; round < MAX_THREADS; round++) {
        for (unsigned thread = 0; thread < MAX_THREADS; thread++) {
            if (!(program->gone >> thread & 1) && can_proceed(program, thread, done))
                done |= 1U << thread;
        }
    }
    return ((1U << MAX_THREADS) - 1) & ~done & ~program->gone;
}

TEST(the_search_marks_just_the_threads_that_a_simulation_cannot_finish)
{
    const unsigned seeds = 20000;
    unsigned by_kind[FINDING_KIND_COUNT] = {0};
    unsigned clean = 0;

    for (unsigned seed = 0; seed < seeds; seed++) {
        const struct program program = random_program(seed);
        const unsigned expected = never_finish(&program);

        take_snapshot(&program);

        const struct outcome outcome = analyse();
        if (outcome.deadlocked != expected || (outcome.members & ~expected) ||
            !outcome.count != !expected)
            fail_msg("seed %u: found %#x, expected %#x", seed, outcome.deadlocked, expected);
        ++*(outcome.count ? &by_kind[outcome.kind] : &clean);
        clear(NULL);
    }
    /* The programs must be a real mixture. */
    assert_in_range(clean, seeds / 20, seeds);
    assert_in_range(by_kind[FINDING_DEADLOCK], seeds / 20, seeds);
    assert_in_range(by_kind[FINDING_SELF_DEADLOCK], seeds / 20, seeds);
    assert_in_range(by_kind[FINDING_EXIT_HOLDING_LOCK], seeds / 20, seeds);
}

/* Each waiter has a set of blockers, and needs either all of them or any one. */
static void knots_are_just_the_threads_that_a_simulation_cannot_finish(void **state)
{
    uint64_t seed = 18;

    for (int round = 0; round < 20000; round++, clear(state)) {
        const uint32_t count = 1 + (uint32_t)(next_random(&seed) % MAX_THREADS);
        const unsigned needs_any = (unsigned)next_random(&seed);
        unsigned blockers[MAX_THREADS], finished = 0;
        bool is_stuck[MAX_THREADS];

        for (uint32_t row = 0; row < count; row++) {
            blockers[row] = (unsigned)(next_random(&seed) % (1U << count));
            blockers[row] &= (unsigned)next_random(&seed);
            wait_of(add_waiter(mutex(A + row)))->quorum =
                needs_any >> row & 1 ? QUORUM_ANY : QUORUM_ALL;
        }
        for (uint32_t edge = 0; edge < count * count; edge++) {
            if (blockers[edge / count] >> edge % count & 1)
                reads(edge % count, mutex(A + edge / count));
        }
        for (uint32_t step = 0; step < count * count; step++) {
            const uint32_t row = step % count;

            if (!(blockers[row] & ~finished) ||
                ((needs_any >> row & 1) && (blockers[row] & finished)))
                finished |= 1U << row;
        }
        assert_true(knots_find(build_graph(), is_stuck));
        for (uint32_t row = 0; row < count; row++)
            assert_int_equal(is_stuck[row], !(finished >> row & 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(two_threads_in_opposite_orders_deadlock, clear),
        cmocka_unit_test_setup(those_behind_a_cycle_are_deadlocked_but_not_in_it, clear),
        cmocka_unit_test_setup(a_deadline_or_an_unstable_wait_breaks_a_cycle, clear),
        cmocka_unit_test_setup(a_chain_that_ends_in_a_running_thread_is_clean, clear),
        cmocka_unit_test_setup(a_relock_is_a_self_deadlock, clear),
        cmocka_unit_test_setup(locks_differ_by_kind_bit_and_address_space, clear),
        cmocka_unit_test_setup(joining_a_thread_that_needs_our_lock_deadlocks, clear),
        cmocka_unit_test_setup(an_owner_that_is_gone_is_named, clear),
        cmocka_unit_test_setup(a_lock_with_no_known_owner_is_blamed_on_fork_only_in_a_survivor,
                               clear),
        cmocka_unit_test_setup(a_handler_that_interrupts_a_lock_call_waits_for_its_own_thread,
                               clear),
        cmocka_unit_test_setup(a_writer_waits_for_every_reader, clear),
        cmocka_unit_test_setup(a_second_read_deadlocks_only_behind_a_preferred_writer, clear),
        cmocka_unit_test_setup(a_reader_that_wants_to_write_waits_for_itself, clear),
        cmocka_unit_test_setup(an_upgrade_waits_only_for_the_readers, clear),
        cmocka_unit_test_setup(a_condvar_waiter_needs_its_mutex_whatever_its_deadline, clear),
        cmocka_unit_test_setup(all_blocked_on_events_is_a_stuck_wait, clear),
        cmocka_unit_test_setup(all_blocked_behind_a_condvar_waiter_is_a_deadlock, clear),
        cmocka_unit_test_setup(a_rejected_candidate_marks_nobody_and_hides_no_other, clear),
        cmocka_unit_test_setup(a_known_deadlock_is_not_found_again, clear),
        cmocka_unit_test_setup(a_cycle_of_many_threads_is_found_whole, clear),
        cmocka_unit_test_setup(the_search_marks_just_the_threads_that_a_simulation_cannot_finish,
                               clear),
        cmocka_unit_test_setup(knots_are_just_the_threads_that_a_simulation_cannot_finish, clear),
    };

    return cmocka_run_group_tests(tests, NULL, clear);
}
