/*
 * Tells for how long the calling thread has been blocked, and for how long preempted. That takes
 * system calls, so the figures are brought up to date only once some time has passed. A long pause
 * therefore always shows at the first reading after it. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_THREAD_CLOCK_H
#define SYNCSCOPE_AGENT_PROFILE_THREAD_CLOCK_H

#include <pthread.h>

#include "model/trace.h"

/* `now` is the present time on the monotonic clock. */
struct thread_time thread_clock_read(int64_t now);

/* The same with the figures as they are, for a hot lock, where a system call would cause waits. */
struct thread_time thread_clock_peek(int64_t now);

/* The same at the end of a wait, which is taken to have been one sleep from `since` on. */
struct thread_time thread_clock_assume_blocked(int64_t since, int64_t now);

/* In a child of fork, whose thread's counters start again. */
void thread_clock_after_fork(void);

/* The calling thread's id, with no system call: Linux derives its CPU clock's number from it. */
static inline int32_t own_thread_id(void)
{
    clockid_t clock = 0;

    (void)pthread_getcpuclockid(pthread_self(), &clock);
    return ~(clock >> 3);
}

#endif
