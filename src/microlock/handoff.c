#include "microlock/handoff.h"

#include "microlock/tuning.h"
#include "parkinglot/fork.h"
#include "parkinglot/unpark.h"
#include "platform/assert.h"
#include "wait/offer.h"

_Alignas(SYNC_CACHE_LINE) struct sync_woken_waiter sync_woken_waiters[SYNC_SLOT_COUNT];

/* How many locks are on offer, so that a fork need not search the table if none is. */
static _Alignas(SYNC_CACHE_LINE) uint32_t standing_offers;

void sync_handoff_begin(struct sync_handoff *handoff, sync_park_key_t key)
{
    handoff->key = key;
    handoff->must_wake_first = false;
    handoff->signalled = (struct sync_unpark_handle){0};
    sync_bucket_lock(sync_bucket_of(key.address), &handoff->mask);
}

void sync_handoff_pop(struct sync_lock_waiter *first)
{
    SYNC_ASSERT(sync_queue_first(sync_node_key(&first->waiter.node)) == &first->waiter.node);

    struct sync_lock_waiter *next =
        (struct sync_lock_waiter *)sync_queue_remove(&first->waiter.node);

    if (next)
        next->first_since = sync_platform_now();
}

/* Wakes the first waiter, if it is armed, to compete for the lock. It keeps its place meanwhile. */
static struct sync_unpark_handle wake_first_in_place(struct sync_lock_waiter *first)
{
    if (!first || !first->waiter.node.armed)
        return (struct sync_unpark_handle){0};
    first->waiter.node.armed = false;
    first->awake_since = sync_platform_now();
    first->waiter.node.slot_hints |= SYNC_SLOT_WOKEN_WAITER;
    SYNC_IMPL_STORE(sync_lock_woken_at(first->lock->bit.word), first->awake_since, RELAXED);
    return sync_wakeup_signal(&first->waiter.wakeup, SYNC_WAKEUP_RETRY);
}

/* Whether this is the waiter that was signalled through `word`, and it has not run since. */
static bool is_unanswered(struct sync_lock_waiter *candidate, const uint32_t *word)
{
    return candidate && &candidate->waiter.wakeup.state == word &&
           sync_is_signal(sync_waiter_state(&candidate->waiter));
}

/*
 * The waiters with these words were not found parked, so a signal handler may be holding them. This
 * shortens the offer to the one, and takes the other out of the queue so that the next is woken.
 */
static void pass_over_absent(struct sync_handoff *handoff, const uint32_t *offered,
                             const uint32_t *woken)
{
    struct sync_lock_waiter *recipient = sync_handoff_recipient(handoff);
    struct sync_lock_waiter *first = sync_handoff_first(handoff);

    if (is_unanswered(recipient, offered))
        recipient->offer_expiry =
            sync_earlier(recipient->offer_expiry, sync_platform_now() + SYNC_STARVING_TIME);
    if (is_unanswered(first, woken))
        sync_handoff_pop(first);
}

/*
 * Signals stay blocked until every unpark has been made. The caller may be only a waiter, and a
 * waiter that a signal handler stops must not hold up the others.
 */
void sync_handoff_end(struct sync_handoff *handoff)
{
    struct sync_bucket *bucket = sync_bucket_of(handoff->key.address);

    for (struct sync_unpark_handle offered = handoff->signalled;; offered.word = NULL) {
        struct sync_wake_list released = {0};
        struct sync_unpark_handle woken = {0};

        if (handoff->must_wake_first) {
            woken = wake_first_in_place(sync_handoff_first(handoff));
            sync_dequeue_oldest(&released, sync_release_key(handoff->key), SIZE_MAX,
                                SYNC_ANY_TICKET);
        }
        sync_bucket_release(bucket);
        if (sync_wakeup_deliver(offered))
            offered.word = NULL;
        if (sync_wakeup_deliver(woken))
            woken.word = NULL;
        (void)sync_wake_list_wake(&released, 0);
        if (!offered.word && !woken.word)
            break;
        sync_bucket_acquire(bucket);
        pass_over_absent(handoff, offered.word, woken.word);
    }
    sync_platform_restore_signals(&handoff->mask);
}

/* When an offer to the first waiter would expire, or 0 if it is not due one. */
static int64_t expiry_for(struct sync_lock_waiter *first, sync_park_key_t key, bool fair)
{
    if (fair)
        return sync_platform_now() + SYNC_LONGEST_OFFER;
    if (first->waiter.node.armed) {
        if (!(first->waiter.node.slot_hints & SYNC_SLOT_WANTED))
            return 0;
        if (first->is_spinning)
            return sync_platform_now() + SYNC_SHORTEST_OFFER;
    } else {
        if (!(first->waiter.node.slot_hints & SYNC_SLOT_WOKEN_WAITER) ||
            !sync_has_passed(first->awake_since + SYNC_LOCK_WAKE_TIME))
            return 0;
        /* Clear the hint, so that later unlocks do not come here again if we make no offer. */
        first->waiter.node.slot_hints &= (uint8_t)~SYNC_SLOT_WOKEN_WAITER;
        /* Threads that share one CPU get their turns from the scheduler, with fewer switches. */
        if (sync_platform_has_one_cpu())
            return 0;
    }
    sync_offer_request(key, first->began);
    return sync_offer_begin(key);
}

/* Returns false if a fork is under way, whose handler may have looked for offers already. */
static bool count_offer(void)
{
    (void)SYNC_IMPL_FETCH_ADD(&standing_offers, 1, RELAXED);
    SYNC_FULL_FENCE(); /* pairs with the fence in sync_lock_withdraw_offers() */
    if (!sync_fork_is_under_way())
        return true;
    (void)SYNC_IMPL_FETCH_ADD(&standing_offers, UINT32_MAX, RELAXED);
    return false;
}

bool sync_handoff_offer(struct sync_handoff *handoff, uint64_t clear, uint64_t set, bool fair)
{
    struct sync_lock_waiter *first = sync_handoff_first(handoff);
    const int64_t expiry = first ? expiry_for(first, handoff->key, fair) : 0;

    SYNC_ASSERT(!sync_handoff_recipient(handoff));
    if (!expiry || !count_offer()) {
        sync_offer_end(handoff->key);
        return false;
    }
    if (clear)
        sync_impl_bitlock_update(first->lock->bit, clear, set);
    sync_handoff_pop(first);
    first->offer_expiry = expiry;
    first->waiter.node.kind |= SYNC_KIND_OFFER;
    first->waiter.node.armed = true;
    first->waiter.node.slot_hints = SYNC_SLOT_OFFERED;
    (void)sync_queue_append(&first->waiter.node);
    handoff->signalled = sync_wakeup_signal(&first->waiter.wakeup, SYNC_WAKEUP_OFFERED);
    /* Wake the next waiter, so that it sleeps no longer than until the offer expires. */
    handoff->must_wake_first = true;
    return true;
}

static void end_offer(struct sync_lock_waiter *recipient, sync_park_key_t key)
{
    (void)sync_queue_remove(&recipient->waiter.node);
    recipient->waiter.node.kind = key.kind;
    recipient->waiter.node.slot_hints = 0;
    sync_offer_end(key);
    /* Pairs with the acquire in sync_lock_withdraw_offers(): a child gets the lock's new state. */
    (void)SYNC_IMPL_FETCH_ADD(&standing_offers, UINT32_MAX, RELEASE);
}

void sync_handoff_take_offer(struct sync_handoff *handoff, struct sync_lock_waiter *recipient,
                             const struct sync_lockword *lock)
{
    SYNC_ASSERT(recipient == sync_handoff_recipient(handoff));
    sync_lockword_set_extra_bits(lock);
    end_offer(recipient, handoff->key);
}

bool sync_lock_reclaim(const struct sync_lockword *lock)
{
    const sync_park_key_t key = sync_lockword_key(lock);
    struct sync_handoff handoff;

    if (!(sync_slot_read(sync_slot_of(key.address)) & SYNC_SLOT_OFFERED) ||
        sync_table_is_inherited() || !sync_bucket_is_lockable(sync_bucket_of(key.address)))
        return false;

    sync_handoff_begin(&handoff, key);
    struct sync_lock_waiter *recipient = sync_handoff_recipient(&handoff);
    const bool has_expired = recipient && sync_has_passed(recipient->offer_expiry);
    if (has_expired)
        sync_handoff_take_offer(&handoff, recipient, lock);
    sync_handoff_end(&handoff);
    return has_expired;
}

/*
 * This wakes nobody. Each recipient has been signalled already, and will find its lock free. The
 * waiters behind it sleep only until the offer would have expired.
 */
static void withdraw_offers_in(struct sync_bucket *bucket, void *unused)
{
    (void)unused;
    for (struct sync_node *node = bucket->chain, *next; node; node = next) {
        struct sync_lock_waiter *recipient = (struct sync_lock_waiter *)node;

        next = node->next_queue;
        if (node->kind & SYNC_KIND_OFFER) {
            sync_lockword_release(recipient->lock, 0, 0);
            end_offer(recipient, sync_lockword_key(recipient->lock));
        }
    }
}

void sync_lock_withdraw_offers(void)
{
    SYNC_FULL_FENCE(); /* pairs with the fence in count_offer() */
    /* Pairs with the release in end_offer(). */
    if (SYNC_IMPL_LOAD(&standing_offers, ACQUIRE) != 0)
        sync_buckets_visit(withdraw_offers_in, NULL);
}

void sync_lock_forget_offers(void)
{
    SYNC_IMPL_STORE(&standing_offers, 0, RELAXED);
}
