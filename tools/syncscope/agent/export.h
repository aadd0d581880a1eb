/* Puts the agent's modules and stacks in a profile's tables. Each returns false without memory. */
#ifndef SYNCSCOPE_AGENT_EXPORT_H
#define SYNCSCOPE_AGENT_EXPORT_H

#include "agent/stack.h"
#include "model/profile.h"

/* NULL gives NO_ROW. */
bool export_module(struct profile *profile, const struct loaded_module *module, uint32_t *row);

/* Moves `node` to its child for that frame. */
bool export_frame(struct profile *profile, uint32_t *node, struct code_address code);

bool export_stack(struct profile *profile, const struct stack *stack, uint32_t *node);

#endif
