/* Only a run that is to be explained captures stacks. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_EXPLAINED_STACK_H
#define SYNCSCOPE_AGENT_EXPLORE_EXPLAINED_STACK_H

#include "agent/explore/control_block.h"
#include "agent/stack.h"

/* Returns the calling thread's stack, or NULL in any other run. */
static inline const struct stack *explained_stack(void)
{
    const struct stack *stack = NULL;
    struct guard guard;

    if (control_block->request.reports && guard_enter(&guard)) {
        stack = stack_capture(0);
        guard_leave(&guard);
    }
    return stack;
}

#endif
