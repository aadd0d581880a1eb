/*
 * Recognizes a *retry*: a call that only continues the thread's last wait, so that the two count as
 * one. That happens after EINTR, and in a lock built on a futex, where a thread sleeps again and
 * again until it has the lock. All state is thread-local. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_RETRY_H
#define SYNCSCOPE_AGENT_PROFILE_RETRY_H

#include "agent/profile/threads.h"

/* If the wait is a retry, returns the time recorded for it so far. Otherwise returns 0. */
uint64_t retry_earlier_time(const struct open_wait *wait);

/* Remembers the wait that has just ended. `time` is 0 if it was not recorded. */
void retry_note_end(const struct open_wait *wait, enum wait_outcome outcome, int64_t ended,
                    uint64_t time);

/* A thread that wakes a futex on which it has waited is taken to be unlocking a lock. */
void retry_note_futex_wake(const volatile void *address, struct known_lock *futex);

void retry_after_fork(void);

#endif
