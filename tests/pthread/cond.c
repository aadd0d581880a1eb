/* Condition variables, private and process-shared, each with every kind of mutex. */
#include "tests/pthread/harness/objects.h"

static int woken;

static int pass_and_count(void)
{
    OK(pass());
    count_up(&woken);
    return 0;
}

static void a_signal_wakes_a_waiter(void)
{
    check_blocks_until_released();
    OK(pthread_cond_destroy(cond));
    OK(pthread_mutex_destroy(mutex));
}

static void the_static_initializer_gives_the_wall_clock(void)
{
    static pthread_cond_t initialized = PTHREAD_COND_INITIALIZER;
    const struct timespec time = time_after(CLOCK_REALTIME, MILLISECOND);

    cond = &initialized;
    EXPECT(ETIMEDOUT, pass_until(CLOCK_REALTIME, &time));
    CHECK(has_passed(CLOCK_REALTIME, time));
    check_blocks_until_released();
}

static void no_attributes_give_the_wall_clock(void)
{
    const struct timespec time = time_after(CLOCK_REALTIME, MILLISECOND);

    OK(pthread_cond_destroy(cond));
    OK(pthread_cond_init(cond, NULL));
    EXPECT(ETIMEDOUT, pass_until(CLOCK_REALTIME, &time));
}

static void a_signal_with_no_waiter_is_forgotten(void)
{
    OK(pthread_cond_signal(cond));
    OK(pthread_cond_broadcast(cond));
    check_blocks_until_released();
}

/* POSIX allows spurious wakes, but glibc gives none to a thread that is asleep. */
static void each_signal_wakes_one_sleeper(void)
{
    struct task *waiters[4];

    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = start_blocked(pass_and_count);
    for (int signals = 1; signals <= (int)COUNT_OF(waiters); signals++) {
        if (signals % 2)
            release();
        else
            OK(pthread_cond_signal(cond));
        await_count(&woken, signals);
        EXPECT(signals, count_of(&woken));
    }
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        OK(finish(waiters[i]));
}

/* More waiters than a byte can count. */
static void a_broadcast_wakes_a_crowd(void)
{
    struct task *waiters[300];

    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = start_blocked(pass);
    OK(lock());
    OK(pthread_cond_broadcast(cond));
    OK(unlock());
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        OK(finish(waiters[i]));
    check_blocks_until_released();
    OK(pthread_cond_destroy(cond));
}

static void a_woken_waiter_waits_for_the_mutex(void)
{
    struct task *waiter = start_blocked(pass);

    OK(lock());
    OK(pthread_cond_signal(cond));
    await_blocked(waiter);
    OK(unlock());
    OK(finish(waiter));
}

static int wait_and_signal_back(void)
{
    OK(lock());
    OK(block());
    count_up(&woken);
    OK(pthread_cond_signal(cond));
    return unlock();
}

static void a_later_waiter_does_not_take_the_signal(void)
{
    struct task *earlier = start_blocked(wait_and_signal_back);

    if (variant_is(STREAK))
        take_in_streak(mutex);
    OK(lock());
    OK(pthread_cond_signal(cond));
    OK(block());
    EXPECT(1, count_of(&woken));
    unlock_held();
    OK(finish(earlier));
}

static void a_streak_beside_a_waiter_still_wakes_it(void)
{
    struct task *waiter = start_blocked(pass);

    take_in_streak(mutex);
    release();
    OK(finish(waiter));
}

static void a_wait_needs_the_mutex(void)
{
    EXPECT(EPERM, block());
    OK(lock());
    EXPECT(EPERM, in_other_thread(block));
    OK(unlock());
    check_blocks_until_released();
    OK(pthread_cond_destroy(cond));
}

static void a_refused_wait_leaves_other_waiters_waiting(void)
{
    struct task *waiter = start_blocked(pass);

    EXPECT(EPERM, block());
    await_blocked(waiter);
    release();
    OK(finish(waiter));
}

static void a_wait_locks_a_default_mutex_that_was_free(void)
{
    EXPECT(ETIMEDOUT, block_until(variant_clock(), &(struct timespec){0, 0}));
    EXPECT(EBUSY, in_other_thread(try_mutex));
    OK(unlock());
    OK(in_other_thread(try_mutex));
}

static int wait_at_depth_three(void)
{
    for (int i = 0; i < 3; i++)
        OK(lock());
    OK(block());
    for (int i = 0; i < 3; i++)
        OK(unlock());
    return unlock();
}

static void a_wait_gives_up_only_one_recursive_hold(void)
{
    struct task *waiter = start_blocked(wait_at_depth_three);

    EXPECT(EBUSY, try_mutex());
    OK(pthread_cond_signal(cond));
    EXPECT(EPERM, finish(waiter));
    OK(try_mutex());
}

static void the_mutex_may_change_between_waits(void)
{
    static pthread_mutex_t other = PTHREAD_MUTEX_INITIALIZER;

    check_blocks_until_released();
    mutex = &other;
    check_blocks_until_released();
}

static pthread_mutex_t second_mutex = PTHREAD_MUTEX_INITIALIZER;

static int wait_with_second_mutex(void)
{
    OK(pthread_mutex_lock(&second_mutex));
    OK(pthread_cond_wait(cond, &second_mutex));
    return pthread_mutex_unlock(&second_mutex);
}

/* POSIX leaves this undefined, but glibc's condvar keeps no record of a mutex. */
static void waiters_may_use_different_mutexes(void)
{
    struct task *first = start_blocked(pass);
    struct task *second = start_blocked(wait_with_second_mutex);

    OK(lock());
    OK(pthread_cond_broadcast(cond));
    OK(finish(second));
    OK(unlock());
    OK(finish(first));
}

static struct timespec deadline;

static int pass_until_deadline(void)
{
    OK(lock());
    count_up(&woken);
    deadline = time_after(variant_clock(), 10 * MILLISECOND);

    const int error = block_until(variant_clock(), &deadline);
    unlock_held();
    return error;
}

/* Returns with the mutex held, while the task is in its wait. */
static struct task *start_timed_waiter(void)
{
    struct task *waiter = start(pass_until_deadline);

    await_count(&woken, 1);
    OK(lock());
    return waiter;
}

static void sleep_past_deadline(void)
{
    const struct timespec later = {deadline.tv_sec + (deadline.tv_nsec + MILLISECOND) / SECOND,
                                   (deadline.tv_nsec + MILLISECOND) % SECOND};

    OK(clock_nanosleep(variant_clock(), TIMER_ABSTIME, &later, NULL));
}

static void the_time_does_not_limit_the_wait_for_the_mutex(void)
{
    struct task *waiter = start_timed_waiter();

    sleep_past_deadline();
    OK(unlock());
    EXPECT(ETIMEDOUT, finish(waiter));
}

static void a_signal_in_time_counts_though_the_mutex_comes_late(void)
{
    struct task *waiter = start_timed_waiter();

    OK(pthread_cond_signal(cond));

    const bool was_in_time = !has_passed(variant_clock(), deadline);
    sleep_past_deadline();
    OK(unlock());

    const int error = finish(waiter);
    CHECK(error == 0 || (error == ETIMEDOUT && !was_in_time));
}

enum {
    THREADS = 3,
    TURNS = 500
};
static int turn;
static int players;

static int take_turns(void)
{
    const int self = count_up(&players) - 1;

    for (int i = 0; i < TURNS; i++) {
        OK(lock());
        while (turn % THREADS != self)
            OK(block());
        turn++;
        if (i % 2)
            OK(pthread_cond_broadcast(cond));
        OK(unlock());
        if (i % 2 == 0)
            OK(pthread_cond_broadcast(cond));
    }
    return 0;
}

static void no_wake_is_lost(void)
{
    in_threads(THREADS, take_turns);
    EXPECT(THREADS * TURNS, turn);
}

int main(int argc, char **argv)
{
    const unsigned pairs = ON_COND | ALL_MUTEXES | ALL_SHARING;
    const unsigned checked = RECURSIVE | ERRORCHECK;

    ADD(a_signal_wakes_a_waiter, pairs | ALL_TYPES);
    ADD(a_signal_wakes_a_waiter, pairs | TIMED_FORMS | C11_UNTIMED);
    ADD(the_static_initializer_gives_the_wall_clock, ON_COND | TIMED);
    ADD(no_attributes_give_the_wall_clock, ON_COND | TIMED | ALL_SHARING);
    ADD(a_signal_with_no_waiter_is_forgotten, ON_COND | ALL_SHARING);
    ADD(each_signal_wakes_one_sleeper, pairs);
    ADD(a_broadcast_wakes_a_crowd, ON_COND | ALL_SHARING);
    ADD(a_woken_waiter_waits_for_the_mutex, pairs | NORMAL | RECURSIVE);
    ADD(a_later_waiter_does_not_take_the_signal, pairs);
    ADD(a_streak_beside_a_waiter_still_wakes_it, ON_COND | ALL_TYPES | ALL_SHARING);
    ADD(a_wait_needs_the_mutex, pairs | checked | UNTIMED | TIMED);
    ADD(a_refused_wait_leaves_other_waiters_waiting, pairs | ERRORCHECK);
    ADD(a_wait_locks_a_default_mutex_that_was_free, ON_COND | TIMED | ORDINARY | ALL_SHARING);
    ADD(a_wait_gives_up_only_one_recursive_hold, pairs | RECURSIVE);
    ADD(the_mutex_may_change_between_waits, pairs);
    ADD(waiters_may_use_different_mutexes, pairs);
    ADD(the_time_does_not_limit_the_wait_for_the_mutex, pairs | TIMED);
    ADD(a_signal_in_time_counts_though_the_mutex_comes_late, pairs | TIMED);
    ADD(no_wake_is_lost, pairs);
    return run_cases(argc, argv);
}
