/*
 * Finds, for an exhaustive search, a thread that has gone round a loop that only waits. Such a
 * thread need not run again: any schedule in which it later leaves the loop is equivalent to one in
 * which it made that last turn later, and skipped this one.
 *
 * Unlike polling.h, this is no guess. The thread must be back at the same call, with the same
 * registers and stack, and have had no *effect* on the way: it changed no other memory, woke
 * nobody, was not woken, and gave back each lock that it took. So a loop that counts its turns is
 * not found.
 *
 * These functions do nothing unless transitions are being logged.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_LOOPS_H
#define SYNCSCOPE_AGENT_EXPLORE_LOOPS_H

#include "agent/explore/thread_table.h"

/* The thread is about to run a transition; or it has finished one, and `next` is its next step. */
void loops_begin_transition(const struct explored_thread *thread);
bool loops_end_transition(const struct explored_thread *self);

/* The calling thread has taken, or is giving back, a lock or a semaphore's permit. */
void loops_note_acquire(const volatile void *object);
void loops_note_release(const volatile void *object);

/* It has failed to take a lock. That is an effect of the holder's, whose next turn may be seen too.
 */
void loops_note_failed_try(const volatile void *object);

/* The running transition includes code whose writes to memory are not seen. */
void loops_note_unseen_code(void);

/*
 * Clears the stack below the caller. What the agent leaves there would show through the unused
 * slots of the program's next frames, and make one state of a loop look like many.
 */
void loops_clear_stack(void);

#endif
