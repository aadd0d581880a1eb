/*
 * Tells the command which states the program's atomic variables go through in a run of a search.
 * host/corpus.h says what it does with them.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_REACHED_STATES_H
#define SYNCSCOPE_AGENT_EXPLORE_REACHED_STATES_H

#include "agent/explore/atomic_value.h"

/* The calling thread changes the value of an atomic variable. */
void reached_states_note_change(const volatile void *address, struct atomic_value value);

#endif
