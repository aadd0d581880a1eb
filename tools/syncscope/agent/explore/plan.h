/* Follows the schedule that a run is given, and writes down the one that it takes. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_PLAN_H
#define SYNCSCOPE_AGENT_EXPLORE_PLAN_H

#include "agent/explore/thread.h"

void plan_admit(struct explored_thread *actor);

/* What the plan has for the thread's present point, or NULL. */
const struct deviation *plan_find(struct explored_thread *actor, enum operation operation);

/* Notes that the plan does not fit here. */
void plan_go_off_course(void);

/* Whether a search may still choose, or the usual policy must see the run to its end. */
bool plan_has_room(void);

void plan_record(const struct explored_thread *actor, enum operation operation, uint32_t choice);

#endif
