/* Barriers. Their signals, cancellation, sharing and freeing are with the other objects'. */
#include <limits.h>

#include "tests/pthread/harness/objects.h"

static int arrive(void)
{
    return pthread_barrier_wait(barrier);
}

static void set_count(unsigned count)
{
    OK(pthread_barrier_destroy(barrier));
    init_barrier(barrier, count);
}

static void the_count_has_limits(void)
{
    OK(pthread_barrier_destroy(barrier));
    EXPECT(EINVAL, pthread_barrier_init(barrier, NULL, 0));
    EXPECT(EINVAL, pthread_barrier_init(barrier, NULL, INT_MAX));
    EXPECT(EINVAL, pthread_barrier_init(barrier, NULL, UINT_MAX));
    OK(pthread_barrier_init(barrier, NULL, INT_MAX - 1));
    OK(pthread_barrier_destroy(barrier));
}

static void a_count_of_one_never_blocks(void)
{
    set_count(1);
    for (int i = 0; i < 3; i++)
        EXPECT(PTHREAD_BARRIER_SERIAL_THREAD, arrive());
}

/* POSIX lets it be any of them. */
static void the_last_to_arrive_is_the_serial_thread(void)
{
    struct task *waiters[300];

    set_count(COUNT_OF(waiters) + 1);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = start_blocked(arrive);
    EXPECT(PTHREAD_BARRIER_SERIAL_THREAD, arrive());
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        OK(finish(waiters[i]));
}

enum {
    THREADS = 4,
    ROUNDS = 500
};
static int arrivals;
static int serial_threads;

static int go_through_rounds(void)
{
    for (int round = 1; round <= ROUNDS; round++) {
        count_up(&arrivals);
        if (arrive() == PTHREAD_BARRIER_SERIAL_THREAD)
            EXPECT(round, count_up(&serial_threads));
        CHECK(count_of(&arrivals) >= round * THREADS);
    }
    return 0;
}

static void keeps_threads_in_step(void)
{
    set_count(THREADS);
    in_threads(THREADS, go_through_rounds);
    EXPECT(ROUNDS, serial_threads);
}

static int arrive_and_count(void)
{
    if (arrive() == PTHREAD_BARRIER_SERIAL_THREAD)
        count_up(&serial_threads);
    return 0;
}

static void more_threads_than_the_count_go_in_groups(void)
{
    in_threads(16, arrive_and_count);
    EXPECT(8, serial_threads);
}

static void destroying_twice_does_nothing(void)
{
    check_blocks_until_released();
    OK(pthread_barrier_destroy(barrier));
    OK(pthread_barrier_destroy(barrier));
}

int main(int argc, char **argv)
{
    ADD(the_count_has_limits, 0);
    ADD(a_count_of_one_never_blocks, ALL_SHARING);
    ADD(the_last_to_arrive_is_the_serial_thread, 0);
    ADD(keeps_threads_in_step, ALL_SHARING);
    ADD(more_threads_than_the_count_go_in_groups, ALL_SHARING);
    ADD(destroying_twice_does_nothing, ON_BARRIER | ALL_SHARING);
    return run_cases(argc, argv);
}
