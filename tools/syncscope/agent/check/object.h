/*
 * The checker's record of one lock, condvar, semaphore or barrier. objects.h finds them by address.
 *
 * An object lasts until it is destroyed, freed or found to have been replaced. Its record is then
 * reused for another, and is never unmapped. So any thread may read a record at any time, and can
 * tell by the serial whether it still describes the same object.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_OBJECT_H
#define SYNCSCOPE_AGENT_CHECK_OBJECT_H

#include "agent/events.h"

/* The object's node in the lock-order graph. The lock in edges.h guards it. */
struct vertex {
    int64_t level; /* see levels.c */
    struct edge *out, *in;
};

struct known_object {
    struct known_object *_Atomic next;
    _Atomic uintptr_t address;
    _Atomic uint64_t serial; /* see serial.h. 0 once the object has gone */
    struct details *details; /* or NULL */
    struct vertex vertex;
    union {
        _Atomic uint32_t hold_index;   /* of a lock: a hint for a holder with many holds */
        _Atomic uint32_t waiter_count; /* of anything else */
    };
    _Atomic uint16_t tag;
    _Atomic bool is_in_graph; /* it may have lock-order edges */
    bool in_cycle;            /* guarded as `vertex` is */
};

/*
 * A tag tells apart the objects at one address: it is the kind, and the bit of a bit lock. These
 * flags are added for a lock that is held by a thread that has exited or was lost in fork.
 */
enum {
    TAG_ABANDONED_READING = 1 << 14,
    TAG_ABANDONED_WRITING = 1 << 15,
    TAG_IDENTITY = TAG_ABANDONED_READING - 1,
};

static inline uint16_t tag_of(struct lock_mode mode)
{
    return (uint16_t)(mode.kind | mode.bit << 8);
}

static inline uint64_t object_serial(const struct known_object *object)
{
    return atomic_load_explicit(&object->serial, memory_order_relaxed);
}

/* NULL once the object has gone. */
static inline const volatile void *object_address(const struct known_object *object)
{
    return (const void *)atomic_load_explicit(&object->address, memory_order_relaxed);
}

static inline struct lock_mode object_mode(const struct known_object *object, bool reads)
{
    const unsigned tag = atomic_load_explicit(&object->tag, memory_order_relaxed) & TAG_IDENTITY;

    return (struct lock_mode){(uint8_t)tag, (uint8_t)(tag >> 8), .reads = reads};
}

#endif
