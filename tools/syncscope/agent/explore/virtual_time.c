#include "agent/explore/virtual_time.h"
#include "agent/explore/footprint.h"

/* The date is fixed, so that a program that seeds its random numbers from it still replays. */
#define START_OF_WALL_TIME (INT64_C(1800000000) * NANOSECONDS_PER_SECOND)

/*
 * In seconds. A wait longer than LONGEST_WAIT is meant never to time out. Once the clock reaches
 * END_OF_TIME no wait does, which keeps it from overflowing.
 */
#define LONGEST_WAIT (INT64_C(366) * 86400)
#define END_OF_TIME (100 * LONGEST_WAIT)

int64_t virtual_now = 100 * NANOSECONDS_PER_SECOND;

static int64_t offset_of(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI
               ? START_OF_WALL_TIME
               : 0;
}

struct timespec virtual_clock_time(clockid_t clock)
{
    return timespec_of(virtual_now + offset_of(clock));
}

/* `origin` is the virtual time that a `time` of zero stands for. */
static bool convert(const struct timespec *time, int64_t origin, int64_t *deadline)
{
    *deadline = NO_DEADLINE;
    if (!time)
        return true;
    footprint_read(STATE_OF_TIME, 1);
    if (time->tv_nsec < 0 || time->tv_nsec >= NANOSECONDS_PER_SECOND)
        return false;
    if (time->tv_sec < (virtual_now - origin) / NANOSECONDS_PER_SECOND + LONGEST_WAIT &&
        virtual_now / NANOSECONDS_PER_SECOND < END_OF_TIME)
        *deadline =
            origin + (time->tv_sec < 0 ? 0 : time->tv_sec * NANOSECONDS_PER_SECOND + time->tv_nsec);
    return true;
}

bool deadline_at_any_clock(clockid_t clock, const struct timespec *time, int64_t *deadline)
{
    return convert(time, -offset_of(clock), deadline);
}

bool deadline_at(clockid_t clock, const struct timespec *time, int64_t *deadline)
{
    return deadline_at_any_clock(clock, time, deadline) &&
           (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC);
}

bool deadline_after(const struct timespec *duration, int64_t *deadline)
{
    return convert(duration, virtual_now, deadline) && (!duration || duration->tv_sec >= 0);
}
