/* A hold: the record that one thread has acquired one lock, and has not yet released it. */
#ifndef SYNCSCOPE_AGENT_CHECK_HOLD_H
#define SYNCSCOPE_AGENT_CHECK_HOLD_H

#include "agent/check/object.h"
#include "agent/stack.h"
#include "model/finding_message.h"

enum hold_flags {
    HOLD_YIELDS = 1,    /* a new reader of this lock queues behind a waiting writer */
    HOLD_SHARED = 2,    /* the lock is process-shared */
    HOLD_ROBUST = 4,    /* the mutex is robust, so its holder may exit */
    HOLD_UNORDERED = 8, /* it makes no lock-order edges, and is not a gate lock */
    HOLD_INVERTED = 16, /* acquiring it closed a cycle in the lock order */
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
 * A hold becomes invalid when its lock is destroyed, or another thread unlocks it. One whose object
 * has not been looked up counts as valid.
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

/* A hash of the lock and the mode. The sum of these is a hash of a set of holds. */
static inline uint64_t hold_hash(const struct hold *hold)
{
    return hold->mode.reads ? hold->serial << 31 | hold->serial >> 33 : hold->serial;
}

#endif
