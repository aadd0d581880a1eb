/* Captures the calling thread's stack, as raw addresses. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_STACK_H
#define SYNCSCOPE_AGENT_STACK_H

#include "agent/modules.h"
#include "agent/site_key.h"
#include "agent/stack_bounds.h"

/* Stacks are interned: equal stacks are one object, which is never changed or freed. */
struct stack {
    struct interned interned;
    unsigned handler_depth;  /* how many signal handlers it is inside */
    bool may_be_in_handler;  /* it is in one, or is too incomplete to tell */
    bool interrupts_wrapper; /* it is in a handler that has interrupted a wrapped call */
};

/* Outermost first. An incomplete stack begins with an entry that is all zero. */
static inline const struct code_address *stack_frames(const struct stack *stack)
{
    return stack->interned.key;
}

static inline size_t stack_depth(const struct stack *stack)
{
    return stack->interned.key_size / sizeof(struct code_address);
}

/*
 * `hidden` is 0, or an address in the module whose frames are left out of every stack. Unless
 * `keep_recursion` is set, a function that calls itself keeps only its innermost and outermost
 * frame.
 */
void stack_configure(uintptr_t hidden, bool keep_recursion);

/*
 * Returns NULL if there is no memory.
 *
 * `taken_at` is normally 0. If a lock is being released, and the function that took it is no longer
 * on the stack, it is the return address of the call that took the lock. That function is then put
 * back as the innermost frame; see tail_call.h.
 */
const struct stack *stack_capture(uintptr_t taken_at);

/*
 * Captures only the call site (see site_key.h), and fills in or clears its key. `slot` is the
 * caller's own return_slot(). Returns NULL if there is no memory.
 */
const struct stack *stack_capture_site(const uintptr_t *slot, struct site_key *site_key);

/* A stack with those frames, outermost first, in place of `native`. NULL if there is no memory. */
const struct stack *stack_with_frames(const struct stack *native, const struct code_address *frames,
                                      size_t depth);

/* Frees the calling thread's unwind cache. */
void stack_free_cache(void);

#endif
