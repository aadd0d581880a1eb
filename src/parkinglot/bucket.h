/*
 * A bucket's lock. Unrelated objects share it, so a signal handler must never hold a thread that
 * has it: a collector that stops the world would find its own objects blocked. A thread therefore
 * blocks asynchronous signals for as long as it has a bucket. That also lets a handler lock one.
 *
 * The two system calls cost about 0.5 us, which is why the usual waits keep to the inbox.
 */
#ifndef SYNC_PARKINGLOT_BUCKET_H
#define SYNC_PARKINGLOT_BUCKET_H

#include "parkinglot/table.h"
#include "platform/platform.h"

/* With signals blocked already. It moves the inbox's waiters to their queues, oldest first. */
void sync_bucket_acquire(struct sync_bucket *bucket);

/* It first makes the slot and the key filter agree with the queues. */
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
