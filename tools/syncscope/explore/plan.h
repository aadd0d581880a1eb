/* Follows the schedule that a run is given, and writes down the one that it takes. */
#ifndef SYNCSCOPE_EXPLORE_PLAN_H
#define SYNCSCOPE_EXPLORE_PLAN_H

#include "explore/actor.h"

void plan_admit(struct actor *actor);

/* What the plan has for the thread's present point, or NULL. */
const struct deviation *plan_find(struct actor *actor, enum operation operation);

/* Notes that the plan does not fit here. */
void plan_go_off_course(void);

/* Whether a search may still choose, or the usual policy must see the run to its end. */
bool plan_has_room(void);

void plan_record(const struct actor *actor, enum operation operation, uint32_t choice);

#endif
