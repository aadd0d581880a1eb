/* What the parking lot needs to know about a key's kind. */
#ifndef SYNC_PARKINGLOT_KEYS_H
#define SYNC_PARKINGLOT_KEYS_H

#include <sync/parkinglot.h>

#include "platform/platform.h"

/* Nodes of these kinds are records, not sleepers. The second is added to the kind of the wait. */
#define SYNC_KIND_LOAN 0x40000000U
#define SYNC_KIND_OBSERVED 0x80000000U
#define SYNC_KIND_RECORDS (SYNC_KIND_LOAN | SYNC_KIND_OBSERVED)

/* Whether its wakers consult the slot. The others keep a waiter bit, or always lock the bucket. */
static inline bool sync_key_uses_slot(sync_park_key_t key)
{
    return key.kind == SYNC_PARK_KIND_ATOMIC || key.kind == SYNC_PARK_KIND_RWLOCK_READ ||
           key.kind == SYNC_PARK_KIND_RWLOCK_DRAIN;
}

static inline void sync_key_check(sync_park_key_t key, const char *operation)
{
    if (key.kind > SYNC_PARK_KIND_USER_MAX && key.kind != SYNC_PARK_KIND_ATOMIC)
        sync_platform_die(operation, key.address, -1, "the key's kind is reserved for libsync");
}

#endif
