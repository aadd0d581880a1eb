/* Recognizes the waits of absl::Mutex, whether Abseil is a shared library or is linked in. */
#ifndef SYNCSCOPE_AGENT_PROFILE_ABSEIL_H
#define SYNCSCOPE_AGENT_PROFILE_ABSEIL_H

#include "agent/events.h"

/*
 * For a wait on a futex, whose token is `token`: returns the mutex that the thread waits to lock,
 * or the futex as a condvar if it waits for a condition. The address is NULL if the wait is not
 * Abseil's. Call it inside the guard.
 */
struct object abseil_awaited_object(const void *token, const struct wait *wait);

#endif
