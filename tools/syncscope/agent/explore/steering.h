/*
 * Steers which store a load reads, after Wolff et al. 2024, and without their fuzzing feedback. An
 * attempt on a lock counts as both a load and a store.
 *
 * A run draws some *kinds* of step, where a kind is an operation on a place, by one thread or by
 * all that run the same code. There are far fewer kinds than steps, so this finds the one thread in
 * a hundred that matters. A thread that comes to such a step is lowered: a load then reads a later
 * store than it would have, and a store is missed by the loads that pass it. In some runs only
 * loads are lowered, and a store to the same address may raise the thread again, so that it reads
 * just that store.
 *
 * The kinds are not taken from the first run, because the loads and stores of a bug are mostly on
 * paths that only contention reaches.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STEERING_H
#define SYNCSCOPE_AGENT_EXPLORE_STEERING_H

#include "agent/explore/thread_table.h"

void steering_start(void);

/* The calling thread has come to the step in its `next`. */
void steering_note_arrival(struct explored_thread *self);

/* The thread is about to take the step in its `next`. */
void steering_note_step(const struct explored_thread *thread);

#endif
