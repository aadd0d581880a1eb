/* What the public calls need to know about a key's kind. */
#ifndef SYNC_PARKINGLOT_KEYS_H
#define SYNC_PARKINGLOT_KEYS_H

#include <sync/parkinglot.h>

#include "platform/platform.h"

/* Whether its wakers consult the slot. Those of a user's kind always lock the bucket. */
static inline bool sync_key_uses_slot(sync_park_key_t key)
{
    return key.kind == SYNC_PARK_KIND_ATOMIC;
}

static inline void sync_key_check(sync_park_key_t key, const char *operation)
{
    if (key.kind > SYNC_PARK_KIND_USER_MAX && key.kind != SYNC_PARK_KIND_ATOMIC)
        sync_platform_die(operation, key.address, -1, "the key's kind is reserved for libsync");
}

#endif
