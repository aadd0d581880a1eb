/*
 * Other libraries build their locks from condvars, semaphores and futexes, whose waits would count
 * as idle. This tells which lock such a wait is really for.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_RECOGNIZE_H
#define SYNCSCOPE_AGENT_PROFILE_RECOGNIZE_H

#include "agent/profile/aliases.h"
#include "agent/stack.h"

/*
 * Changes `wait` and *stack to what the profile is to show, and adds any aliases that the wait
 * needs. Call it inside the guard.
 */
void recognize_wait(const void *token, struct wait *wait, const struct stack **stack,
                    struct alias_list *aliases);

/* The stack to blame for a release of an object of that kind. NULL if there is no memory. */
const struct stack *capture_holder(const struct release *release);

#endif
