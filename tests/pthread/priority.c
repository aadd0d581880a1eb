/* Priority protocols, and real-time threads. Most of these need the right to use SCHED_FIFO. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/pthread/harness/objects.h"

static void become_real_time(int priority)
{
    const struct sched_param parameters = {.sched_priority = priority};
    const int error = pthread_setschedparam(pthread_self(), SCHED_FIFO, &parameters);

    if (error == EPERM)
        skip_case();
    OK(error);
}

/* The real-time priority that the kernel is running the caller at, from field 18 of its stat. */
static long effective_priority(void)
{
    char line[1024];
    FILE *file = fopen("/proc/thread-self/stat", "re");

    CHECK(file && fgets(line, sizeof line, file));
    OK(fclose(file));

    const char *field = strrchr(line, ')');
    for (int number = 2; number < 18; number++)
        field = strchr(field + 1, ' ');
    return -1 - strtol(field, NULL, 10);
}

static int next_priority;
static int arrivals;

/* Returns its place in the order in which threads got through. */
static int pass_at_priority(void)
{
    become_real_time(next_priority);
    if (variant_is(ON_COND))
        OK(lock());
    OK(block());

    const int place = count_up(&arrivals);
    if (variant_is(ON_COND))
        OK(unlock());
    release();
    return place;
}

static struct task *start_blocked_at(int priority)
{
    next_priority = priority;
    return start_blocked(pass_at_priority);
}

static void a_holder_inherits_the_priority_of_a_waiter(void)
{
    become_real_time(1);
    OK(lock());

    struct task *waiter = start_blocked_at(5);
    EXPECT(5, effective_priority());
    OK(unlock());
    EXPECT(1, effective_priority());
    EXPECT(1, finish(waiter));
}

static void init_with_ceiling(int ceiling)
{
    pthread_mutexattr_t attributes;

    OK(pthread_mutexattr_init(&attributes));
    OK(pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT));
    OK(pthread_mutexattr_setprioceiling(&attributes, ceiling));
    OK(pthread_mutex_init(mutex, &attributes));
    OK(pthread_mutexattr_destroy(&attributes));
}

static void the_ceiling_can_be_read_and_set(void)
{
    int ceiling;

    init_with_ceiling(3);
    OK(pthread_mutex_setprioceiling(mutex, 4, &ceiling));
    EXPECT(3, ceiling);
    OK(pthread_mutex_getprioceiling(mutex, &ceiling));
    EXPECT(4, ceiling);
    OK(pthread_mutex_destroy(mutex));
}

static void a_holder_runs_at_the_ceiling(void)
{
    become_real_time(1);
    init_with_ceiling(3);
    OK(lock());
    EXPECT(3, effective_priority());
    EXPECT(ETIMEDOUT, block_until(variant_clock(), &(struct timespec){0, 0}));
    EXPECT(3, effective_priority());
    OK(unlock());
    EXPECT(1, effective_priority());
    check_blocks_until_released();

    become_real_time(4);
    EXPECT(EINVAL, lock());
}

/* POSIX leaves the choice to the scheduling policy, and the kernel's futex queues follow that. */
static void the_most_urgent_waiter_goes_first(void)
{
    obstruct();

    struct task *low = start_blocked_at(1);
    struct task *high = start_blocked_at(3);
    struct task *middle = start_blocked_at(2);
    release();
    EXPECT(1, finish(high));
    EXPECT(2, finish(middle));
    EXPECT(3, finish(low));
}

static int pass_urgently(void)
{
    become_real_time(2);
    return pass();
}

/* A waiter that never stopped spinning would keep the holder from running. */
static void an_urgent_waiter_lets_the_holder_run(void)
{
    keep_to_one_cpu();
    become_real_time(1);
    obstruct();

    struct task *waiter = start_blocked(pass_urgently);
    release();
    OK(finish(waiter));
}

static int yields;

/* The harness yields too, so only the thread that sets this is counted. */
static _Thread_local bool counts_yields;

int sched_yield(void)
{
    if (counts_yields)
        (void)count_up(&yields);
    return (int)syscall(SYS_sched_yield);
}

static int pass_urgently_and_count_yields(void)
{
    counts_yields = true;
    return pass_urgently();
}

/* The waiter preempts its waker, which is when a time-shared waiter would yield. */
static void a_real_time_waiter_does_not_yield(void)
{
    keep_to_one_cpu();
    become_real_time(1);
    obstruct();

    struct task *waiter = start_blocked(pass_urgently_and_count_yields);
    OK(pthread_cond_signal(cond));
    OK(finish(waiter));
    EXPECT(0, count_of(&yields));
}

int main(int argc, char **argv)
{
    ADD(a_holder_inherits_the_priority_of_a_waiter, ON_MUTEX | INHERIT | ALL_TYPES);
    ADD(the_ceiling_can_be_read_and_set, 0);
    ADD(a_holder_runs_at_the_ceiling, ON_COND | TIMED | ALL_SHARING);
    ADD(the_most_urgent_waiter_goes_first, ON_MUTEX | ON_COND | ON_SEMAPHORE | FRESH | INHERIT);
    ADD(an_urgent_waiter_lets_the_holder_run, ON_ANYTHING | ORDINARY);
    ADD(a_real_time_waiter_does_not_yield, ON_COND);
    return run_cases(argc, argv);
}
