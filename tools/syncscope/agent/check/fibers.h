/* The checker's records of fibers (see agent/events.h). */
#ifndef SYNCSCOPE_AGENT_CHECK_FIBERS_H
#define SYNCSCOPE_AGENT_CHECK_FIBERS_H

#include "agent/check/threads.h"

/* Drops the holds and the waits of a record that is not in the map, and frees it. */
void fiber_forget(struct checked_thread *record);

#endif
