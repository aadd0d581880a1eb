/* The switches of a run that is to be explained. In any other run these do nothing. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_TRACE_H
#define SYNCSCOPE_AGENT_EXPLORE_TRACE_H

#include "agent/explore/thread.h"
#include "agent/stack.h"

/* `unusual` if it is a deviation. After an OP_PICK_, `next` is `self`. */
void story_note_switch(const struct explored_thread *self, const struct explored_thread *next,
                       bool yields, bool unusual);

/* The calling thread's stack, or NULL. */
const struct stack *story_stack(void);

/* After an OP_PICK_VALUE: the store that the thread did not see. */
void story_note_unseen_store(const struct explored_thread *author, const struct stack *stack);

/* Inside the guard. Only the first call sends anything. */
void story_send(void);

#endif
