/*
 * The table of queues.
 *
 *     address --hash--> slot --> chain of queues, one for each (address, kind) with waiters
 *                                  |
 *                                  first waiter <-> second <-> ...      (a ring)
 *
 * A queue is its first waiter, so nothing is allocated, and finding one never visits another
 * queue's other waiters. A bucket holds the chains of a few slots and the lock for all of them.
 */
#ifndef SYNC_PARKINGLOT_TABLE_H
#define SYNC_PARKINGLOT_TABLE_H

#include <sync/impl/slot.h>

#include "parkinglot/waiter.h"
#include "parkinglot/wordlock.h"
#include "platform/cpu.h"

enum {
    SYNC_SLOT_COUNT = 1 << SYNC_IMPL_SLOT_BITS,
    SYNC_SLOTS_PER_BUCKET = 4, /* the most that fit in a cache line, of the powers of two */
    SYNC_BUCKET_COUNT = SYNC_SLOT_COUNT / SYNC_SLOTS_PER_BUCKET,
};

struct sync_bucket {
    _Alignas(SYNC_CACHE_LINE) struct sync_wordlock lock;
    struct sync_waiter *chains[SYNC_SLOTS_PER_BUCKET];
};

extern struct sync_bucket sync_buckets[SYNC_BUCKET_COUNT];

static inline size_t sync_slot_of(const volatile void *address)
{
    return sync_impl_hash(address, SYNC_IMPL_SLOT_BITS);
}

static inline struct sync_bucket *sync_bucket_of_slot(size_t slot)
{
    return &sync_buckets[slot / SYNC_SLOTS_PER_BUCKET];
}

static inline struct sync_bucket *sync_bucket_of(const volatile void *address)
{
    return sync_bucket_of_slot(sync_slot_of(address));
}

static inline struct sync_waiter **sync_chain_of_slot(size_t slot)
{
    return &sync_bucket_of_slot(slot)->chains[slot % SYNC_SLOTS_PER_BUCKET];
}

void sync_bucket_lock(struct sync_bucket *bucket);
bool sync_bucket_trylock(struct sync_bucket *bucket);
void sync_bucket_unlock(struct sync_bucket *bucket);

/* The calls below need the key's bucket locked. None of them updates the slot: see slot.h. */

/* The oldest waiter on the key, or NULL. */
struct sync_waiter *sync_queue_first(sync_park_key_t key);

/* The waiter behind `waiter` in the queue that starts with `first`, or NULL. */
static inline struct sync_waiter *sync_queue_next(const struct sync_waiter *first,
                                                  const struct sync_waiter *waiter)
{
    return waiter->next == first ? NULL : waiter->next;
}

/* If the address has a loan, sees to it that the queue has a deputy that is not away. */
void sync_queue_appoint_deputy(struct sync_waiter *first);

/* Returns whether the waiter is first in its queue. */
bool sync_queue_append(struct sync_waiter *waiter);

/* Returns the queue's first waiter afterwards, or NULL. */
struct sync_waiter *sync_queue_remove(struct sync_waiter *waiter);

#endif
