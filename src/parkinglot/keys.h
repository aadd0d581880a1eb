/* What the parking lot needs to know about a key's kind. */
#ifndef SYNC_PARKINGLOT_KEYS_H
#define SYNC_PARKINGLOT_KEYS_H

#include <sync/parkinglot.h>

#include "platform/platform.h"

/*
 * Nodes of these kinds are records, not sleepers. OBSERVED and OFFER are added to an object's kind.
 */
#define SYNC_KIND_LOAN 0x40000000U
#define SYNC_KIND_OBSERVED 0x80000000U
#define SYNC_KIND_OFFER 0x20000000U
#define SYNC_KIND_RECORDS (SYNC_KIND_LOAN | SYNC_KIND_OBSERVED | SYNC_KIND_OFFER)

/* These two are added to an object's kind too. See sync_release_key() for the first. */
#define SYNC_KIND_RELEASE 0x10000000U

/*
 * For a node that no waker claims. It only shows that its thread sleeps on the object's own word.
 */
#define SYNC_KIND_ON_WORD 0x08000000U

/* Beside its own queue, a lock or a semaphore has one whose every sleeper each release wakes. */
static inline sync_park_key_t sync_release_key(sync_park_key_t key)
{
    return sync_park_key(key.address, key.kind | SYNC_KIND_RELEASE);
}

/*
 * Whether its wakers consult the slot. The others keep a waiter bit, or always look in the bucket.
 */
static inline bool sync_key_uses_slot(sync_park_key_t key)
{
    return key.kind == SYNC_PARK_KIND_ATOMIC || key.kind == SYNC_PARK_KIND_SEMAPHORE ||
           key.kind == SYNC_PARK_KIND_RWLOCK_READ || key.kind == SYNC_PARK_KIND_RWLOCK_DRAIN ||
           (key.kind & SYNC_KIND_RELEASE);
}

static inline void sync_key_check(sync_park_key_t key, const char *operation)
{
    if (key.kind > SYNC_PARK_KIND_USER_MAX && key.kind != SYNC_PARK_KIND_ATOMIC)
        sync_platform_die(operation, key.address, -1, "the key's kind is reserved for libsync");
}

#endif
