/*
 * Makes every nondeterministic choice of a run: which thread runs next, which waiter a wake takes,
 * and which store a load reads.
 *
 * Each choice has a default. Under the default policy a thread runs until it blocks, polls, yields
 * or ends, and then the next runnable thread in order of creation takes over. If none is runnable,
 * the earliest timeout expires. A replay overrides the default where its plan says so (plan.h), and
 * a search overrides it at random (strategy.h). Every override is recorded as a deviation, and the
 * list of deviations is the run's schedule.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_CHOICE_H
#define SYNCSCOPE_AGENT_EXPLORE_CHOICE_H

#include "agent/explore/thread_table.h"

/*
 * `self` has come to the scheduling point in `self->next`, and may have ended. Returns the thread
 * to run, with its `wake_reason` set. Ends the run if there is none, or if it has gone on too long.
 */
struct explored_thread *choose_thread(struct explored_thread *self);

/* For the OP_PICK_ operations. Returns a number below `count`. The default is 0. */
uint32_t choose_option(enum operation operation, uint32_t count);

#endif
