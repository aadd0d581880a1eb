/* Reports a crash, from a handler that takes the place of the signal's default action. */
#ifndef SYNCSCOPE_AGENT_CHECK_CRASH_H
#define SYNCSCOPE_AGENT_CHECK_CRASH_H

void crash_start(void);

/*
 * Gives the calling thread an alternate signal stack, unless it has one, so that a stack overflow
 * can be reported. `*stack` is memory from an earlier call to reuse, or NULL to have some mapped.
 */
void signal_stack_install(void **stack);
void signal_stack_remove(void *stack);

#endif
