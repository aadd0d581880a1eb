/*
 * Recognizes a stack that the thread has had before, without unwinding it.
 *
 * The stack pointer and the code address determine the *slot* in which a frame keeps its return
 * address, and that return address determines the same for the caller. So the stacks that were seen
 * from one stack pointer form a trie: each node names a slot to read, and the value in that slot
 * selects the child.
 *
 * A frame that switches stacks breaks this rule. So do frames that use alloca, if their sizes add
 * up to the same stack pointer in two ways. A stale slot is then read, and gives a wrong frame if
 * it still holds its old value. To be sure that such a slot is still mapped, a stack is cached only
 * if each slot is within a page of the previous one, or is on the thread's own stack.
 */
#ifndef SYNCSCOPE_AGENT_UNWIND_CACHE_H
#define SYNCSCOPE_AGENT_UNWIND_CACHE_H

#include "agent/site_key.h"
#include "base/table.h"

struct stack;

struct raw_frame {
    uintptr_t return_address;
    uintptr_t function;
    const uintptr_t *slot; /* where the return address is kept, or NULL if that is not known */
};

/* All zero is empty. */
struct unwind_cache {
    struct table nodes;
    unsigned epoch;
};

/*
 * Returns NULL on a miss. `slot` is the return slot of the innermost frame, and `variant` is an
 * extra word of the key. `site_key` may be NULL; if not, it is filled in on a hit and cleared on a
 * miss.
 */
const struct stack *unwind_cache_find(struct unwind_cache *cache, const uintptr_t *slot,
                                      uintptr_t variant, struct site_key *site_key);

/* `frames` is innermost first. It does nothing if a slot is unknown, or if there is no memory. */
void unwind_cache_add(struct unwind_cache *cache, const struct raw_frame *frames, size_t depth,
                      uintptr_t variant, const struct stack *stack);

void unwind_cache_clear(struct unwind_cache *cache);

#endif
