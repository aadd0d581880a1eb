/*
 * Waiting for an rwlock's claim to end, and deciding when to revoke it (see rwword.h).
 *
 * A writer's claim has no time limit while the lock is draining: that is, while readers hold it and
 * the writer sleeps until they leave. At any other time the claim is only waiting for its thread to
 * run. It is then timed as an offer (wait/offer.h), and is revoked when that expires.
 */
#include "primitives/rwlock_claim.h"

#include "copies/forward.h"
#include "microlock/handoff.h"
#include "microlock/release.h"
#include "parkinglot/fork.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "primitives/rwlock_shards.h"
#include "wait/offer.h"
#include "wait/standby.h"

struct claim {
    sync_rwlock_t *lock;
    uint32_t mode;
    bool ends_if_read; /* for a recursive reader, to which it is no obstacle then */
};

static sync_park_key_t read_key_of(const sync_rwlock_t *lock)
{
    return sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_READ);
}

static sync_park_key_t drain_key_of(const sync_rwlock_t *lock)
{
    return sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_DRAIN);
}

/* The queue of the thread that the claim is for. */
static sync_park_key_t claim_key_of(const struct claim *claim)
{
    return claim->mode == SYNC_RW_READ_CLAIM ? read_key_of(claim->lock) : drain_key_of(claim->lock);
}

/*
 * The next two functions block signals. Their caller may be a mere waiter, on which no other thread
 * should depend. If a signal handler stopped it between dequeuing a sleeper and waking it, no other
 * thread could wake that sleeper.
 */

void sync_rw_wake_all(const sync_rwlock_t *lock)
{
    sigset_t mask;

    if (!sync_slot_needs_wake(lock))
        return;
    sync_platform_block_signals(&mask);
    sync_lock_wake_first(sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_WRITE));
    (void)sync_unpark(drain_key_of(lock), SIZE_MAX);
    (void)sync_unpark(read_key_of(lock), SIZE_MAX);
    sync_platform_restore_signals(&mask);
}

SYNC_OUT_OF_LINE void sync_rw_wake_draining(const sync_rwlock_t *lock)
{
    sigset_t mask;

    if (!sync_key_has_waiter(drain_key_of(lock)))
        return;
    sync_platform_block_signals(&mask);
    (void)sync_offer_begin_at_least_shortest(drain_key_of(lock));
    if (sync_unpark(drain_key_of(lock), SIZE_MAX) == 0)
        sync_offer_end(drain_key_of(lock));
    /*
     * Threads that wait for the claim to end must wake, to shorten their timeouts to the offer's
     * expiry.
     */
    (void)sync_unpark(read_key_of(lock), SIZE_MAX);
    sync_platform_restore_signals(&mask);
}

bool sync_rw_revoke(sync_rwlock_t *lock, uint32_t claim)
{
    const uint32_t bits = claim == SYNC_RW_UPGRADE_CLAIM ? claim & ~SYNC_RW_OWNED : claim;

    for (uint32_t old = sync_rw_read(lock); (old & SYNC_RW_MODE) == claim;) {
        /*
         * Relaxed: no guarded data is written under a claim, and this read-modify-write continues
         * the release sequence of the last unlock.
         */
        if (SYNC_IMPL_CAS(&lock->impl_state, &old, old & ~bits, RELAXED, RELAXED)) {
            sync_rw_wake_all(lock);
            return true;
        }
    }
    return false;
}

static bool claim_exists(void *context)
{
    const struct claim *claim = context;
    const uint32_t state = sync_rw_read(claim->lock);

    return (state & SYNC_RW_MODE) == claim->mode &&
           !(claim->ends_if_read && sync_rw_shows_readers(claim->lock, state));
}

static bool is_draining(void *context)
{
    const struct claim *claim = context;
    const uint32_t state = sync_rw_read(claim->lock);

    return (state & SYNC_RW_MODE) == claim->mode && (state & SYNC_RW_CLOSED) &&
           sync_rw_shows_readers(claim->lock, state) &&
           sync_key_has_waiter(drain_key_of(claim->lock));
}

/* When the claim expires. It starts the offer if need be. Returns 0 if no offer was requested. */
static int64_t expiry_of(const struct claim *claim)
{
    const int64_t expiry = sync_offer_expiry(claim_key_of(claim));

    return expiry ? expiry : sync_offer_begin_at_least_shortest(claim_key_of(claim));
}

static bool revoke_if_expired(struct claim *claim)
{
    if (!claim_exists(claim) || is_draining(claim) || !sync_has_passed(expiry_of(claim)))
        return false;
    sync_offer_end(claim_key_of(claim));
    return sync_rw_revoke(claim->lock, claim->mode);
}

bool sync_rw_revoke_if_expired(sync_rwlock_t *lock)
{
    struct claim claim = {lock, sync_rw_mode(lock), false};

    if (!(claim.mode & SYNC_RW_PENDING))
        return false;
    sync_table_reset_if_forked();
    /* Test that the writer can still run. If so it sleeps again, and keeps its claim. */
    if (is_draining(&claim) && sync_offer_is_probe_due(drain_key_of(lock), SYNC_STANDBY_TIME))
        sync_rw_wake_draining(lock);
    return revoke_if_expired(&claim);
}

/* Returns false if it slept until `until`. */
static bool sleep_while(bool (*holds)(void *), struct claim *claim, int64_t until, bool unlisted)
{
    return sync_sleep_while(&(struct sync_sleep){read_key_of(claim->lock), holds, claim, unlisted},
                            until);
}

static void wait_until_claim_ends(struct claim *claim, int64_t deadline, bool unlisted)
{
    for (int64_t probe_interval = SYNC_STANDBY_TIME;
         claim_exists(claim) && !sync_has_passed(deadline);) {
        if (!claim->ends_if_read && is_draining(claim)) {
            const int64_t check_at = sync_deadline_after(probe_interval).nanoseconds;

            if (sleep_while(is_draining, claim, sync_earlier(check_at, deadline), unlisted) ||
                sync_has_passed(deadline))
                continue;
            /* Test that the writer can still run. If so it sleeps again, and keeps its claim. */
            sync_rw_wake_draining(claim->lock);
            probe_interval *= 4;
            continue;
        }

        const int64_t expiry = expiry_of(claim);
        const int64_t until = expiry ? expiry : sync_platform_now() + SYNC_SHORTEST_OFFER;
        if (!sleep_while(claim_exists, claim, sync_earlier(until, deadline), unlisted) &&
            revoke_if_expired(claim))
            return;
    }
}

void sync_rw_await_claim(sync_rwlock_t *lock, uint32_t claim, int64_t deadline)
{
    wait_until_claim_ends(&(struct claim){lock, claim, false}, deadline, false);
}

void sync_rw_await_idle_claim(sync_rwlock_t *lock, uint32_t claim, int64_t deadline)
{
    wait_until_claim_ends(&(struct claim){lock, claim, true}, deadline, false);
}

/*
 * For a thread queued on the OWNED bit. Returns false if there is no claim to wait for. An
 * upgrade's claim is ignored, since revoking it would leave OWNED set.
 */
static bool await_claim_as_writer(const struct sync_lockword *owner_lock, int64_t deadline)
{
    sync_rwlock_t *lock = (sync_rwlock_t *)owner_lock->bit.word;
    struct claim claim = {lock, sync_rw_mode(lock), false};

    if (claim.mode != SYNC_RW_WRITE_CLAIM && claim.mode != SYNC_RW_READ_CLAIM)
        return false;
    wait_until_claim_ends(&claim, deadline, true);
    return true;
}

struct sync_lockword sync_rw_owner_lock(const sync_rwlock_t *lock, uint16_t extra_bits)
{
    return (struct sync_lockword){.bit = SYNC_BITLOCK((uint32_t *)&lock->impl_state, 0),
                                  .kind = SYNC_PARK_KIND_RWLOCK_WRITE,
                                  .extra_bits = extra_bits,
                                  .pending = SYNC_RW_PENDING,
                                  .await_claim = await_claim_as_writer};
}

/* For a trylock that has failed: takes back an expired offer or claim. Returns whether it did. */
bool sync_impl_rwlock_reclaim(sync_rwlock_t *lock)
{
    SYNC_FORWARD(sync_impl_rwlock_reclaim(lock));
    const struct sync_lockword owner_lock =
        sync_rw_owner_lock(lock, SYNC_RW_CLOSED | SYNC_RW_PENDING);

    if (sync_rw_mode(lock) == SYNC_RW_OWNED && sync_lock_reclaim(&owner_lock))
        return sync_rw_revoke(lock, SYNC_RW_WRITE_CLAIM);
    return sync_rw_mode(lock) != SYNC_RW_UPGRADE_CLAIM && sync_rw_revoke_if_expired(lock);
}
