/* Keeps a fiber's open waits between its events, and lends them to whichever thread runs it. */
#ifndef SYNCSCOPE_AGENT_PROFILE_FIBERS_H
#define SYNCSCOPE_AGENT_PROFILE_FIBERS_H

#include "agent/profile/threads.h"

/* Calls `visit` on each open wait that is not lent to a thread. Call it inside the guard. */
void fibers_visit_waits(void (*visit)(void *context, const struct open_wait *wait), void *context);

#endif
