/*
 * The latch. Its word holds the count, and a bit that says that there may be waiters. The bit is
 * always clear when the count is zero.
 *
 * A latch can be reused at once, so the count_down that reaches zero must wake only the threads
 * that were already waiting. It clears the bit, reads the bound on those threads' tickets
 * (parkinglot/inbox.h), and then stores zero only if the bit is still clear.
 */
#include <sync/latch.h>

#include "copies/forward.h"
#include "parkinglot/unpark.h"
#include "wait/loop.h"
#include "wait/names.h"
#include "wait/observers.h"
#include "wait/sleep.h"

#define LATCH_WAITERS (SYNC_LATCH_MAX + 1)

static bool latch_is_open(struct sync_block *block)
{
    /* Pairs with the releases in sync_impl_latch_count_down(). */
    return SYNC_IMPL_LOAD((const uint32_t *)block->key.address, ACQUIRE) == 0;
}

static bool latch_spin(struct sync_block *block)
{
    return sync_block_spin(block, latch_is_open);
}

static bool note_latch_waiter(void *word)
{
    /*
     * The acquires matter if the count is zero, when the wait returns. The release publishes our
     * ticket. Both pair with sync_impl_latch_count_down().
     */
    for (uint32_t old = SYNC_IMPL_LOAD((uint32_t *)word, ACQUIRE); old != 0;) {
        if (SYNC_IMPL_CAS((uint32_t *)word, &old, old | LATCH_WAITERS, ACQ_REL, ACQUIRE))
            return true;
    }
    return false;
}

static bool latch_sleep(struct sync_block *block)
{
    return sync_sleep_while(
        &(struct sync_sleep){block->key, note_latch_waiter, (void *)block->key.address, false},
        block->deadline);
}

bool sync_impl_latch_wait(sync_latch_t *latch, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_latch_wait(latch, deadline));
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

void sync_impl_latch_count_down(sync_latch_t *latch, uint32_t count)
{
    SYNC_FORWARD_VOID(sync_impl_latch_count_down(latch, count));
    const sync_park_key_t key = sync_park_key(latch, SYNC_PARK_KIND_LATCH);
    uint32_t old = SYNC_IMPL_LOAD(&latch->impl_state, RELAXED);
    /* Nonzero once we have cleared the bit. We must then wake the waiters, or set it again. */
    uint64_t bound = 0;

    for (;;) {
        if (count > (old & SYNC_LATCH_MAX))
            sync_misuse("sync_latch_count_down", latch, -1, "the count would go below zero");

        const uint32_t left = old - count;
        if (left == LATCH_WAITERS) {
            sync_observe_release(key);
            /* Pairs with the release in note_latch_waiter(). */
            if (SYNC_IMPL_CAS(&latch->impl_state, &old, count, ACQUIRE, RELAXED)) {
                old = count;
                bound = sync_ticket_bound(latch);
            }
            continue;
        }
        /*
         * The release pairs with every acquire of a zero. The acquire pairs with the other
         * count_downs, so that our wake passes their writes on to the sleepers.
         */
        if (SYNC_IMPL_CAS(&latch->impl_state, &old, bound && left ? left | LATCH_WAITERS : left,
                          ACQ_REL, RELAXED)) {
            if (bound && !left)
                (void)sync_unpark_before(key, SIZE_MAX, bound);
            return;
        }
    }
}
