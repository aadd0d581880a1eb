/* The agent's mapping of the control block, the memory that it shares with the command. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_CONTROL_BLOCK_H
#define SYNCSCOPE_AGENT_EXPLORE_CONTROL_BLOCK_H

#include <sys/types.h>

#include "agent/guard.h"
#include "model/control_block.h"

extern AGENT_HIDDEN struct control_block *control_block;

/* `location` has the command's process id in its high half, and a descriptor of its in the low. */
bool control_block_map(uint64_t location);

/* The number of steps that this run has taken. */
static inline uint32_t run_steps(void)
{
    return atomic_load_explicit(&control_block->result.steps, memory_order_relaxed);
}

/* Whether it replays a schedule of version 1, and so must offer just the choices that that did. */
static inline bool run_is_of_version_1(void)
{
    return control_block->conditions.version == 1;
}

/* See `exact_steps` in the conditions. */
static inline bool run_is_exact(void)
{
    return run_steps() < control_block->conditions.exact_steps;
}

/* The process that makes this run, or 0 if none has begun. */
static inline pid_t run_process(void)
{
    return atomic_load_explicit(&control_block->result.process, memory_order_relaxed);
}

#endif
