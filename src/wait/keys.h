/* The kinds of queue that the primitives use, beyond the public ones in sync/parkinglot.h. */
#ifndef SYNC_WAIT_KEYS_H
#define SYNC_WAIT_KEYS_H

#include <sync/parkinglot.h>

/* Each of these bits is added to an object's own kind, to name a second queue at its address. */

/* The one waiter to which a lock is on offer: see microlock/handoff.h. */
#define SYNC_KIND_OFFER 0x20000000U

/* The release queue of a lock or a semaphore. Every release wakes all the waiters in it. */
#define SYNC_KIND_RELEASE 0x10000000U

/* A waiter that no waker dequeues. It only shows that a thread sleeps on the object's own word. */
#define SYNC_KIND_ON_WORD 0x08000000U

static inline sync_park_key_t sync_release_key(sync_park_key_t key)
{
    return sync_park_key(key.address, key.kind | SYNC_KIND_RELEASE);
}

/*
 * Whether the key's wakers consult the slot, so that its waiters must always be armed. Other
 * objects keep a waiter bit of their own, or arm their waiters only at times, as the locks do.
 */
static inline bool sync_key_uses_slot(sync_park_key_t key)
{
    return key.kind == SYNC_PARK_KIND_ATOMIC || key.kind == SYNC_PARK_KIND_SEMAPHORE ||
           key.kind == SYNC_PARK_KIND_RWLOCK_READ || key.kind == SYNC_PARK_KIND_RWLOCK_DRAIN ||
           (key.kind & SYNC_KIND_RELEASE);
}

#endif
