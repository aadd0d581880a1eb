/*
 * Lets a scenario fix the order in which its threads run, and leave only the stale reads to the
 * explorer. A race that a random search takes thousands of schedules to find then takes a few.
 * The explorer does not see these calls, so they make nothing happen before anything.
 *
 * Steps are numbered from 1, and one runs at a time. A thread's step lasts until its next step, or
 * its end. No step may wait for a later one. Keep steps short: the threads that wait use up virtual
 * time, and no read can miss a store that is a millisecond old.
 */
#ifndef MODEL_EXPLORED_STEPS_H
#define MODEL_EXPLORED_STEPS_H

#include "orders.h"

/* Ends the caller's step, and waits until every step below this one has ended. */
void model_step(unsigned step);

/*
 * Calls model_step() just before the caller's next such operation, as orders.h names them, that is
 * in that function and is not relaxed. A thread can plan two steps, which it takes in turn. To plan
 * the present step passes over one such operation. If it does not get to the operation, it takes
 * the step when it asks for this or a later one, or ends.
 */
void model_step_before(unsigned step, const char *function, const char *operation);

/*
 * Stands for a membarrier that interrupts thread 0 where it is waiting for a step, and interrupted
 * every other thread before that thread began. The explorer's own reaches all at one instant.
 */
void model_interrupt_thread_0(void);

/* For orders.c and main.c. */
void model_reach(const struct model_order *record);
void model_end_steps(void);

#endif
