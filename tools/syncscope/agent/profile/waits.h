/* The beginning and end of the calling thread's waits. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_WAITS_H
#define SYNCSCOPE_AGENT_WAITS_H

#include "agent/events.h"

struct profiled_thread;

/* Returns false if the wait cannot be recorded: there is no memory, or it is nested too deeply. */
bool waits_begin(const void *token, const struct wait *wait);

/* Returns true if the thread's next wait on the same object is due to skip its record. */
bool waits_end(struct profiled_thread *thread, const void *token, enum wait_outcome outcome);

/* Ends the waits that are still open as the thread exits, which means that it was cancelled. */
void waits_end_all(void);

/* Ends the calling thread's open waits, and counts them as not recorded. */
void waits_drop_all(struct profiled_thread *thread);

#endif
