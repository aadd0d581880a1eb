/* The simulated calls that read a clock, sleep or yield. They all use virtual time. */
#include "agent/explore/sim_time.h"

#include <sched.h>
#include <sys/time.h>

#include "agent/explore/polling.h"
#include "agent/explore/scheduler.h"
#include "agent/real.h"

static void yield(void)
{
    scheduler_fence();
    scheduler_point(OP_YIELD, NULL);
}

int virtual_sleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    struct wait_condition sleep = {.cancellable = true, .never_restarts = true};
    enum wake_reason reason = WAKES_NORMALLY;

    if (!(flags & TIMER_ABSTIME ? deadline_at_any_clock(clock, time, &sleep.deadline)
                                : deadline_after(time, &sleep.deadline)))
        return EINVAL;
    if (sleep.deadline <= virtual_now)
        yield();
    while (virtual_now < sleep.deadline && reason != WAKES_BY_SIGNAL) {
        reason = scheduler_block(&sleep);
        if (reason != WAKES_BY_TIMEOUT)
            REAL(pthread_testcancel)();
    }
    if (virtual_now >= sleep.deadline)
        return 0;
    if (left && !(flags & TIMER_ABSTIME))
        *left = sleep.deadline == NO_DEADLINE ? *time : timespec_of(sleep.deadline - virtual_now);
    return EINTR;
}

WRAPPER int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (!thread_is_controlled())
        return REAL(clock_gettime)(clock_id, tp);
    scheduler_point(OP_CLOCK, &virtual_now);
    polling_note_clock_reading();
    current_thread->last_clock_reading = virtual_now;
    *tp = virtual_clock_time(clock_id);
    return 0;
}

static struct timespec wall_time(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

WRAPPER int gettimeofday(struct timeval *tv, void *tz)
{
    const struct timespec now = wall_time();
    struct timeval *result = tv;

    __asm__("" : "+r"(result)); /* it is declared nonnull, but glibc accepts NULL */
    if (result)
        *result = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    if (tz)
        *(struct timezone *)tz = (struct timezone){0};
    return 0;
}

WRAPPER time_t time(time_t *timer)
{
    const time_t now = wall_time().tv_sec;

    return timer ? *timer = now : now;
}

WRAPPER int timespec_get(struct timespec *ts, int base)
{
    /* Ask glibc whether it supports the base. The value of each base is its clock id plus one. */
    if (REAL(timespec_get)(ts, base) != base || base == 0)
        return 0;
    return clock_gettime(base - 1, ts) == 0 ? base : 0;
}

WRAPPER int clock_nanosleep(clockid_t clock_id, int flags, const struct timespec *req,
                            struct timespec *rem)
{
    if (!thread_is_controlled())
        return REAL(clock_nanosleep)(clock_id, flags, req, rem);
    scheduler_point_for_signals();
    REAL(pthread_testcancel)();
    return virtual_sleep(clock_id, flags, req, rem);
}

WRAPPER int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
    const int error = clock_nanosleep(CLOCK_REALTIME, 0, requested_time, remaining);

    if (error)
        errno = error;
    return error ? -1 : 0;
}

WRAPPER int thrd_sleep(const struct timespec *time_point, struct timespec *remaining)
{
    const int error = clock_nanosleep(CLOCK_REALTIME, 0, time_point, remaining);

    return error == 0 ? 0 : error == EINTR ? -1 : -2;
}

WRAPPER int usleep(useconds_t useconds)
{
    return nanosleep(&(struct timespec){useconds / 1000000, (long)(useconds % 1000000) * 1000},
                     NULL);
}

WRAPPER unsigned sleep(unsigned seconds)
{
    struct timespec left = {(time_t)seconds, 0};

    return nanosleep(&left, &left) == 0 ? 0 : (unsigned)left.tv_sec;
}

WRAPPER int sched_yield(void)
{
    if (!thread_is_controlled())
        return REAL(sched_yield)();
    yield();
    return 0;
}

WRAPPER void thrd_yield(void)
{
    (void)sched_yield();
}
