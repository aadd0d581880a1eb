/* Tells whether an address is on the stack that the calling thread was started with. */
#ifndef SYNCSCOPE_AGENT_STACK_BOUNDS_H
#define SYNCSCOPE_AGENT_STACK_BOUNDS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* The size of the stack of a thread with those attributes, which may be NULL. Never 0. */
size_t stack_size_of(const pthread_attr_t *attributes);

/* Records the bounds of the calling thread's stack. `size` is 0 for the main thread. */
void stack_note_own(size_t size);

/* False for a coroutine's stack, and on a thread that has not called stack_note_own(). */
bool stack_is_own(const volatile void *address);

#endif
