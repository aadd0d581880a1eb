/* Finds a thread that is still blocked on a condvar or a barrier. Call this inside the guard. */
#ifndef SYNCSCOPE_AGENT_CHECK_WAITERS_H
#define SYNCSCOPE_AGENT_CHECK_WAITERS_H

#include "agent/check/threads.h"

/*
 * If the object certainly has a waiter that nothing has woken, returns its latest waiter and copies
 * that thread's wait. Otherwise returns NULL, as it does for any other kind of object.
 */
struct checked_thread *find_unwoken_waiter(const struct known_object *object, enum kind kind,
                                           struct open_wait *wait);

#endif
