/* Runs one thread at a time. Call these only on a thread for which scheduler_controls() is true. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_SCHEDULER_H
#define SYNCSCOPE_AGENT_EXPLORE_SCHEDULER_H

#include "agent/explore/thread.h"

extern AGENT_HIDDEN AGENT_THREAD_LOCAL struct explored_thread *this_actor;

static inline bool scheduler_controls(void)
{
    return this_actor && !this_actor->inside && !guard_is_held;
}

/* Any other thread may run here. `address` is what the operation will touch, or NULL. */
void scheduler_point(enum operation operation, const volatile void *address);

/* For a call that has a fence in it: others may run first, while its stores are still unseen. */
void scheduler_fence(void);

/* Returns once the thread is chosen again, and why. It can return for a cancellation too. */
enum waking scheduler_block(struct hindrance *hindrance);

/* Wakes up to so many of those in the queue that have any of the bits. Returns how many. */
uint32_t scheduler_wake(enum queue queue, const volatile void *address, uint32_t count,
                        uint32_t bits);

uint32_t scheduler_count_waiters(enum queue queue, const volatile void *address);

/* Of an OP_PICK_, from 0, which is the usual, to below `count`. */
uint32_t scheduler_pick(enum operation operation, uint32_t count);

/* The thread has changed something, and so is not spinning. */
static inline void scheduler_note_progress(void)
{
    this_actor->look_count = 0;
}

/* Reading the clock moves it on. */
int64_t scheduler_read_clock(void);

/* The rest is for cast.c and the start of a run. */

void scheduler_start(void);
void scheduler_admit(struct explored_thread *actor);

/* The calling thread waits to be chosen, or has ended and hands on. */
void scheduler_enter(struct explored_thread *actor);
void scheduler_leave(void);

#endif
