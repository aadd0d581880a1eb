/*
 * The table of queues.
 *
 *     address --hash--> bucket --> chain of queues, one for each (address, kind) with waiters
 *                         |          |
 *                       inbox        first waiter <-> second <-> ...      (a ring)
 *
 * A queue is its first waiter, so nothing is allocated, and finding one never visits another
 * queue's other waiters. The bucket's lock guards its chain: see bucket.h. A few waiters can do
 * without that lock, in the inbox: see inbox.h.
 */
#ifndef SYNC_PARKINGLOT_TABLE_H
#define SYNC_PARKINGLOT_TABLE_H

#include <sync/impl/slot.h>

#include "parkinglot/waiter.h"
#include "parkinglot/wordlock.h"
#include "platform/cpu.h"

#ifndef SYNC_INBOX_SIZE /* the model check has fewer */
#define SYNC_INBOX_SIZE 4
#endif

enum {
    SYNC_SLOT_COUNT = 1 << SYNC_IMPL_SLOT_BITS, /* each slot has a bucket */
};

/* A place in the inbox. Its fields are atomic. */
struct sync_cell {
    sync_impl_u64 ticket; /* its waiter's, or one of the values in inbox.c */
    uintptr_t address;
    uintptr_t waiter;
    uint32_t kind;
};

struct sync_bucket {
    _Alignas(SYNC_CACHE_LINE) struct sync_wordlock lock;
    uint32_t length;          /* atomic: of all its queues together */
    sync_impl_u64 tickets;    /* atomic: how many it has issued */
    sync_impl_u64 key_filter; /* atomic: a Bloom filter of the keys on the chain */
    int64_t roused_at;        /* atomic: see microlock/handoff.h */
    uint32_t unlocks;         /* atomic: how many have seen the slot's ROUSED */
    struct sync_waiter *chain;
    struct sync_cell inbox[SYNC_INBOX_SIZE];
};

extern __attribute__((visibility("hidden"))) struct sync_bucket sync_buckets[SYNC_SLOT_COUNT];

static inline size_t sync_slot_of(const volatile void *address)
{
    return sync_impl_hash(address, SYNC_IMPL_SLOT_BITS);
}

static inline struct sync_bucket *sync_bucket_of(const volatile void *address)
{
    return &sync_buckets[sync_slot_of(address)];
}

/* Three bits of 64, for the Bloom filters. Two keys of a slot share them once in 40,000 times. */
static inline uint64_t sync_filter_bits(const volatile void *address, uint32_t kind)
{
    const size_t hash = sync_impl_hash((const void *)((uintptr_t)address ^ kind * 0x9e3779b1U),
                                       SYNC_IMPL_SLOT_BITS + 18);

    return UINT64_C(1) << (hash & 63) | UINT64_C(1) << (hash >> 6 & 63) |
           UINT64_C(1) << (hash >> 12 & 63);
}

/*
 * Needs no lock. If it returns false, the key had no queue at some moment during the call, and no
 * thread was changing the chain.
 */
static inline bool sync_queue_may_exist(sync_park_key_t key)
{
    const struct sync_bucket *bucket = sync_bucket_of(key.address);

    return sync_wordlock_is_locked(&bucket->lock) ||
           /* Pairs with the release in sync_bucket_release(). */
           !(~SYNC_IMPL_LOAD(&bucket->key_filter, ACQUIRE) &
             sync_filter_bits(key.address, key.kind));
}

/* A walk over the table skips the buckets that were never used, to leave their pages untouched. */
void sync_bucket_mark_used(const struct sync_bucket *bucket);
bool sync_bucket_was_used(size_t slot);

/* The calls below need the key's bucket locked. Unlocking it brings the slot up to date. */

/* The oldest waiter on the key, or NULL. */
struct sync_waiter *sync_queue_first(sync_park_key_t key);

/* The waiter behind `waiter` in the queue that starts with `first`, or NULL. */
static inline struct sync_waiter *sync_queue_next(const struct sync_waiter *first,
                                                  const struct sync_waiter *waiter)
{
    return waiter->next == first ? NULL : waiter->next;
}

/* If the address has a loan, sees to it that the queue has a deputy that is not away or absent. */
void sync_queue_appoint_deputy(struct sync_waiter *first);

/* Returns whether the waiter is first in its queue. */
bool sync_queue_append(struct sync_waiter *waiter);

/* The same, but it goes ahead of all except the first. */
bool sync_queue_insert_second(struct sync_waiter *waiter);

/* Returns the queue's first waiter afterwards, or NULL. */
struct sync_waiter *sync_queue_remove(struct sync_waiter *waiter);

#endif
