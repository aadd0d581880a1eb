/* Fills in the control block's census, during the first run of a search. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_CENSUS_TAKER_H
#define SYNCSCOPE_AGENT_EXPLORE_CENSUS_TAKER_H

#include "agent/explore/thread_table.h"

/* The thread is about to take the step in its `next`. */
void census_count_step(const struct explored_thread *thread);

#endif
