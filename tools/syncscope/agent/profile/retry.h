/*
 * Tells when a call only goes on with the thread's last wait, so that the two count as one: after
 * EINTR, or in a lock made of a futex, which sleeps again until it has got the lock and later
 * wakes. It is all thread-local. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_RETRY_H
#define SYNCSCOPE_AGENT_PROFILE_RETRY_H

#include "agent/profile/threads.h"

/* The time recorded so far for the wait that this one continues, or 0. */
uint64_t retry_earlier_time(const struct open_wait *wait);

/* `time` is 0 if the wait was not recorded. */
void retry_note_end(const struct open_wait *wait, enum wait_outcome outcome, int64_t ended,
                    uint64_t time);

void retry_note_futex_wake(const volatile void *address, struct known_lock *futex);

void retry_forget(void);

#endif
