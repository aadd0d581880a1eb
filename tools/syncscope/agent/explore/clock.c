#include "agent/explore/clock.h"

#include <sched.h>
#include <sys/time.h>

#include "agent/explore/scheduler.h"
#include "agent/real.h"

#define BILLION INT64_C(1000000000)

/* It is fixed, so that a program that seeds from the time still replays. */
#define START_OF_WALL_TIME (INT64_C(1800000000) * BILLION)

/* In seconds. A longer wait is meant as one without end, and the clock must not overflow. */
#define LONGEST_WAIT (INT64_C(366) * 86400)
#define END_OF_TIME (100 * LONGEST_WAIT)

static int64_t offset_of(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI
               ? START_OF_WALL_TIME
               : 0;
}

static bool convert(const struct timespec *time, int64_t from, int64_t *deadline)
{
    *deadline = NO_DEADLINE;
    if (!time)
        return true;
    if (time->tv_nsec < 0 || time->tv_nsec >= BILLION)
        return false;
    if (time->tv_sec < (stage.now - from) / BILLION + LONGEST_WAIT &&
        stage.now / BILLION < END_OF_TIME)
        *deadline = from + (time->tv_sec < 0 ? 0 : time->tv_sec * BILLION + time->tv_nsec);
    return true;
}

bool deadline_at(clockid_t clock, const struct timespec *time, int64_t *deadline)
{
    return convert(time, -offset_of(clock), deadline) &&
           (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC);
}

bool deadline_after(const struct timespec *duration, int64_t *deadline)
{
    return convert(duration, stage.now, deadline) && (!duration || duration->tv_sec >= 0);
}

static void yield(void)
{
    scheduler_fence();
    scheduler_point(OP_YIELD, NULL);
}

int virtual_sleep(clockid_t clock, int flags, const struct timespec *time)
{
    struct hindrance sleep = {.cancellable = true};

    if (!(flags & TIMER_ABSTIME ? convert(time, -offset_of(clock), &sleep.deadline)
                                : deadline_after(time, &sleep.deadline)))
        return EINVAL;
    if (sleep.deadline <= stage.now)
        yield();
    while (stage.now < sleep.deadline && scheduler_block(&sleep) != WAKES_BY_TIMEOUT)
        pthread_testcancel();
    return 0;
}

WRAPPER int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (!scheduler_controls())
        return REAL(clock_gettime)(clock_id, tp);

    const int64_t now = scheduler_read_clock() + offset_of(clock_id);
    *tp = (struct timespec){(time_t)(now / BILLION), (long)(now % BILLION)};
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

    __asm__("" : "+r"(result)); /* the prototype says that it is not NULL, but it may be */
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
    /* Which bases there are depends on the version of glibc. Each is a clock's number plus one. */
    if (REAL(timespec_get)(ts, base) != base || base == 0)
        return 0;
    return clock_gettime(base - 1, ts) == 0 ? base : 0;
}

WRAPPER int clock_nanosleep(clockid_t clock_id, int flags, const struct timespec *req,
                            struct timespec *rem)
{
    if (!scheduler_controls())
        return REAL(clock_nanosleep)(clock_id, flags, req, rem);
    pthread_testcancel();
    return virtual_sleep(clock_id, flags, req);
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
    if (!scheduler_controls())
        return REAL(sched_yield)();
    yield();
    return 0;
}

WRAPPER void thrd_yield(void)
{
    (void)sched_yield();
}
