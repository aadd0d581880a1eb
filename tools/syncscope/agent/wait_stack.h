/*
 * The waits that a thread has begun and not ended. They form a stack, because a signal handler or
 * one of libsync's park hooks can wait inside a wait.
 *
 * A wait is known by its token, an address in the stack frame of the waiting call (see events.h).
 * Its *level* is its place on the stack, 0 for the outermost. A consumer keeps its own data about
 * the waits in an array of MAX_NESTED_WAITS entries, indexed by level.
 *
 * A longjmp or a cancellation can take a thread out of a wait without an event. So before a push,
 * pop the waits that cannot enclose the new one, and when a wait ends, pop those above it too.
 *
 * Only the thread itself changes its stack. It does so under the lock that other threads take to
 * read the stack, and may read without that lock.
 */
#ifndef SYNCSCOPE_AGENT_WAIT_STACK_H
#define SYNCSCOPE_AGENT_WAIT_STACK_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_NESTED_WAITS = 4
};

/* All zero is empty. */
struct wait_stack {
    unsigned depth;
    const void *tokens[MAX_NESTED_WAITS];
};

static inline bool wait_stack_is_full(const struct wait_stack *waits)
{
    return waits->depth == MAX_NESTED_WAITS;
}

/* Returns the level of the new wait. The stack must not be full. */
static inline unsigned wait_stack_push(struct wait_stack *waits, const void *token)
{
    waits->tokens[waits->depth] = token;
    return waits->depth++;
}

/* Returns the level of the innermost wait. The stack must not be empty. */
static inline unsigned wait_stack_top(const struct wait_stack *waits)
{
    return waits->depth - 1;
}

/* Removes the innermost wait, and returns the level that it had. The stack must not be empty. */
static inline unsigned wait_stack_pop(struct wait_stack *waits)
{
    return --waits->depth;
}

/* Finds the innermost wait with that token. Returns false if there is none. */
static inline bool wait_stack_find(const struct wait_stack *waits, const void *token,
                                   unsigned *level)
{
    for (*level = waits->depth; (*level)-- > 0;) {
        if (waits->tokens[*level] == token)
            return true;
    }
    return false;
}

/*
 * Whether the frame of the innermost wait can be a caller of the frame that `token` is in, given
 * that the call stack grows downwards. The stack must not be empty.
 */
static inline bool wait_stack_encloses(const struct wait_stack *waits, const void *token)
{
    return (uintptr_t)token < (uintptr_t)waits->tokens[wait_stack_top(waits)];
}

#endif
