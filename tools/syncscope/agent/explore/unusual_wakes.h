/* Decides when a wait ends in an unusual way. One run of a search has only a few such endings. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_UNUSUAL_WAKES_H
#define SYNCSCOPE_AGENT_EXPLORE_UNUSUAL_WAKES_H

#include "agent/explore/thread_table.h"

/* `length` estimates how many choices the run will have. */
void unusual_wakes_start(uint32_t length);

/* Now and then returns a blocked thread that is to wake spuriously or by a signal. Else NULL. */
struct explored_thread *early_wake_find(enum wake_reason *reason);

/* A blocked thread whose deadline is before this may be chosen, and then times out. */
int64_t early_timeout_limit(void);

/* Such a thread has been chosen. */
void early_timeout_note(void);

/*
 * The thread can run, and has been chosen. Returns whether it was woken from a timed wait, and is
 * to get a processor only once the deadline has passed. It may then give up, and waste the wake.
 */
bool wake_is_late(const struct explored_thread *thread);

/* The wakes in a run's prefix count against its limits too, or they would add up from run to run.
 */
void unusual_wakes_count_planned(const struct explored_thread *thread, enum wake_reason reason);

#endif
