/*
 * Selectively uniform sampling (Zhao et al. 2025).
 *
 * If every thread is as likely to go next as any other, one that has much to do nearly always ends
 * last. Each interleaving is equally likely only if a thread's chance is in proportion to the steps
 * that it has left. A run does that for the uses of one contended place, whose numbers it takes
 * from the census. It draws the thread that is to make the next use, and holds back any other that
 * comes to one. Priorities decide the other steps.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_UNIFORM_SAMPLING_H
#define SYNCSCOPE_AGENT_EXPLORE_UNIFORM_SAMPLING_H

#include "agent/explore/thread_table.h"

/* Selects the place. Returns false if the census has no contended one. */
bool uniform_start(void);

/* Draws anew the thread that is to make the next use. */
void uniform_draw_next_user(void);

/* Whether the thread's next step is a use that must wait for another thread's. */
bool uniform_holds(const struct explored_thread *thread);

/*
 * For when the thread that was drawn does not come, because it waits for one that is held back or
 * has done less than in the first run. Draws one of those that are held back, or returns NULL.
 */
struct explored_thread *uniform_release(void);

/* The thread is about to take the step in its `next`. */
void uniform_note_step(const struct explored_thread *thread);

#endif
