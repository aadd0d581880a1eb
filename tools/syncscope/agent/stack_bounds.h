/* Tells whether an address is on the stack that the calling thread was started with. */
#ifndef SYNCSCOPE_AGENT_STACK_BOUNDS_H
#define SYNCSCOPE_AGENT_STACK_BOUNDS_H

#include <stdbool.h>
#include <stddef.h>

/* Records the bounds of the calling thread's stack. `size` is 0 for the main thread. */
void stack_note_own(size_t size);

/* False for a coroutine's stack, and on a thread that has not called stack_note_own(). */
bool stack_is_own(const volatile void *address);

#endif
