/*
 * The schedule trace: the list of thread switches that a report shows. Only a run that is to be
 * explained keeps one, and in any other run these functions do nothing.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_TRACE_H
#define SYNCSCOPE_AGENT_EXPLORE_TRACE_H

#include "agent/explore/thread_table.h"
#include "agent/stack.h"

/* For an OP_PICK_WAITER or OP_PICK_VALUE, which switches no thread, `next` is `self`. */
void trace_note_switch(const struct explored_thread *self, const struct explored_thread *next,
                       bool yields, bool is_deviation);

/* Returns the calling thread's stack, or NULL if no trace is kept. */
const struct stack *trace_capture_stack(void);

/* Adds to the OP_PICK_VALUE just noted: the store that the load did not see, and its thread. */
void trace_note_unseen_store(const struct explored_thread *writer, const struct stack *stack);

/* Sends the trace to the command, unless it has been sent. Call it inside the guard. */
void trace_send(void);

#endif
