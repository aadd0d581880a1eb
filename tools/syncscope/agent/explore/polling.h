/*
 * Recognizes a thread that polls, that is, waits in a loop and never blocks. Such a thread must let
 * the others run, and virtual time must pass for it, or its loop would never end.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_POLLING_H
#define SYNCSCOPE_AGENT_EXPLORE_POLLING_H

#include "agent/explore/thread_table.h"

/*
 * An OP_SPIN takes about this many times longer to detect than another step takes to run. It counts
 * as that many steps, so that a run that spins for ever reaches its limit in about the same time.
 */
enum {
    STEPS_PER_SPIN = 1000
};

/* How strongly the running thread's behaviour suggests that another should run. */
enum yield_hint {
    HINT_NONE,
    HINT_POLLS,  /* it keeps reading one address, and changes nothing */
    HINT_YIELDS, /* it asked to yield, was found spinning, or has used up its time slice */
};

/* Accounts for the step in `self->next`, and advances virtual time if the thread polls. */
enum yield_hint polling_note_step(struct explored_thread *self);

/* Advances virtual time, as every reading of a clock does. */
void polling_note_clock_reading(void);

/* The thread is about to take over from another, and starts a new time slice. */
void polling_note_switch(struct explored_thread *next);

/* A wait has been satisfied or a thread has ended, so the program as a whole is not idle. */
void polling_note_wake(void);

/* The calling thread has changed something, and so is not polling. */
static inline void polling_note_progress(void)
{
    current_thread->read_count = 0;
    control_block->result.last_progress = run_steps();
}

/* The same, for taking a lock. Whether that was progress shows only at the end of the run. */
void polling_note_lock(void);

/* The run has reached its limit of steps. */
void polling_note_limit(void);

/* Whether the calling thread's latest read of the address was one that gave HINT_POLLS. */
bool polling_is_polled(const volatile void *address);

#endif
