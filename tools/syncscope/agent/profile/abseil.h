/* Recognizes the waits of absl::Mutex, whether Abseil is a shared library or is linked in. */
#ifndef SYNCSCOPE_AGENT_PROFILE_ABSEIL_H
#define SYNCSCOPE_AGENT_PROFILE_ABSEIL_H

#include "agent/events.h"

/*
 * For a wait on a futex, whose token is `token`: returns the mutex that the thread waits to lock.
 * NULL if it is no such wait, as when it is for a condition. Call it inside the guard.
 */
const void *abseil_awaited_mutex(const void *token, const struct wait *wait);

#endif
