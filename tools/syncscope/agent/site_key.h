/*
 * A *call site* is the innermost SITE_DEPTH frames of a stack, counting the agent's own. A program
 * has few enough call sites to keep one for every lock that it takes.
 *
 * A site key lets a thread recognize a call site again without unwinding or searching. It lists the
 * *return slots* of those frames, which are the stack words that hold their return addresses, and
 * the value that each held. unwind_cache.h explains why comparing them is enough.
 */
#ifndef SYNCSCOPE_AGENT_SITE_KEY_H
#define SYNCSCOPE_AGENT_SITE_KEY_H

#include "agent/logical.h"
#include "agent/modules.h"

enum {
    SITE_DEPTH = 10
};

/* All zero matches no call site. */
struct site_key {
    unsigned epoch; /* modules_epoch() when it was made */
    unsigned depth;
    struct saved_return {
        const uintptr_t *slot;
        uintptr_t value;
    } frames[SITE_DEPTH];
};

/*
 * The return slot of the frame whose canonical frame address is given. NULL on architectures where
 * the slot has no fixed place: every stack is then unwound.
 */
static inline const uintptr_t *return_slot(uintptr_t callee_frame)
{
#if defined(__x86_64__) || defined(__i386__)
    return (const uintptr_t *)callee_frame - 1;
#else
    (void)callee_frame;
    return NULL;
#endif
}

static inline void site_key_clear(struct site_key *site_key)
{
    site_key->frames[0].slot = NULL;
}

static inline bool site_key_is_set(const struct site_key *site_key)
{
    return site_key->frames[0].slot != NULL;
}

enum {
    SITE_MATCHES = 0,
    SITE_DIFFERS = 1,
};

/*
 * Compares the calling thread's stack, from `slot` outwards, with the key. Returns SITE_MATCHES, or
 * SITE_DIFFERS if the key does not apply, or else the first return address that differs, with its
 * lowest bit set. A slot is read only if all before it match, so it is still part of the stack.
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

#endif
