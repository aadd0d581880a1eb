/* The start and end of the program's threads. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_THREAD_TABLE_H
#define SYNCSCOPE_AGENT_EXPLORE_THREAD_TABLE_H

#include "agent/explore/thread.h"

/* Puts the calling thread under control, as the first. */
void cast_start(void);

/* NULL if it has ended. */
struct explored_thread *actor_of(pthread_t handle);

/* Whether one of its threads has sent another a signal. */
bool cast_has_signalled(void);

#endif
