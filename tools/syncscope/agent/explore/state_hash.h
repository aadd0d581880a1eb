/* Hashes of the program's state, by which loops.h tells that it has not changed. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STATE_HASH_H
#define SYNCSCOPE_AGENT_EXPLORE_STATE_HASH_H

#include "agent/explore/thread_table.h"

/* Call it once, before there is a second thread. */
void state_hash_init(void);

/* Makes malloc keep all its blocks in the main thread's heap, which is the one that is hashed. */
void state_hash_confine_heap(void);

/* False if the program may keep variables in memory that these hashes leave out. */
bool state_hash_is_complete(void);

/* The part of a thread's stack that has the program's frames. */
struct own_stack {
    uintptr_t start, end;
};

/*
 * The calling thread's registers, stack and thread-local data, at the call by which the program
 * entered the agent. Returns 0 if they cannot be found, as on a coroutine's stack.
 */
uint64_t hash_of_own_state(struct own_stack *stack);

/* What is still in use of that part, for a thread that is at a scheduling point. */
uint64_t hash_of_stopped_stack(const struct explored_thread *thread, struct own_stack stack);

/*
 * The variables of every module, and the heap. The second adds the stacks of all threads but one.
 * Each is a sum over words, so the differences that several writes make to it can be added up.
 */
uint64_t hash_of_variables(void);
uint64_t hash_of_shared_memory(const struct explored_thread *excluded);

#endif
