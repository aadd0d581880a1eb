/* One thread's hold on one lock. */
#ifndef SYNCSCOPE_AGENT_CHECK_HOLD_H
#define SYNCSCOPE_AGENT_CHECK_HOLD_H

#include "agent/check/objects.h"

enum hold_flags {
    HOLD_YIELDS = 1,    /* a reader that queues behind a waiting writer */
    HOLD_SHARED = 2,    /* with other processes */
    HOLD_ROBUST = 4,    /* so its holder may end */
    HOLD_UNORDERED = 8, /* it makes no edges, and is no gate */
    HOLD_INVERTED = 16, /* taking it closed a cycle */
};

struct hold {
    const volatile void *address;
    struct known_object *object; /* or NULL, until it is looked up */
    const struct stack *site;    /* or NULL */
    uint64_t serial;
    struct lock_mode mode;
    uint32_t flags;
};

/*
 * A hold is void once its lock has gone, or another thread has unlocked it. One whose object has
 * not been looked up passes for valid.
 */
static inline bool hold_is_valid(const struct hold *hold)
{
    return hold->serial && (!hold->object || object_serial(hold->object) == hold->serial);
}

static inline bool hold_is_on(const struct hold *hold, const volatile void *address,
                              struct lock_mode mode)
{
    return hold->address == address && tag_of(hold->mode) == tag_of(mode);
}

/* A hash of the lock and the mode, which is good to be summed. */
static inline uint64_t hold_weight(const struct hold *hold)
{
    return hold->mode.reads ? hold->serial << 31 | hold->serial >> 33 : hold->serial;
}

#endif
