/*
 * The hash table of the parking lot. It is static, and starts as zeros.
 *
 *     address --hash--> bucket --> chain of queues, one for each (address, kind) in use
 *                         |          |
 *                       inbox        first node <-> second <-> ...
 *
 * The bucket's lock guards its chain and queues: see bucket.h and queue.h. A few waiters can do
 * without that lock, in the inbox: see inbox.h. Each bucket also has a slot, with the same index,
 * which tells wakers whether to look in the bucket at all: see slot.h.
 */
#ifndef SYNC_PARKINGLOT_TABLE_H
#define SYNC_PARKINGLOT_TABLE_H

#include <sync/impl/slot.h>
#include <sync/impl/thread.h>
#include <sync/parkinglot.h>

#include "parkinglot/wordlock.h"
#include "platform/cpu.h"
#include "platform/linkage.h"

#ifndef SYNC_INBOX_SIZE /* the model check has fewer */
#define SYNC_INBOX_SIZE 4
#endif

enum {
    SYNC_SLOT_COUNT = 1 << SYNC_IMPL_SLOT_BITS,
};

/* A place for one waiter in the inbox. Its fields are atomic. */
struct sync_cell {
    sync_impl_u64 ticket; /* its waiter's, or one of the values in inbox.c */
    uintptr_t address;
    uintptr_t waiter;
    uint32_t kind;
};

struct sync_bucket {
    _Alignas(SYNC_CACHE_LINE) struct sync_wordlock lock;
    uint32_t length;          /* atomic: the number of nodes in all its queues */
    sync_impl_u64 tickets;    /* atomic: how many it has issued */
    sync_impl_u64 key_filter; /* atomic: a Bloom filter of the keys on the chain */
    uintptr_t owner;          /* atomic: the thread that has the lock. Only debug builds set it */
    struct sync_node *chain;
    struct sync_cell inbox[SYNC_INBOX_SIZE];
};

extern SYNC_HIDDEN struct sync_bucket sync_buckets[SYNC_SLOT_COUNT];

static inline size_t sync_slot_of(const volatile void *address)
{
    return sync_impl_hash(address, SYNC_IMPL_SLOT_BITS);
}

static inline struct sync_bucket *sync_bucket_of(const volatile void *address)
{
    return &sync_buckets[sync_slot_of(address)];
}

/* For assertions only: whether the calling thread has the bucket's lock. */
static inline bool sync_bucket_is_held(const struct sync_bucket *bucket)
{
    return SYNC_IMPL_LOAD(&bucket->owner, RELAXED) == SYNC_IMPL_THREAD_ID();
}

/*
 * A second hash, to tell apart the addresses of one slot. The slot's own hash is linear, so more of
 * its bits would make each element of an array match a sleeper on another array, or none of them.
 */
static inline size_t sync_second_hash(uintptr_t value, unsigned bits)
{
    const uintptr_t first = sync_impl_hash((const void *)value, 8 * sizeof value);

    return sync_impl_hash((const void *)(first ^ first >> 4 * sizeof value), bits);
}

/* Three bits of 64, for the Bloom filters. Two keys of a slot share them once in 40,000 times. */
static inline uint64_t sync_filter_bits(const volatile void *address, uint32_t kind)
{
    const size_t hash = sync_second_hash((uintptr_t)address ^ kind * 0x9e3779b1U, 18);

    return UINT64_C(1) << (hash & 63) | UINT64_C(1) << (hash >> 6 & 63) |
           UINT64_C(1) << (hash >> 12 & 63);
}

/*
 * Needs no lock. If it returns false, there was a moment during the call at which the key had no
 * queue and no thread had the bucket locked.
 */
static inline bool sync_queue_may_exist(sync_park_key_t key)
{
    const struct sync_bucket *bucket = sync_bucket_of(key.address);

    return sync_wordlock_is_locked(&bucket->lock) ||
           /* Pairs with the release in sync_bucket_release(). */
           !(~SYNC_IMPL_LOAD(&bucket->key_filter, ACQUIRE) &
             sync_filter_bits(key.address, key.kind));
}

/* Needs no lock. It is an upper bound on the length of each queue at the address. */
static inline uint32_t sync_bucket_length(const volatile void *address)
{
    return SYNC_IMPL_LOAD(&sync_bucket_of(address)->length, RELAXED);
}

/* A walk over the table skips the buckets that were never used, to leave their pages untouched. */
void sync_bucket_mark_used(const struct sync_bucket *bucket);
bool sync_bucket_was_used(size_t slot);

#endif
