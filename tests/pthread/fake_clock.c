/*
 * A program may replace clock_gettime(), as libfaketime and the mocks of test suites do. glibc's
 * locks never call the replacement, so it may take a mutex, or give any time that it likes.
 */
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/pthread/harness/objects.h"

static enum {
    REAL,
    LOCKING,
    FROZEN,
    AHEAD
} clock_kind;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock_kind == LOCKING)
        OK(lock_and_unlock());

    const int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock_kind == FROZEN)
        *time = (struct timespec){1000, 0};
    else if (clock_kind == AHEAD)
        time->tv_sec += 24 * 3600;
    return result;
}

static void the_clock_may_take_a_mutex_in_a_streak(void)
{
    become_multithreaded();
    clock_kind = LOCKING;
    for (int i = 0; i < 10000; i++)
        CHECK(now_ns() > 0);
}

static void the_clock_may_take_a_contended_mutex(void)
{
    clock_kind = LOCKING;
    OK(lock());

    struct task *waiter = start_blocked(lock_and_unlock);
    OK(unlock());
    OK(finish(waiter));
}

static void a_waiter_sleeps_though_the_clock_stands_still(void)
{
    clock_kind = FROZEN;
    check_blocks_until_released();
}

static struct timespec real_time;

static int pass_until_real_time(void)
{
    return pass_until(variant_clock(), &real_time);
}

/* libfaketime wraps the timed calls too, and passes them the time by the real clock. */
static void a_timeout_goes_by_the_real_clock(void)
{
    real_time = time_after(variant_clock(), 3600 * SECOND);
    clock_kind = AHEAD;
    obstruct();

    struct task *waiter = start_blocked(pass_until_real_time);
    release();
    OK(finish(waiter));
}

int main(int argc, char **argv)
{
    ADD(the_clock_may_take_a_mutex_in_a_streak, 0);
    ADD(the_clock_may_take_a_contended_mutex, 0);
    ADD(a_waiter_sleeps_though_the_clock_stands_still, ON_ANYTHING);
    ADD(a_timeout_goes_by_the_real_clock, ON_ANYTHING | CLOCK_CALLS);
    return run_cases(argc, argv);
}
