#include "parkinglot/bucket.h"

#include "parkinglot/fork.h"
#include "parkinglot/inbox.h"
#include "parkinglot/slot.h"
#include "platform/assert.h"

void sync_bucket_acquire(struct sync_bucket *bucket)
{
    sync_table_reset_if_forked();
    SYNC_ASSERT(sync_platform_signals_are_blocked());
    SYNC_ASSERT(!sync_bucket_is_held(bucket));
    sync_bucket_mark_used(bucket);
    sync_wordlock_lock(&bucket->lock);
    if (SYNC_IS_DEBUG)
        SYNC_IMPL_STORE(&bucket->owner, SYNC_IMPL_THREAD_ID(), RELAXED);
    /*
     * Pairs with the fence in sync_slot_settle(). Either we see a waiter that has just entered the
     * inbox, or that waiter sees the bucket locked.
     */
    SYNC_FULL_FENCE();
    sync_inbox_move_to_queues(bucket);
}

void sync_bucket_release(struct sync_bucket *bucket)
{
    uint64_t keys = 0;

    SYNC_ASSERT(sync_bucket_is_held(bucket));
    for (const struct sync_node *first = bucket->chain; first; first = first->next_queue)
        keys |= sync_filter_bits(sync_node_key(first).address, first->kind);
    /* Pairs with the acquire in sync_queue_may_exist(). */
    if (keys != SYNC_IMPL_LOAD(&bucket->key_filter, RELAXED))
        SYNC_IMPL_STORE(&bucket->key_filter, keys, RELEASE);
    sync_slot_publish((size_t)(bucket - sync_buckets));
    if (SYNC_IS_DEBUG)
        SYNC_IMPL_STORE(&bucket->owner, 0, RELAXED);
    sync_wordlock_unlock(&bucket->lock);
}

void sync_buckets_visit(void (*visit)(struct sync_bucket *bucket, void *context), void *context)
{
    sigset_t mask;

    sync_platform_block_signals(&mask);
    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++) {
        if (!sync_bucket_was_used(slot))
            continue;
        sync_bucket_acquire(&sync_buckets[slot]);
        visit(&sync_buckets[slot], context);
        sync_bucket_release(&sync_buckets[slot]);
    }
    sync_platform_restore_signals(&mask);
}

bool sync_key_has_waiter(sync_park_key_t key)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    sigset_t mask;

    sync_table_reset_if_forked();
    if (sync_inbox_count(key) > 0)
        return true;
    if (!sync_queue_may_exist(key))
        return false;
    sync_bucket_lock(bucket, &mask);
    const bool has_waiter = sync_queue_first(key) != NULL;
    sync_bucket_unlock(bucket, &mask);
    return has_waiter;
}
