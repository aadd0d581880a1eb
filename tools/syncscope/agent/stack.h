/* The calling thread's stack, as raw addresses. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_STACK_H
#define SYNCSCOPE_AGENT_STACK_H

#include <stdatomic.h>

#include "agent/modules.h"

struct code_address {
    const struct loaded_module *module; /* or NULL */
    uintptr_t address;                  /* inside the call instruction */
};

/* Equal stacks are one object, which lasts as long as the process. */
struct stack {
    struct interned interned;
    bool may_be_in_handler;      /* of a signal */
    _Atomic uint32_t lock_count; /* for profile/locks.c */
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

/* Frames in the module of `hidden` are left out of every stack. It may be 0. */
void stack_configure(uintptr_t hidden, bool keep_recursion);

/*
 * NULL if there is no memory. `taken_at` is 0, or the return address of the call that took the lock
 * which is now released, if that call's caller has left the stack. See tail_call.h.
 */
const struct stack *stack_capture(uintptr_t taken_at);

/* Frees what the thread remembers of its stacks. */
void stack_forget(void);

#endif
