/*
 * The identities under which the profile lists the objects that threads wait for. All are called
 * locks here, condvars and futexes included. Call these inside the guard.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_LOCKS_H
#define SYNCSCOPE_AGENT_PROFILE_LOCKS_H

#include <sync/observer.h>

#include "agent/events.h"
#include "agent/stack.h"
#include "model/profile.h"

/*
 * A stack may be the first to wait for this many distinct locks. Any more are merged into one
 * *pool* for that stack, so that a program which keeps allocating locks does not keep growing its
 * profile.
 */
enum {
    LOCKS_PER_STACK = 256
};

struct lock_identity {
    uintptr_t address;                  /* 0 for a pool */
    const struct stack *pool;           /* the stack whose pool this is, or NULL */
    const struct loaded_module *module; /* set only after a dlclose, when addresses are reused */
    uint32_t kind, bit;
    char name[SYNC_NAME_SIZE];
};

/* It is interned with its identity as the key, and is never freed. */
struct known_lock {
    struct interned interned;
    const struct loaded_module *module; /* if it is a global variable */
    uint32_t expected;                  /* for a futex, the value that its first waiter expected */
    _Atomic uint32_t flags;             /* enum lock_flags */
};

static inline const struct lock_identity *lock_identity(const struct known_lock *lock)
{
    return lock->interned.key;
}

/* Finds or adds the lock that `stack` waits for. Returns NULL if there is no memory. */
struct known_lock *lock_identify(const struct wait *wait, const struct stack *stack);

static inline struct known_lock *lock_identify_mutex(const volatile void *mutex,
                                                     const struct stack *stack)
{
    return lock_identify(&(struct wait){.object = {.address = mutex, .kind = KIND_MUTEX}}, stack);
}

static inline uint32_t lock_flags(const struct known_lock *lock)
{
    return atomic_load_explicit(&lock->flags, memory_order_relaxed);
}

static inline bool lock_is_hot(const struct known_lock *lock)
{
    return lock && (lock_flags(lock) & LOCK_SAMPLED);
}

static inline void lock_set_flag(struct known_lock *lock, uint32_t flag)
{
    if (!(lock_flags(lock) & flag))
        atomic_fetch_or_explicit(&lock->flags, flag, memory_order_relaxed);
}

#endif
