/*
 * Follows the schedule that a run was given, its *plan*, and records the one that it takes. Both
 * are lists of deviations in the control block.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_PLAN_H
#define SYNCSCOPE_AGENT_EXPLORE_PLAN_H

#include "agent/explore/thread_table.h"

void plan_add_thread(struct explored_thread *thread);

/*
 * Returns the planned deviation for the choice that the thread has come to, or NULL. Call it once
 * for each choice. It notes a divergence if the step or the operation is not the recorded one.
 */
const struct deviation *plan_find(struct explored_thread *thread, enum operation operation);

/* The run no longer matches its plan. Only the first call is recorded. */
void plan_note_divergence(void);

/* Whether a search may still deviate. If not, the default policy finishes the run. */
bool plan_may_deviate(void);

void plan_record(const struct explored_thread *thread, enum operation operation, uint32_t choice);

#endif
