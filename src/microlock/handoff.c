#include "microlock/handoff.h"

#include "microlock/tuning.h"
#include "parkinglot/offer.h"
#include "parkinglot/process.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"

static _Alignas(SYNC_CACHE_LINE) uint32_t standing_offers;

void sync_handoff_begin(struct sync_handoff *visit, sync_park_key_t key)
{
    visit->key = key;
    visit->must_rouse = false;
    visit->offered = NULL;
    sync_bucket_lock(sync_bucket_of(key.address), &visit->mask);
}

void sync_handoff_pop(struct sync_lock_waiter *first)
{
    struct sync_lock_waiter *next = (struct sync_lock_waiter *)sync_queue_remove(&first->node);

    if (next)
        next->first_since = sync_platform_now();
}

static const uint32_t *rouse(struct sync_lock_waiter *first)
{
    if (!first || !first->node.armed)
        return NULL;
    first->node.armed = false;
    first->awake_since = sync_platform_now();
    first->node.slot_flags |= SYNC_SLOT_ROUSED;
    SYNC_IMPL_STORE(sync_lock_roused_at(first->lock->bit.word), first->awake_since, RELAXED);
    return sync_waiter_signal(&first->node, SYNC_WAITER_ROUSED);
}

/* Whether this is the waiter that was signalled through `word`, and it has not answered since. */
static bool is_unanswered(struct sync_lock_waiter *waiter, const uint32_t *word)
{
    return waiter && &waiter->node.state == word &&
           sync_is_signal(sync_waiter_state(&waiter->node));
}

/* These waiters were not asleep in the kernel when kicked, so a signal handler may hold them. */
static void pass_over_absent(struct sync_handoff *visit, const uint32_t *offered,
                             const uint32_t *roused)
{
    struct sync_lock_waiter *offeree = sync_handoff_offeree(visit);
    struct sync_lock_waiter *first = sync_handoff_first(visit);

    if (is_unanswered(offeree, offered))
        offeree->offer_expiry =
            sync_earlier(offeree->offer_expiry, sync_platform_now() + SYNC_STARVING_TIME);
    if (is_unanswered(first, roused))
        sync_handoff_pop(first);
}

/* Signals stay blocked until the kicks are made, since the caller may be only a waiter itself. */
void sync_handoff_end(struct sync_handoff *visit)
{
    struct sync_bucket *bucket = sync_bucket_of(visit->key.address);

    for (const uint32_t *offered = visit->offered;; offered = NULL) {
        struct sync_claims released = {0};
        const uint32_t *roused = NULL;

        if (visit->must_rouse) {
            roused = rouse(sync_handoff_first(visit));
            sync_claim_oldest(&released, sync_release_key(visit->key), SIZE_MAX, SYNC_ANY_TICKET);
        }
        sync_bucket_release(bucket);
        if (sync_waiter_kick(offered))
            offered = NULL;
        if (sync_waiter_kick(roused))
            roused = NULL;
        (void)sync_claims_wake(&released, 0);
        if (!offered && !roused)
            break;
        sync_bucket_acquire(bucket);
        pass_over_absent(visit, offered, roused);
    }
    sync_platform_restore_signals(&visit->mask);
}

/* Returns 0 if the waiter is not due an offer. */
static int64_t expiry_for(struct sync_lock_waiter *first, sync_park_key_t key, bool fair)
{
    if (fair)
        return sync_platform_now() + SYNC_LONGEST_OFFER;
    if (first->node.armed) {
        if (!(first->node.slot_flags & SYNC_SLOT_WANTED))
            return 0;
        if (first->is_spinning)
            return sync_platform_now() + SYNC_SHORTEST_OFFER;
    } else {
        if (!(first->node.slot_flags & SYNC_SLOT_ROUSED) ||
            !sync_has_passed(first->awake_since + SYNC_LOCK_WAKE_TIME))
            return 0;
        /* If no offer is made, later unlocks need not look. */
        first->node.slot_flags &= (uint8_t)~SYNC_SLOT_ROUSED;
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
    if (!sync_process_is_forking())
        return true;
    (void)SYNC_IMPL_FETCH_ADD(&standing_offers, UINT32_MAX, RELAXED);
    return false;
}

bool sync_handoff_offer(struct sync_handoff *visit, uint64_t clear, uint64_t set, bool fair)
{
    struct sync_lock_waiter *first = sync_handoff_first(visit);
    const int64_t expiry = first ? expiry_for(first, visit->key, fair) : 0;

    if (!expiry || !count_offer()) {
        sync_offer_end(visit->key);
        return false;
    }
    if (clear)
        sync_impl_bitlock_update(first->lock->bit, clear, set);
    sync_handoff_pop(first);
    first->offer_expiry = expiry;
    first->node.kind |= SYNC_KIND_OFFER;
    first->node.armed = true;
    first->node.slot_flags = SYNC_SLOT_OFFERED;
    (void)sync_queue_append(&first->node);
    visit->offered = sync_waiter_signal(&first->node, SYNC_WAITER_OFFERED);
    /* The next waiter must learn of the expiry. */
    visit->must_rouse = true;
    return true;
}

static void end_offer(struct sync_lock_waiter *offeree, sync_park_key_t key)
{
    (void)sync_queue_remove(&offeree->node);
    offeree->node.kind = key.kind;
    offeree->node.slot_flags = 0;
    sync_offer_end(key);
    /*
     * Pairs with the acquire in sync_lock_withdraw_offers(), so that a child has the lock's state.
     */
    (void)SYNC_IMPL_FETCH_ADD(&standing_offers, UINT32_MAX, RELEASE);
}

void sync_handoff_take_offer(struct sync_handoff *visit, struct sync_lock_waiter *offeree,
                             const struct sync_lockword *lock)
{
    sync_lockword_stamp(lock);
    end_offer(offeree, visit->key);
}

bool sync_lock_reclaim(const struct sync_lockword *lock)
{
    const sync_park_key_t key = sync_lockword_key(lock);
    struct sync_handoff visit;

    if (!(sync_slot_read(sync_slot_of(key.address)) & SYNC_SLOT_OFFERED) ||
        sync_process_has_parents_table() || !sync_process_can_lock(sync_bucket_of(key.address)))
        return false;

    sync_handoff_begin(&visit, key);
    struct sync_lock_waiter *offeree = sync_handoff_offeree(&visit);
    const bool has_expired = offeree && sync_has_passed(offeree->offer_expiry);
    if (has_expired)
        sync_handoff_take_offer(&visit, offeree, lock);
    sync_handoff_end(&visit);
    return has_expired;
}

/* Each waiter has been signalled, and will find its lock free. Those behind it are on a timer. */
static void withdraw_offers_in(struct sync_bucket *bucket, void *unused)
{
    (void)unused;
    for (struct sync_waiter *node = bucket->chain, *next; node; node = next) {
        struct sync_lock_waiter *offeree = (struct sync_lock_waiter *)node;

        next = node->next_queue;
        if (node->kind & SYNC_KIND_OFFER) {
            sync_lockword_release(offeree->lock, 0, 0);
            end_offer(offeree, sync_lockword_key(offeree->lock));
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
