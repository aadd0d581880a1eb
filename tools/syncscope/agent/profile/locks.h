/* Who is who among the objects that threads wait for. Call these inside the guard. */
#ifndef SYNCSCOPE_AGENT_PROFILE_LOCKS_H
#define SYNCSCOPE_AGENT_PROFILE_LOCKS_H

#include <sync/observer.h>

#include "agent/events.h"
#include "agent/stack.h"

/*
 * So many locks that one stack is the first to wait for are told apart. The rest make one pool, so
 * a program that keeps allocating locks does not keep growing its profile.
 */
enum {
    LOCKS_PER_STACK = 256
};

struct lock_identity {
    uintptr_t address;        /* 0 for a pool */
    const struct stack *pool; /* or NULL */
    const struct loaded_module *module;
    uint32_t kind, bit;
    char name[SYNC_NAME_SIZE];
};

/* It lasts as long as the process. */
struct known_lock {
    struct interned interned;
    const struct loaded_module *module; /* if it is a global variable */
    uint32_t expected;                  /* of a futex: by its first waiter */
    _Atomic uint32_t flags;             /* enum lock_flags */
};

static inline const struct lock_identity *lock_identity(const struct known_lock *lock)
{
    return lock->interned.key;
}

/* NULL if there is no memory. */
struct known_lock *lock_identify(const struct wait *wait, const struct stack *stack);

static inline uint32_t lock_flags(const struct known_lock *lock)
{
    return atomic_load_explicit(&lock->flags, memory_order_relaxed);
}

static inline void lock_set_flag(struct known_lock *lock, uint32_t flag)
{
    if (!(lock_flags(lock) & flag))
        atomic_fetch_or_explicit(&lock->flags, flag, memory_order_relaxed);
}

#endif
