/*
 * The word is the count, and a bit that says the queue may have waiters. That bit changes only
 * under the bucket's lock, and is clear at zero. With the bit set, the step to zero is made under
 * that lock too, so it wakes exactly the threads that were waiting for it.
 */
#include <sync/latch.h>

#include "parkinglot/block.h"
#include "parkinglot/names.h"
#include "parkinglot/observers.h"
#include "parkinglot/park.h"
#include "parkinglot/table.h"
#include "parkinglot/unpark.h"

#define LATCH_WAITERS (SYNC_LATCH_MAX + 1)

static bool latch_is_open(struct sync_block *block)
{
    /* Pairs with the releases in sync_impl_latch_count_down(). */
    return SYNC_IMPL_LOAD((const uint32_t *)block->key.address, ACQUIRE) == 0;
}

static bool latch_spin(struct sync_block *block)
{
    return sync_block_spin_for_answer(block, latch_is_open);
}

static bool note_latch_waiter(void *word)
{
    /* The acquires are for a zero, and pair with the releases in sync_impl_latch_count_down(). */
    for (uint32_t old = SYNC_IMPL_LOAD((uint32_t *)word, ACQUIRE); old != 0;) {
        if (SYNC_IMPL_CAS((uint32_t *)word, &old, old | LATCH_WAITERS, ACQUIRE, ACQUIRE))
            return true;
    }
    return false;
}

static void note_latch_timeout(void *word, sync_park_key_t key, bool more_waiters)
{
    (void)key;
    if (!more_waiters)
        (void)SYNC_IMPL_FETCH_AND((uint32_t *)word, SYNC_LATCH_MAX, RELAXED);
}

static bool latch_sleep(struct sync_block *block)
{
    const sync_park_options_t options = {.validate = note_latch_waiter,
                                         .timed_out = note_latch_timeout,
                                         .context = (void *)block->key.address};

    return sync_park(block->key, &options, block->deadline, NULL) != SYNC_PARK_TIMED_OUT;
}

bool sync_impl_latch_wait(sync_latch_t *latch, sync_deadline_t deadline)
{
    static const struct sync_block_ops ops = {latch_spin, latch_sleep, NULL};
    struct sync_block block =
        sync_block_on(&ops, sync_park_key(latch, SYNC_PARK_KIND_LATCH), deadline.nanoseconds);

    return sync_block(&block);
}

bool sync_latch_add(sync_latch_t *latch, uint32_t count)
{
    uint32_t old = SYNC_IMPL_LOAD(&latch->impl_state, RELAXED);

    do {
        if (count > SYNC_LATCH_MAX - (old & SYNC_LATCH_MAX))
            return false;
    } while (!SYNC_IMPL_CAS(&latch->impl_state, &old, old + count, RELAXED, RELAXED));
    return true;
}

/* Returns false, with *old brought up to date, if the word has changed. */
static bool open_latch(sync_latch_t *latch, uint32_t *old)
{
    const sync_park_key_t key = sync_park_key(latch, SYNC_PARK_KIND_LATCH);
    struct sync_bucket *bucket = sync_bucket_of(latch);
    struct sync_claims claims = {0};

    sync_observe_release(key);
    sync_bucket_lock(bucket);
    /* It acquires the other count_downs, which the sleepers then get with our signal. */
    const bool opened = SYNC_IMPL_CAS(&latch->impl_state, old, 0, ACQ_REL, RELAXED);
    if (opened)
        sync_claim_oldest(&claims, key, SIZE_MAX);
    sync_bucket_unlock(bucket);
    (void)sync_claims_wake(&claims, 0);
    return opened;
}

void sync_impl_latch_count_down(sync_latch_t *latch, uint32_t count)
{
    uint32_t old = SYNC_IMPL_LOAD(&latch->impl_state, RELAXED);

    do {
        if (count > (old & SYNC_LATCH_MAX))
            sync_misuse("sync_latch_count_down", latch, -1, "the count would go below zero");
        /* Both releases pair with every acquire of a zero. */
    } while (old - count == LATCH_WAITERS
                 ? !open_latch(latch, &old)
                 : !SYNC_IMPL_CAS(&latch->impl_state, &old, old - count, RELEASE, RELAXED));
}
