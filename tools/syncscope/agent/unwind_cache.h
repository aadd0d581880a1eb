/*
 * Recognizes a stack that the thread has had before, without unwinding it.
 *
 * The stack pointer and the code address decide where a frame keeps its return address, and that
 * address decides the same for the caller. So the stacks seen from one stack pointer form a trie:
 * each step names a slot to read, and the value in it chooses the next step.
 *
 * A frame that switches stacks breaks the rule, and so does one that uses alloca if two of its
 * sizes cancel out to the same stack pointer. A stale slot is then read, and costs a wrong frame if
 * it still holds its old value. So that it is still mapped, a slot is remembered only if it is just
 * above the last, or on the thread's own stack.
 */
#ifndef SYNCSCOPE_AGENT_UNWIND_CACHE_H
#define SYNCSCOPE_AGENT_UNWIND_CACHE_H

#include "agent/stack.h"
#include "base/table.h"

struct raw_frame {
    uintptr_t return_address;
    uintptr_t function;
    const uintptr_t *slot; /* where the return address is kept, or NULL if that is not known */
};

/* All zero is empty. */
struct unwind_cache {
    struct table steps;
    unsigned epoch;
};

/* `slot` is that of the innermost frame, and `variant` is any further part of the key. For a site,
 * `trail` is filled in, or emptied; for a whole stack it is NULL. */
const struct stack *unwind_cache_find(struct unwind_cache *cache, const uintptr_t *slot,
                                      uintptr_t variant, struct site_key *site_key);

/* Innermost first. It does nothing if a slot is not known, or there is no memory. */
void unwind_cache_add(struct unwind_cache *cache, const struct raw_frame *frames, size_t depth,
                      uintptr_t variant, const struct stack *stack);

void unwind_cache_clear(struct unwind_cache *cache);

#endif
