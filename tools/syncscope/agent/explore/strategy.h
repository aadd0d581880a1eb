/*
 * The randomized searches. Each run draws one algorithm, and its parameters, from its seed. Every
 * algorithm gives the threads priorities and runs the highest that can run. They differ in when
 * the priorities change. A run's choices depend only on its seed and on the census of the first
 * run.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STRATEGY_H
#define SYNCSCOPE_AGENT_EXPLORE_STRATEGY_H

#include "agent/explore/polling.h"
#include "agent/explore/thread_table.h"

/* `default_choices` estimates how many choices the run will have. A seed of 0 means no search. */
void strategy_start(uint64_t seed, uint32_t default_choices);

void strategy_add_thread(struct explored_thread *thread);

/* `self` is at a scheduling point, and may have ended. Returns a thread_choice(). */
uint32_t strategy_choose_thread(struct explored_thread *self, enum yield_hint hint,
                                uint32_t by_default);

/* Called in every run, for the thread that is about to take the step in its `next`. */
void strategy_note_chosen(const struct explored_thread *thread);

/* For the OP_PICK_ operations. Returns a number below `count`. */
uint32_t strategy_choose_option(enum operation operation, uint32_t count);

#endif
