/* Hashes of the program's state, by which loops.h tells that it has not changed. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STATE_HASH_H
#define SYNCSCOPE_AGENT_EXPLORE_STATE_HASH_H

#include "agent/explore/thread_table.h"

/* Call it once, before there is a second thread. */
void state_hash_init(void);

/* Makes malloc keep all its blocks in the main thread's heap, which is the one that is hashed. */
void state_hash_confine_heap(void);

/*
 * The calling thread's registers and stack, at the call by which the program entered the agent.
 * Returns 0 if they cannot be found, as on a coroutine's stack.
 */
uint64_t hash_of_own_state(void);

/*
 * The variables of every module, and the heap. The second adds the stacks of all threads but one.
 * Each is a sum over words, so the differences that several writes make to it can be added up.
 */
uint64_t hash_of_variables(void);
uint64_t hash_of_shared_memory(const struct explored_thread *excluded);

#endif
