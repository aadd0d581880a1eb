/*
 * Copies the agent's modules and stacks into a profile's tables, which hold no pointers and can be
 * sent to the command. Each function returns false if there is no memory.
 */
#ifndef SYNCSCOPE_AGENT_EXPORT_H
#define SYNCSCOPE_AGENT_EXPORT_H

#include "agent/stack.h"
#include "model/profile.h"

/* A NULL module gives NO_ROW. */
bool export_module(struct profile *profile, const struct loaded_module *module, uint32_t *row);

/* Advances `node` to its child for that frame, which is added if need be. */
bool export_frame(struct profile *profile, uint32_t *node, struct code_address code);

bool export_stack(struct profile *profile, const struct stack *stack, uint32_t *node);

#endif
