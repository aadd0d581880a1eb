/*
 * What happens to a thread's record as the thread starts, exits or forks. Call these inside the
 * guard.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_THREAD_LIFECYCLE_H
#define SYNCSCOPE_AGENT_CHECK_THREAD_LIFECYCLE_H

#include "agent/check/threads.h"

/* Lets threads have records from now on. Returns whether the calling thread has got one. */
bool threads_start(void);

/*
 * Returns the calling thread's record, and makes one if need be. NULL before threads_start(), if
 * there is no memory, or if the thread is exiting and has already given its record up.
 */
struct checked_thread *thread_register(void);

/* In a child of fork. */
void threads_after_fork(void);

/* Whether the main thread has exited. /proc goes on counting it. */
bool threads_leader_has_ended(void);

/* Whether this is a child of fork that has lost threads, and has started none. */
bool threads_were_all_lost(void);

#endif
