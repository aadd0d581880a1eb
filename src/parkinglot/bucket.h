/*
 * A bucket's lock. Unrelated objects share it, so a thread must never be stopped by a signal
 * handler while it has one: a garbage collector that stops the world would find its own objects
 * blocked. A thread therefore blocks asynchronous signals for as long as it has a bucket locked.
 * That also makes it safe for a handler to lock one.
 *
 * The two system calls cost about 0.5 us, which is why most waits use the inbox and not this lock.
 */
#ifndef SYNC_PARKINGLOT_BUCKET_H
#define SYNC_PARKINGLOT_BUCKET_H

#include "parkinglot/queue.h"
#include "platform/platform.h"

/* Locks the bucket, and moves its inbox's waiters to their queues. Signals must be blocked. */
void sync_bucket_acquire(struct sync_bucket *bucket);

/* Makes the slot and the key filter agree with the queues, and unlocks the bucket. */
void sync_bucket_release(struct sync_bucket *bucket);

static inline void sync_bucket_lock(struct sync_bucket *bucket, sigset_t *mask)
{
    sync_platform_block_signals(mask);
    sync_bucket_acquire(bucket);
}

static inline void sync_bucket_unlock(struct sync_bucket *bucket, const sigset_t *mask)
{
    sync_bucket_release(bucket);
    sync_platform_restore_signals(mask);
}

/* Calls `visit` for each bucket that may have waiters, with that bucket locked. */
void sync_buckets_visit(void (*visit)(struct sync_bucket *bucket, void *context), void *context);

/* With no bucket locked: whether any thread waits on the key. It seldom needs the lock. */
bool sync_key_has_waiter(sync_park_key_t key);

#endif
