/* How a search classifies steps. A wrong answer changes the odds of a schedule, and nothing else.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STEP_TRAITS_H
#define SYNCSCOPE_AGENT_EXPLORE_STEP_TRAITS_H

#include "agent/explore/thread_table.h"

static inline bool step_only_reads(struct step step)
{
    return step.operation == OP_READ || step.operation == OP_LOAD || step.operation == OP_CLOCK;
}

/* Whether the step accesses its address, or is the first of a call on the object there. */
static inline bool step_is_use(struct step step)
{
    return step.address && step.operation != OP_BLOCK && step.operation != OP_UNLOCK &&
           step.operation != OP_AFTER;
}

static inline bool step_may_read(struct step step)
{
    return step_is_use(step) && step.operation != OP_WRITE && step.operation != OP_STORE;
}

/* Two steps conflict if they touch one address and either may write. */
static inline bool steps_conflict(struct step one, struct step other)
{
    return one.address && one.address == other.address &&
           !(step_only_reads(one) && step_only_reads(other));
}

#endif
