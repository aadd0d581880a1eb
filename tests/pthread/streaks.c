/* Mutexes that one thread has had to itself. libsync biases them, which must not show. */
#include <sys/syscall.h>

#include "support/sandbox.h"
#include "tests/pthread/harness/objects.h"

/* More than libsync can hold biased in one thread at once. */
enum {
    MANY = 40
};
static pthread_mutex_t many[MANY];

static int count_held(void)
{
    int held = 0;

    for (int i = 0; i < MANY; i++) {
        const int error = pthread_mutex_trylock(&many[i]);

        if (error == EBUSY)
            held++;
        else
            OK(error ? error : pthread_mutex_unlock(&many[i]));
    }
    return held;
}

static void unlock_many_out_of_order(void)
{
    for (int i = 0; i < MANY; i++) {
        EXPECT(MANY - i, in_other_thread(count_held));
        OK(pthread_mutex_unlock(&many[i * 7 % MANY]));
    }
    EXPECT(0, in_other_thread(count_held));
}

static void many_are_held_after_their_streaks(void)
{
    for (int i = 0; i < MANY; i++) {
        init_mutex(&many[i]);
        take_in_streak(&many[i]);
    }
    for (int i = 0; i < MANY; i++)
        OK(pthread_mutex_lock(&many[i]));
    unlock_many_out_of_order();
}

static void each_has_its_streak_inside_the_others(void)
{
    for (int i = 0; i < MANY; i++) {
        init_mutex(&many[i]);
        take_in_streak(&many[i]);
        OK(pthread_mutex_lock(&many[i]));
    }
    unlock_many_out_of_order();
}

static int unlock_first_of_many(void)
{
    return pthread_mutex_unlock(&many[0]);
}

static void a_stray_unlock_frees_no_other_mutex(void)
{
    for (int i = 0; i < MANY; i++) {
        init_mutex(&many[i]);
        take_in_streak(&many[i]);
    }
    for (int i = 1; i < MANY; i++)
        OK(pthread_mutex_lock(&many[i]));
    OK(unlock_first_of_many());
    OK(in_other_thread(unlock_first_of_many));
    EXPECT(MANY - 1, in_other_thread(count_held));
}

static int lock_with_past_time(void)
{
    const int error = pthread_mutex_timedlock(mutex, &(struct timespec){0, 0});

    return error ? error : unlock();
}

static void check_others_can_take_it(void)
{
    OK(in_other_thread(variant_is(TIMED) ? lock_with_past_time : try_mutex));
    OK(try_mutex());
    check_blocks_until_released();
}

static void a_free_mutex_is_taken_at_the_first_try(void)
{
    check_others_can_take_it();
}

static void failed_tries_leave_it_held(void)
{
    OK(lock());
    EXPECT(EBUSY, in_other_thread(try_mutex));
    EXPECT(ETIMEDOUT, in_other_thread(lock_with_past_time));
    EXPECT(EBUSY, in_other_thread(try_mutex));
    OK(unlock());
    check_others_can_take_it();
}

static int triers;

static int try_together(void)
{
    count_up(&triers);
    while (count_of(&triers) % 2)
        sched_yield();
    return pthread_mutex_trylock(mutex);
}

static void one_of_two_tries_at_once_succeeds(void)
{
    for (int i = 0; i < 10; i++) {
        take_in_streak(mutex = &many[i]);

        struct task *first = start(try_together);
        struct task *second = start(try_together);
        EXPECT(EBUSY, finish(first) + finish(second));
    }
}

static int have_streak(void)
{
    take_in_streak(mutex);
    return 0;
}

static void outlives_the_thread_that_had_the_streak(void)
{
    OK(in_other_thread(have_streak));
    check_others_can_take_it();
}

static void a_free_mutex_is_taken_in_a_later_sandbox(void)
{
    sandbox_refuse(SYS_membarrier, EPERM);
    check_others_can_take_it();
}

static void a_held_mutex_is_passed_on_in_a_later_sandbox(void)
{
    OK(lock());
    sandbox_refuse(SYS_membarrier, EPERM);
    EXPECT(EBUSY, in_other_thread(try_mutex));

    struct task *waiter = start_blocked(pass);
    OK(unlock());
    OK(finish(waiter));
}

enum {
    VISITS = 20
};
static int visits;
static int rounds_of_owner;
static volatile long total;

static int increment_until_visited(void)
{
    long increments = 0;

    while (count_of(&visits) < VISITS) {
        for (int i = 0; i < 100000; i++, increments++) {
            OK(lock());
            total++;
            OK(unlock());
        }
        count_up(&rounds_of_owner);
    }
    OK(lock());
    total -= increments;
    return unlock();
}

static void visit_during_streaks(bool enters_sandbox)
{
    struct task *owner = start(increment_until_visited);

    for (int i = 0; i < VISITS; i++) {
        await_count(&rounds_of_owner, count_of(&rounds_of_owner) + 2);
        if (enters_sandbox && i == 0)
            sandbox_refuse(SYS_membarrier, EPERM);
        OK(block());

        const long before = total;
        sleep_ns(50 * MICROSECOND);
        EXPECT(before, total);
        OK(unlock());
        count_up(&visits);
    }
    OK(finish(owner));
    EXPECT(0, total);
}

static void a_visitor_excludes_a_running_owner(void)
{
    visit_during_streaks(false);
}

static void a_visitor_excludes_a_running_owner_in_a_later_sandbox(void)
{
    visit_during_streaks(true);
}

int main(int argc, char **argv)
{
    const unsigned tries = ON_MUTEX | STREAK | UNTIMED | TIMED;

    ADD(many_are_held_after_their_streaks, STREAK | NORMAL | RECURSIVE);
    ADD(each_has_its_streak_inside_the_others, STREAK);
    ADD(a_stray_unlock_frees_no_other_mutex, STREAK);
    ADD(a_free_mutex_is_taken_at_the_first_try, tries | ALL_TYPES);
    ADD(failed_tries_leave_it_held, tries | ALL_TYPES);
    ADD(one_of_two_tries_at_once_succeeds, STREAK);
    ADD(outlives_the_thread_that_had_the_streak, tries);
    ADD(a_free_mutex_is_taken_in_a_later_sandbox, tries | FRESH);
    ADD(a_held_mutex_is_passed_on_in_a_later_sandbox, tries | FRESH);
    ADD(a_visitor_excludes_a_running_owner, ON_MUTEX);
    ADD(a_visitor_excludes_a_running_owner_in_a_later_sandbox, ON_MUTEX);
    return run_cases(argc, argv);
}
