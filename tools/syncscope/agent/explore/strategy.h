/*
 * How a search chooses. Each run draws one way from its seed. All of them give the threads
 * priorities and run the highest; they differ in when those change.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STRATEGY_H
#define SYNCSCOPE_AGENT_EXPLORE_STRATEGY_H

#include "agent/explore/thread.h"

void strategy_start(uint64_t seed, uint32_t usual_length);
void strategy_admit(struct explored_thread *actor);

enum urge {
    URGE_NONE,
    URGE_LOOKS_AGAIN, /* it seems to spin */
    URGE_YIELDS,
};

/* `self` has come to a point, and may have ended. Returns a choice_of(), or else `usual`. */
uint32_t strategy_choose(struct explored_thread *self, enum urge urge, uint32_t usual);

uint32_t strategy_pick(enum operation operation, uint32_t count);

#endif
