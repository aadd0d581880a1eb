/*
 * Passes the right to run from one thread to the next. The program's threads are real ones, and all
 * but one of them sleep here on a futex.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_HANDOFF_H
#define SYNCSCOPE_AGENT_EXPLORE_HANDOFF_H

#include "agent/explore/thread_table.h"

/* Lets `next` run. The caller must then touch no shared state until handoff_wait() returns. */
void handoff_to(struct explored_thread *next);

/* The same, from a thread that has ended. `next` runs only once the kernel has removed `self`. */
void handoff_at_exit(const struct explored_thread *self, struct explored_thread *next);

/* Sleeps until some thread hands off to the caller. */
void handoff_wait(struct explored_thread *self);

#endif
