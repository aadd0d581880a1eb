/* The analyses of a trace, on histories whose answers are known. Times here are in milliseconds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/trace/causes.h"
#include "analysis/trace/gains.h"
#include "analysis/trace/simulation.h"
#include "model/alloc.h"
#include "support/system.h"

enum {
    MAIN = 1,
    STUDIED = ROOT_COUNT, /* nodes */
    OTHER,
    WAITER,
    NODES,
    LOCK = 0x100,
    SECOND_LOCK = 0x200,
    BARRIER = 0x300,
    MAX_EVENTS = 4096,
};

#define EPOCH (1000 * MILLISECOND)

static struct trace_event events[MAX_EVENTS];
static struct thread_sample samples[MAX_EVENTS];
static struct tick ticks[MAX_EVENTS];
static struct history history;
static struct thread_time clocks[16];

static int reset(void **state)
{
    (void)state;
    history = (struct history){events, samples, ticks, .processors = 8};
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        clocks[i] = (struct thread_time){.now = EPOCH};
    return 0;
}

static void compute(int thread, int64_t time)
{
    clocks[thread].now += time * MILLISECOND;
}

static void sample(int thread, int64_t time, enum activity activity, uint32_t node, bool sleeps)
{
    samples[history.sample_count++] = (struct thread_sample){
        time, MILLISECOND, thread, node, (uint8_t)activity, .sleeps = sleeps};
}

static void block(int thread, int64_t time, bool sleeps)
{
    sample(thread, clocks[thread].now + 1, ACTIVITY_BLOCKED, 0, sleeps);
    clocks[thread].now += time * MILLISECOND;
    clocks[thread].blocked += time * MILLISECOND;
}

/* The event lasts from `begin` until the thread's present time. */
static struct trace_event *add(int thread, struct thread_time begin, enum trace_type type,
                               enum kind kind, uint64_t object)
{
    struct trace_event *event = &events[history.event_count++];

    assert_true(history.event_count < MAX_EVENTS);
    *event = (struct trace_event){
        begin,  clocks[thread], object,        0, clocks[thread].now, WAITER, NO_ROW,
        thread, (uint8_t)type,  (uint8_t)kind, 0};
    if (kind == KIND_MUTEX) {
        event->lock = object == SECOND_LOCK;
        event->flags = TRACE_IS_LOCK | TRACE_TIMED | TRACE_ALL_TIMED;
    }
    return event;
}

static void wait_until(int thread, int64_t time, enum kind kind, uint64_t object)
{
    const struct thread_time begin = clocks[thread];

    if (time > begin.now) {
        clocks[thread].now = time;
        clocks[thread].blocked += time - begin.now;
    }
    if (time > begin.now || kind != KIND_MUTEX)
        add(thread, begin, TRACE_WAIT, kind, object);
}

/* A hold of 10 ms, which begins once the lock is free. *free_at is when that is. */
static struct trace_event *hold(int thread, uint64_t lock, uint32_t node, int64_t *free_at)
{
    wait_until(thread, *free_at, KIND_MUTEX, lock);

    const struct thread_time begin = clocks[thread];
    compute(thread, 10);
    *free_at = clocks[thread].now;

    struct trace_event *event = add(thread, begin, TRACE_RELEASE, KIND_MUTEX, lock);
    event->node = node;
    return event;
}

static void start(int thread)
{
    add(MAIN, clocks[MAIN], TRACE_RELEASE, KIND_JOIN, (uint64_t)thread);
    clocks[thread].now = clocks[MAIN].now;
    add(thread, clocks[thread], TRACE_THREAD_STARTS, KIND_JOIN, (uint64_t)thread);
}

static void join(int thread)
{
    add(thread, clocks[thread], TRACE_THREAD_ENDS, KIND_JOIN, (uint64_t)thread);
    wait_until(MAIN, clocks[thread].now, KIND_JOIN, (uint64_t)thread);
}

static void end_process(void)
{
    add(MAIN, clocks[MAIN], TRACE_PROCESS_ENDS, KIND_JOIN, 0);
}

/* Threads 2 and up take turns at the lock, and compute for `outside` after each hold. */
static void run_workers(int count, int rounds, int64_t outside)
{
    int64_t free_at = 0;

    for (int thread = 2; thread < 2 + count; thread++)
        start(thread);
    for (int round = 0; round < rounds; round++) {
        for (int thread = 2; thread < 2 + count; thread++) {
            hold(thread, LOCK, STUDIED, &free_at);
            compute(thread, outside);
        }
    }
}

static void join_workers(int count)
{
    for (int thread = 2; thread < 2 + count; thread++)
        join(thread);
    end_process();
}

/* The gain for STUDIED, in percent of the run, with the profile that an agent would have sent. */
static struct gain gain_in_percent(enum kind kind, bool has_history)
{
    const int64_t span = clocks[MAIN].now - EPOCH;
    struct profile profile;

    assert_true(profile_init(&profile));
    for (uint32_t node = ROOT_COUNT; node < NODES; node++)
        (void)row_of(&profile.nodes, &(struct node_key){COMPLETE_ROOT, node});
    (void)row_of(&profile.locks, &(struct lock_key){LOCK, .kind = kind});
    (void)row_of(&profile.locks, &(struct lock_key){SECOND_LOCK, .kind = kind});
    (void)row_of(&profile.samples, &(struct sample_key){STUDIED, 0, ROLE_HOLDER});
    profile_sample(&profile, 0)->metrics = (struct metrics){1, MILLISECOND};

    struct hold_site *site = profile_add_hold_site(&profile, (struct hold_site_key){STUDIED, 0});
    for (size_t i = 0; i < history.event_count; i++) {
        if (events[i].node == STUDIED)
            metrics_add(&site->holds,
                        (struct metrics){1, (uint64_t)(events[i].end.now - events[i].begin.now)});
    }
    estimate_gains(&profile, (uint32_t[]){0, 1, STUDIED, OTHER, WAITER},
                   has_history ? &history : NULL, span);

    const struct gain gain = profile_hold_site(&profile, 0)->gain;
    profile_free(&profile);
    return (struct gain){(100 * gain.least + (uint64_t)span / 2) / (uint64_t)span,
                         (100 * gain.most + (uint64_t)span / 2) / (uint64_t)span, gain.doubt};
}

#define CHECK_GAIN(least_percent, most_percent, why)                                   \
    do {                                                                               \
        const struct gain gain = gain_in_percent(KIND_MUTEX, true);                    \
                                                                                       \
        assert_in_range(gain.least, later((least_percent)-1, 0), (least_percent) + 1); \
        assert_in_range(gain.most, later((most_percent)-1, 0), (most_percent) + 1);    \
        assert_true((why) == DOUBT_NONE || gain.doubt == (why));                       \
    } while (0)

#define TEST(name) static void name(__attribute__((unused)) void **state)

TEST(a_saturated_lock_gains_half)
{
    run_workers(4, 50, 1);
    join_workers(4);
    CHECK_GAIN(50, 50, DOUBT_NONE);
}

/* A round takes 4 x 10 ms before, and 5 + 25 ms after. */
TEST(the_gain_ends_where_the_lock_is_no_longer_saturated)
{
    run_workers(4, 100, 25);
    join_workers(4);
    CHECK_GAIN(25, 25, DOUBT_NONE);
}

/* A round takes 4 x 10 ms before, and after that the two processors need 4 x (5 + 8) / 2 ms. */
TEST(the_gain_ends_where_the_processors_are_saturated)
{
    history.processors = 2;
    run_workers(4, 100, 8);
    join_workers(4);
    CHECK_GAIN(35, 35, DOUBT_NONE);
}

TEST(contention_off_the_critical_path_gains_nothing)
{
    run_workers(4, 20, 1);
    compute(MAIN, 1000);
    join_workers(4);
    CHECK_GAIN(0, 0, DOUBT_NONE);
}

TEST(a_serial_phase_dilutes_the_gain)
{
    run_workers(4, 25, 0);
    for (int thread = 2; thread < 6; thread++)
        join(thread);
    compute(MAIN, 1000);
    end_process();
    CHECK_GAIN(25, 25, DOUBT_NONE);
}

/* A round takes 20 + 2 x 10 ms before, and 20 + 2 x 5 ms after. */
TEST(barriers_keep_threads_in_step)
{
    int64_t free_at = 0;

    start(2);
    for (int round = 0; round < 50; round++) {
        for (int thread = MAIN; thread <= 2; thread++) {
            compute(thread, 20);
            hold(thread, LOCK, STUDIED, &free_at);
        }
        wait_until(MAIN, free_at, KIND_BARRIER, BARRIER);
        wait_until(2, free_at, KIND_BARRIER, BARRIER);
    }
    join_workers(1);
    CHECK_GAIN(25, 25, DOUBT_NONE);
}

TEST(a_wait_for_input_may_hide_a_dependency)
{
    run_workers(4, 25, 0);
    block(MAIN, 1200, false);
    join_workers(4);
    CHECK_GAIN(0, 42, DOUBT_UNSEEN_WAKES);
}

TEST(a_sleep_that_ends_just_after_the_holds_may_be_polling)
{
    run_workers(4, 25, 0);
    block(MAIN, 1001, true);
    join_workers(4);
    CHECK_GAIN(0, 50, DOUBT_UNSEEN_WAKES);
}

TEST(a_sleep_that_ends_long_after_them_is_not)
{
    run_workers(4, 25, 0);
    block(MAIN, 1200, true);
    join_workers(4);
    CHECK_GAIN(0, 0, DOUBT_NONE);
}

/* Each round takes 10 + 10 ms, and would take as long if its sleep were until a deadline. */
TEST(a_thread_may_keep_to_a_schedule)
{
    int64_t free_at = 0;

    for (int round = 0; round < 50; round++) {
        hold(MAIN, LOCK, STUDIED, &free_at);
        block(MAIN, 10, false);
    }
    end_process();
    CHECK_GAIN(0, 25, DOUBT_UNSEEN_WAKES);
}

TEST(spinning_at_a_barrier_is_not_work)
{
    run_workers(4, 25, 0);
    for (int i = 0; i < 1000; i++) {
        sample(MAIN, clocks[MAIN].now, ACTIVITY_RUNNING, 0, false);
        samples[i].spins = true;
        compute(MAIN, 1);
    }
    join_workers(4);
    CHECK_GAIN(0, 50, DOUBT_UNSEEN_WAKES);
}

TEST(a_run_that_the_simulation_cannot_repeat_has_no_estimate)
{
    history.processors = 1;
    run_workers(4, 50, 25);
    join_workers(4);
    CHECK_GAIN(0, 49, DOUBT_REPLAY_DIFFERS);
}

TEST(nor_has_one_with_no_exit_or_no_whole_trace_or_untimed_holds)
{
    run_workers(4, 25, 0);
    compute(MAIN, 2000);
    CHECK_GAIN(0, 25, DOUBT_NO_EXIT);
    join_workers(4);
    assert_int_equal(gain_in_percent(KIND_MUTEX, false).doubt, DOUBT_TOO_MANY_EVENTS);
    assert_int_equal(gain_in_percent(KIND_SYNC_MUTEX, true).doubt, DOUBT_UNSEEN_HOLDS);
    assert_true(gain_in_percent(KIND_SYNC_MUTEX, true).most >= 25);
}

/* Whatever the threads did, the simulation of a run with a free processor for each must end. */
TEST(random_runs_are_simulated_to_their_end)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed;
        int64_t free_at[2] = {0};

        reset(NULL);
        for (int thread = 2; thread < 6; thread++)
            start(thread);
        for (int step = 0; step < 200; step++) {
            const int thread = 1 + (int)(next_random(&random) % 5);
            const uint64_t lock = next_random(&random) % 2;

            compute(thread, (int64_t)(next_random(&random) % 20));
            hold(thread, lock ? SECOND_LOCK : LOCK, lock ? OTHER : STUDIED, &free_at[lock]);
        }
        join_workers(4);

        struct workload workload = workload_of(&history);
        for (int policy = 0; policy < 2; policy++) {
            /* The real run took the locks in one order, and that was no better than first come. */
            assert_in_range(simulate(&workload, (struct scenario){8, NO_ROW, .hands_over = policy}),
                            EPOCH + 200 * 10 * MILLISECOND / 2, workload.end);
            assert_in_range(
                simulate(&workload, (struct scenario){8, STUDIED, .hands_over = policy}),
                EPOCH + 200 * 5 * MILLISECOND / 2, workload.end);
        }
        workload_free(&workload);
    }
}

static uint64_t cause_time(const struct hold_analysis *analysis, uint32_t via,
                           enum activity activity, uint64_t node)
{
    const uint32_t row =
        table_find(&analysis->causes, &(struct hold_cause_key){{STUDIED, 0}, via, activity, node});

    return row == NO_ROW
               ? 0
               : ((struct hold_cause *)table_row(&analysis->causes, row))->time / MILLISECOND;
}

/* Two threads wait through a hold of 40 ms, of which its holder waits for 10 for a second lock. */
TEST(blame_passes_along_a_chain_and_is_divided_by_the_samples)
{
    struct hold_analysis analysis = hold_analysis_empty();
    const struct thread_time begin = clocks[2];
    int64_t free_at = 0;

    compute(3, 30);
    hold(3, SECOND_LOCK, OTHER, &free_at);
    compute(2, 30);
    wait_until(2, free_at, KIND_MUTEX, SECOND_LOCK);

    struct trace_event *event = add(2, begin, TRACE_RELEASE, KIND_MUTEX, LOCK);
    event->node = STUDIED;
    event->contended_since = EPOCH;
    event->blame = 80 * MILLISECOND;
    sample(2, EPOCH + 5 * MILLISECOND, ACTIVITY_RUNNING, 7, false);
    sample(2, EPOCH + 15 * MILLISECOND, ACTIVITY_RUNNING, 7, false);
    sample(2, EPOCH + 25 * MILLISECOND, ACTIVITY_BLOCKED, 8, false);
    sample(2, EPOCH + 45 * MILLISECOND, ACTIVITY_BLOCKED, 8, false);
    sample(3, EPOCH + 25 * MILLISECOND, ACTIVITY_BLOCKED, 10, false);
    sample(3, EPOCH + 35 * MILLISECOND, ACTIVITY_RUNNING, 9, false);
    /* One processor is idle at the first tick, none at the second, and many at the third. */
    for (uint32_t i = 0; i < 3; i++)
        ticks[history.tick_count++] = (struct tick){EPOCH + i * 10 * MILLISECOND, MILLISECOND,
                                                    (uint32_t[]){7, 9, 1}[i], true};

    analyze_holds(&analysis, &history);
    assert_int_equal(analysis.causes.count, 3);
    assert_int_equal(cause_time(&analysis, NO_ROW, ACTIVITY_RUNNING, 7 | SAMPLED_NODE), 40);
    assert_int_equal(cause_time(&analysis, NO_ROW, ACTIVITY_BLOCKED, 8 | SAMPLED_NODE), 20);
    assert_int_equal(cause_time(&analysis, 1, ACTIVITY_RUNNING, 9 | SAMPLED_NODE), 20);

    const struct hold_site *site = table_row(&analysis.sites, 0);
    assert_int_equal(site->samples, 4);
    assert_int_equal(site->sampled_waiting, 6 * MILLISECOND);
    assert_int_equal(site->idle_waiting, 3 * MILLISECOND);
    hold_analysis_free(&analysis);
}

TEST(holds_between_ticks_go_by_the_ticks_with_a_waiter)
{
    struct hold_analysis analysis = hold_analysis_empty();
    const struct thread_time begin = clocks[2];

    compute(2, 10);

    struct trace_event *event = add(2, begin, TRACE_RELEASE, KIND_MUTEX, LOCK);
    event->node = STUDIED;
    event->contended_since = EPOCH;
    event->blame = 40 * MILLISECOND;
    /* While a thread waited, two processors were idle for half of the time, and else none. */
    ticks[history.tick_count++] = (struct tick){EPOCH + 20 * MILLISECOND, MILLISECOND, 6, true};
    ticks[history.tick_count++] = (struct tick){EPOCH + 30 * MILLISECOND, MILLISECOND, 20, true};
    ticks[history.tick_count++] = (struct tick){EPOCH + 40 * MILLISECOND, MILLISECOND, 0, false};

    analyze_holds(&analysis, &history);

    const struct hold_site *site = table_row(&analysis.sites, 0);
    assert_int_equal(site->sampled_waiting, 40 * MILLISECOND);
    assert_int_equal(site->idle_waiting, 10 * MILLISECOND);
    hold_analysis_free(&analysis);
}

#define CASE(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_saturated_lock_gains_half),
        CASE(the_gain_ends_where_the_lock_is_no_longer_saturated),
        CASE(the_gain_ends_where_the_processors_are_saturated),
        CASE(contention_off_the_critical_path_gains_nothing),
        CASE(a_serial_phase_dilutes_the_gain),
        CASE(barriers_keep_threads_in_step),
        CASE(a_wait_for_input_may_hide_a_dependency),
        CASE(a_sleep_that_ends_just_after_the_holds_may_be_polling),
        CASE(a_sleep_that_ends_long_after_them_is_not),
        CASE(a_thread_may_keep_to_a_schedule),
        CASE(spinning_at_a_barrier_is_not_work),
        CASE(a_run_that_the_simulation_cannot_repeat_has_no_estimate),
        CASE(nor_has_one_with_no_exit_or_no_whole_trace_or_untimed_holds),
        CASE(random_runs_are_simulated_to_their_end),
        CASE(blame_passes_along_a_chain_and_is_divided_by_the_samples),
        CASE(holds_between_ticks_go_by_the_ticks_with_a_waiter),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
