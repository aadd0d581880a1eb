/*
 * A function that ends in an unlock jumps to it, and so has left the stack by then. That function
 * is the very one to blame, so we look at the call that its caller made.
 */
#ifndef SYNCSCOPE_AGENT_TAIL_CALL_H
#define SYNCSCOPE_AGENT_TAIL_CALL_H

#include <stdint.h>

/* The function that the call before `return_address` went to, past any PLT. 0 if not known. */
uintptr_t call_target(uintptr_t return_address);

#endif
