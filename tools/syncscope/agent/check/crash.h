/* Reports a crash, from a handler that stands in for the default action of its signal. */
#ifndef SYNCSCOPE_AGENT_CHECK_CRASH_H
#define SYNCSCOPE_AGENT_CHECK_CRASH_H

void crash_start(void);

/*
 * Gives the thread a stack for the handler, unless it has one. `*stack` is NULL, or an earlier one.
 */
void crash_enter_stack(void **stack);
void crash_leave_stack(void *stack);

#endif
