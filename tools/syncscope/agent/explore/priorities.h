/*
 * The priorities by which a search chooses a thread. An ordinary one is random. A lowered thread is
 * below all others, including those that were lowered before it, and a raised one is above them.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_PRIORITIES_H
#define SYNCSCOPE_AGENT_EXPLORE_PRIORITIES_H

#include "agent/explore/thread_table.h"

void priority_draw(struct explored_thread *thread);
void priority_lower(struct explored_thread *thread);
void priority_raise(struct explored_thread *thread);

static inline bool priority_is_lowered(const struct explored_thread *thread)
{
    return thread->priority < 0;
}

/* Draws a priority for every thread. */
void priorities_shuffle(void);

/* Draws one for each thread whose next step conflicts with `step`. */
void priorities_draw_conflicting(struct step step);

#endif
