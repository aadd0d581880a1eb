/*
 * The locks, condvars and semaphores that the program has used, by address. Call these inside the
 * guard, but for objects_may_be_in().
 *
 * An object lasts until it is destroyed, freed or found to have been replaced. Its record is then
 * used again for another, and never unmapped. So any thread may read a record at any time, and
 * tells by the serial whether it is still the one that it knew.
 *
 * Records hang from a radix tree over the address space. A free() thus finds those in its block
 * with no lock, and at once if there are none.
 */
#ifndef SYNCSCOPE_AGENT_CHECK_OBJECTS_H
#define SYNCSCOPE_AGENT_CHECK_OBJECTS_H

#include <sync/observer.h>

#include "agent/events.h"
#include "agent/stack.h"
#include "model/finding.h"

/* An object's place in the graph of order.c, under that file's lock. */
struct vertex {
    int64_t level;
    struct edge *out, *in;
};

struct known_object {
    struct known_object *_Atomic next;
    _Atomic uintptr_t address;
    _Atomic uint64_t serial; /* even, random in appearance, and 0 once the object has gone */
    struct details *details;
    struct vertex vertex;
    /* Of a lock, where a thread with many holds has this one. Of anything else, its waiters. */
    _Atomic uint32_t number;
    _Atomic uint16_t tag;
    _Atomic bool ordered; /* it may have edges */
    bool in_cycle;        /* as `vertex` */
};

/* A tag is the object's kind and bit, and these for a lock that a vanished thread still holds. */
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

enum {
    /* A serial has so many bits of the hash of its object's address, above its lowest two. */
    SERIAL_ADDRESS_BITS = 22,
    DOUBT_BITS = 14,
};

/* It is set before the first object is added, to a number that differs from run to run. */
extern AGENT_HIDDEN uint64_t serial_salt;

/*
 * A bit for each hash of an address at which a stamp may have outlasted its object. None is
 * cleared.
 */
extern AGENT_HIDDEN _Atomic uint64_t doubted_stamps[(1 << DOUBT_BITS) / 64];

static inline uint64_t serial_bits_of(const volatile void *address)
{
    const uint64_t hash = ((uintptr_t)address + serial_salt) * UINT64_C(0x9e3779b97f4a7c15);

    return (hash >> (64 - SERIAL_ADDRESS_BITS) | 1) << 2;
}

/*
 * object_forget() does this itself. Whoever next takes the lock is ordered after it by the program.
 */
void stamp_doubt(const volatile void *address);

static inline bool stamp_is_doubted(const volatile void *address)
{
    const size_t bit = sync_impl_hash(address, DOUBT_BITS);

    return atomic_load_explicit(&doubted_stamps[bit / 64], memory_order_relaxed) >> bit % 64 & 1;
}

/*
 * Whether a lock's stamp is the serial of an object that is at that address now. A stamp that was
 * copied from another lock, or left by another run, passes once in two million times.
 */
static inline bool stamp_is_current(uint64_t stamp, const volatile void *address)
{
    return (stamp & ((UINT64_C(1) << SERIAL_ADDRESS_BITS) - 1) << 2) == serial_bits_of(address) &&
           !stamp_is_doubted(address);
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

/* Takes no lock. It may miss the object, and does if that is abandoned. */
struct known_object *object_peek(const volatile void *address, uint16_t tag);

/* NULL if there is none. */
struct known_object *object_find(const volatile void *address, uint16_t tag);

/*
 * Adds it if need be. `stamp` is NULL, or the spare word of a mutex or rwlock, which the program
 * can only set to zero. It is given the serial, and any other value shows that the memory has been
 * reused. NULL if there is no memory.
 */
struct known_object *object_get(const volatile void *address, uint16_t tag, uint64_t *stamp);

/* Whether its stamp is gone from its memory, or that from the process. It takes a system call. */
bool object_is_stale(const struct known_object *object);

/* Does nothing unless it still has that serial. */
void object_forget(struct known_object *object, uint64_t serial);

bool objects_may_be_in(uintptr_t start, size_t size);

/* Forgets those that begin in the range. `last_look` sees each one first, with no lock held. */
void objects_forget_range(uintptr_t start, size_t size,
                          void (*last_look)(void *context, struct known_object *object),
                          void *context);

/* What few objects have. All zero is none. */
struct details {
    char name[SYNC_NAME_SIZE];
    struct last_wake {
        const struct stack *site;
        struct thread_identity who;
        bool woke_nobody;
    } wake;
    /* Of a condvar, its signals, with a broadcast counted as 2^32. Of a barrier, its arrivals. */
    uint64_t count;
};

struct details object_details(const volatile void *address, uint16_t tag);
void object_set_name(struct known_object *object, const char *name);

#define UNKNOWN_COUNT UINT64_MAX

/* Adds to the count. Returns what that was before, or UNKNOWN_COUNT. `wake` may be NULL. */
uint64_t object_count(struct known_object *object, uint64_t more, const struct last_wake *wake);

/* In a child of fork. */
void objects_after_fork(void);

#endif
