/* The calling thread's stack, as raw addresses. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_STACK_H
#define SYNCSCOPE_AGENT_STACK_H

#include <stdatomic.h>

#include "agent/logical.h"
#include "agent/modules.h"

/* Equal stacks are one object, which lasts as long as the process. */
struct stack {
    struct interned interned;
    unsigned handler_depth;      /* how many signal handlers it is inside */
    bool may_be_in_handler;      /* also if it is incomplete */
    bool interrupts_wrapper;     /* it is in a handler that has interrupted a wrapped call */
    _Atomic uint32_t lock_count; /* for agent/profile/locks.c */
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

/* Where the call that made a frame has left its return address. NULL if that is not known. */
static inline const uintptr_t *return_slot(uintptr_t callee_frame)
{
#if defined(__x86_64__) || defined(__i386__)
    return (const uintptr_t *)callee_frame - 1;
#else
    (void)callee_frame;
    return NULL;
#endif
}

/*
 * A site is the innermost frames of a stack, the agent's own among them. A program has few enough
 * of those to keep one for every lock that it takes.
 */
enum {
    SITE_DEPTH = 10
};

/* How to recognize a site again, with no search. All zero recognizes none. */
struct site_key {
    unsigned epoch, depth;
    struct saved_return {
        const uintptr_t *slot;
        uintptr_t value;
    } frames[SITE_DEPTH];
};

static inline void site_key_clear(struct site_key *site_key)
{
    site_key->frames[0].slot = NULL;
}

static inline bool site_key_is_set(const struct site_key *site_key)
{
    return site_key->frames[0].slot != NULL;
}

/* `slot` is the caller's own return_slot(). NULL if there is no memory. */
const struct stack *stack_capture_site(const uintptr_t *slot, struct site_key *site_key);

enum {
    SITE_MATCHES = 0,
    SITE_DIFFERS = 1,
};

/*
 * Returns one of those, or else the return address at which the stack leaves the trail. A slot is
 * read only if those before it are unchanged; see memo.h.
 */
static inline uintptr_t site_key_match(const struct site_key *site_key, const uintptr_t *slot)
{
    if (!slot || site_key->frames[0].slot != slot || site_key->epoch != modules_epoch() ||
        has_logical_frames())
        return SITE_DIFFERS;
    for (unsigned i = 0; i < site_key->depth; i++) {
        if (*site_key->frames[i].slot != site_key->frames[i].value)
            return *site_key->frames[i].slot | SITE_DIFFERS;
    }
    return SITE_MATCHES;
}

/* Notes the bounds of the calling thread's own stack. `size` is 0 for the main thread. */
void stack_note_own(size_t size);

/* False for a coroutine's stack, and on a thread that has not noted its own. */
bool stack_is_own(const volatile void *address);

/* Frees what the thread remembers of its stacks. */
void stack_free_cache(void);

/* OLD NAMES, to be deleted */
#define stack_forget stack_free_cache
#define marks frames

#endif
