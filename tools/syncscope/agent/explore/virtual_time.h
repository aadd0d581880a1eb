/*
 * Virtual time. Every clock that the program reads shows this one time plus a fixed offset. It
 * advances only when a timeout is chosen to expire or while threads poll, so a sleep costs nothing
 * and a run does not depend on the speed of the machine.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_VIRTUAL_TIME_H
#define SYNCSCOPE_AGENT_EXPLORE_VIRTUAL_TIME_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "agent/guard.h"

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)
#define NO_DEADLINE INT64_MAX

/* In nanoseconds, as are all deadlines. */
extern AGENT_HIDDEN int64_t virtual_now;

static inline struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
                             (long)(nanoseconds % NANOSECONDS_PER_SECOND)};
}

/* What that clock shows now. */
struct timespec virtual_clock_time(clockid_t clock);

/*
 * These convert a time that the program gave into a deadline, and return false if the time is
 * invalid. A NULL time, or one more than a year away, gives NO_DEADLINE. deadline_at() is for timed
 * waits, which accept only the real-time and the monotonic clock.
 */
bool deadline_at(clockid_t clock, const struct timespec *time, int64_t *deadline);
bool deadline_at_any_clock(clockid_t clock, const struct timespec *time, int64_t *deadline);
bool deadline_after(const struct timespec *duration, int64_t *deadline);

#endif
