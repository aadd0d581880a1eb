/* For tests and measurements that need addresses to collide, or a slot in a certain mode. */
#ifndef SUPPORT_SLOTS_H
#define SUPPORT_SLOTS_H

#include <stdlib.h>

#include <sync/impl/slot.h>

/* A pool of this many bytes has a few dozen addresses in every slot. */
#define SLOT_POOL_SIZE ((size_t)64 << SYNC_IMPL_SLOT_BITS)

/* The first address from `start` to `end` that is in the slot of `like`. */
static inline uint8_t *next_in_slot(const volatile void *like, uint8_t *start, const uint8_t *end)
{
    for (; start < end; start++) {
        if (sync_impl_hash(start, SYNC_IMPL_SLOT_BITS) == sync_impl_hash(like, SYNC_IMPL_SLOT_BITS))
            return start;
    }
    abort();
}

#endif
