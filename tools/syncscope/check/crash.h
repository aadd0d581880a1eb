/*
 * Reports a crash, by a handler that stands in for the default action of the signals that mean
 * one. The program sees that action in its place, and can replace it.
 */
#ifndef SYNCSCOPE_CHECK_CRASH_H
#define SYNCSCOPE_CHECK_CRASH_H

#include <stdbool.h>

void crash_start(void);

/* Gives the thread a stack for the handler, unless it has one. `*stack` is NULL, or an earlier one.
 */
void crash_enter_stack(void **stack);
void crash_leave_stack(void *stack);

/* For a signal that can come while every thread waits. It may have to be one without SA_RESTART. */
bool program_has_handler(bool that_interrupts);

/* Whether its handler of SIGALRM is sure to run. */
bool program_awaits_alarm(void);

#endif
