/*
 * Recovers a function that a tail call has removed from the stack.
 *
 * A function whose last act is an unlock jumps to it, and has left the stack by the time the
 * wrapper runs. Yet it is the function to blame for the hold. So we decode the call instruction in
 * its caller.
 */
#ifndef SYNCSCOPE_AGENT_TAIL_CALL_H
#define SYNCSCOPE_AGENT_TAIL_CALL_H

#include <stdint.h>

/* The target of the call that precedes `return_address`, through any PLT stub. 0 if unknown. */
uintptr_t call_target(uintptr_t return_address);

#endif
