/*
 * Tells whether a run that is near its limit of steps is polling under a lock, or working under
 * one. In code that is not instrumented the two take the same steps, so this compares the program's
 * state at some lock calls with its state a tenth of the run earlier.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_REPETITION_H
#define SYNCSCOPE_AGENT_EXPLORE_REPETITION_H

#include <stdbool.h>

/* The calling thread has taken a lock. */
void repetition_note_lock(void);

/* Whether every thread that took locks at the end of the run was in a state that it had been in. */
bool repetition_is_found(void);

#endif
