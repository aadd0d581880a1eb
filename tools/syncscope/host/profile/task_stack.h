/* Adds the stack of a task that has been unwound from outside to a profile. */
#ifndef SYNCSCOPE_HOST_PROFILE_TASK_STACK_H
#define SYNCSCOPE_HOST_PROFILE_TASK_STACK_H

#include "host/inspect/target.h"

/* Returns its node. As in the agent's stacks, Python's frames replace those of the interpreter. */
uint32_t add_task_stack(struct profile *profile, struct task *task);

/* Adds a frame that is no function but a remark, as the callee of `node`. Returns its node. */
uint32_t add_remark_frame(struct profile *profile, uint32_t node, const char *remark);

#endif
