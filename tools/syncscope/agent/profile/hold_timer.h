/*
 * Times holds from their start. A thread whose holds are few or long times them all. One that makes
 * many short ones times a random sample, so that it pays little more than a countdown. All state is
 * thread-local.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_HOLD_TIMER_H
#define SYNCSCOPE_AGENT_PROFILE_HOLD_TIMER_H

#include "agent/events.h"
#include "model/trace.h"

extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct hold_filter {
    int32_t untimed_left; /* how many more holds to let pass */
    uint64_t timed;       /* for each hold that is being timed, the bit for its lock's hash */
} hold_filter;

/* Counts a hold that has begun. Returns whether it is one to time. */
static inline bool hold_timer_is_due(void)
{
    return --hold_filter.untimed_left < 0;
}

static inline bool hold_may_be_timed(const volatile void *lock)
{
    return hold_filter.timed >> sync_impl_hash(lock, 6) & 1;
}

/* It enters the guard itself. Returns 0, so that a wrapper can end in a tail call. */
int hold_timer_start(const volatile void *lock, struct lock_mode mode);

struct timed_hold {
    const volatile void *lock;
    struct thread_time since;
    uint32_t weight; /* how many holds it stands for */
    bool reads, is_sample;
};

/* Inside the guard: ends the timing of the lock's hold, and returns the time. 0 if there is none.
 */
int64_t hold_timer_stop(const volatile void *lock, struct timed_hold *hold);

/* Whether the thread makes so many short holds that it times only a sample of them. */
bool hold_timer_samples(void);

void hold_timer_after_fork(void);

#endif
