/*
 * The threads that an rwlock's claim keeps out (see rwword.h). They respect a writer's claim while
 * there are readers and the writer sleeps for them to leave. At any other time a claim only waits
 * for its thread to run, so it is an offer (wait/offer.h), and is revoked when that expires.
 */
#include "copies/forward.h"
#include "microlock/handoff.h"
#include "microlock/release.h"
#include "parkinglot/fork.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "primitives/rwword.h"
#include "wait/offer.h"
#include "wait/standby.h"

struct claim {
    sync_rwlock_t *lock;
    uint32_t mode;
};

static sync_park_key_t readers_of(const sync_rwlock_t *lock)
{
    return sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_READ);
}

static sync_park_key_t drainers_of(const sync_rwlock_t *lock)
{
    return sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_DRAIN);
}

/* The queue of the thread that the claim is for. */
static sync_park_key_t claimants_of(const struct claim *claim)
{
    return claim->mode == SYNC_RW_READ_CLAIM ? readers_of(claim->lock) : drainers_of(claim->lock);
}

/*
 * These two block signals. Their caller may be only a waiter, and if a handler held it in the
 * middle of a wake, no other thread could reach the sleeper that it had chosen.
 */

void sync_rw_wake_all(const sync_rwlock_t *lock)
{
    sigset_t mask;

    if (!sync_slot_needs_wake(lock))
        return;
    sync_platform_block_signals(&mask);
    sync_lock_wake_first(sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_WRITE));
    (void)sync_unpark(drainers_of(lock), SIZE_MAX);
    (void)sync_unpark(readers_of(lock), SIZE_MAX);
    sync_platform_restore_signals(&mask);
}

SYNC_OUT_OF_LINE void sync_rw_wake_drainers(const sync_rwlock_t *lock)
{
    sigset_t mask;

    if (!sync_key_has_waiter(drainers_of(lock)))
        return;
    sync_platform_block_signals(&mask);
    (void)sync_offer_begin_at_least_shortest(drainers_of(lock));
    if (sync_unpark(drainers_of(lock), SIZE_MAX) == 0)
        sync_offer_end(drainers_of(lock));
    /* Those who sleep for the claim to end must now sleep only until the offer expires. */
    (void)sync_unpark(readers_of(lock), SIZE_MAX);
    sync_platform_restore_signals(&mask);
}

bool sync_rw_revoke(sync_rwlock_t *lock, uint32_t claim)
{
    const uint32_t bits = claim == SYNC_RW_UPGRADE_CLAIM ? claim & ~SYNC_RW_OWNED : claim;

    for (uint32_t old = sync_rw_read(lock); (old & SYNC_RW_MODE) == claim;) {
        /* A claim has written nothing, and this continues the release of the last unlock. */
        if (SYNC_IMPL_CAS(&lock->impl_state, &old, old & ~bits, RELAXED, RELAXED)) {
            sync_rw_wake_all(lock);
            return true;
        }
    }
    return false;
}

static bool stands(void *context)
{
    const struct claim *claim = context;

    return sync_rw_mode(claim->lock) == claim->mode;
}

static bool is_draining(void *context)
{
    const struct claim *claim = context;
    const uint32_t state = sync_rw_read(claim->lock);

    return (state & SYNC_RW_MODE) == claim->mode && (state & SYNC_RW_CLOSED) &&
           sync_rw_shows_readers(claim->lock, state) &&
           sync_key_has_waiter(drainers_of(claim->lock));
}

/* 0 if the claim's thread has asked for no time. */
static int64_t expiry_of(const struct claim *claim)
{
    const int64_t expiry = sync_offer_expiry(claimants_of(claim));

    return expiry ? expiry : sync_offer_begin_at_least_shortest(claimants_of(claim));
}

static bool revoke_if_overdue(struct claim *claim)
{
    if (!stands(claim) || is_draining(claim) || !sync_has_passed(expiry_of(claim)))
        return false;
    sync_offer_end(claimants_of(claim));
    return sync_rw_revoke(claim->lock, claim->mode);
}

bool sync_rw_revoke_if_overdue(sync_rwlock_t *lock)
{
    struct claim claim = {lock, sync_rw_mode(lock)};

    if (!(claim.mode & SYNC_RW_PENDING))
        return false;
    sync_table_reset_if_forked();
    /* A writer that can run goes back to sleep at once. */
    if (is_draining(&claim) && sync_offer_is_probe_due(drainers_of(lock), SYNC_STANDBY_TIME))
        sync_rw_wake_drainers(lock);
    return revoke_if_overdue(&claim);
}

/* Returns false if it slept until `until`. */
static bool sleep_while(bool (*holds)(void *), struct claim *claim, int64_t until, bool unlisted)
{
    return sync_sleep_while(&(struct sync_sleep){readers_of(claim->lock), holds, claim, unlisted},
                            until);
}

static void outwait_claim(struct claim *claim, int64_t deadline, bool unlisted)
{
    for (int64_t patience = SYNC_STANDBY_TIME; stands(claim) && !sync_has_passed(deadline);) {
        if (is_draining(claim)) {
            const int64_t check_at = sync_deadline_after(patience).nanoseconds;

            if (sleep_while(is_draining, claim, sync_earlier(check_at, deadline), unlisted) ||
                sync_has_passed(deadline))
                continue;
            /* A writer that can run goes back to sleep at once. */
            sync_rw_wake_drainers(claim->lock);
            patience *= 4;
            continue;
        }

        const int64_t expiry = expiry_of(claim);
        const int64_t until = expiry ? expiry : sync_platform_now() + SYNC_SHORTEST_OFFER;
        if (!sleep_while(stands, claim, sync_earlier(until, deadline), unlisted) &&
            revoke_if_overdue(claim))
            return;
    }
}

void sync_rw_await_claim(sync_rwlock_t *lock, uint32_t claim, int64_t deadline)
{
    outwait_claim(&(struct claim){lock, claim}, deadline, false);
}

/* Revoking an upgrade's claim would not free the bit lock. */
static bool await_claim_as_writer(const struct sync_lockword *owner_lock, int64_t deadline)
{
    sync_rwlock_t *lock = (sync_rwlock_t *)owner_lock->bit.word;
    struct claim claim = {lock, sync_rw_mode(lock)};

    if (claim.mode != SYNC_RW_WRITE_CLAIM && claim.mode != SYNC_RW_READ_CLAIM)
        return false;
    outwait_claim(&claim, deadline, true);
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

bool sync_impl_rwlock_reclaim(sync_rwlock_t *lock)
{
    SYNC_FORWARD(sync_impl_rwlock_reclaim(lock));
    const struct sync_lockword owner_lock =
        sync_rw_owner_lock(lock, SYNC_RW_CLOSED | SYNC_RW_PENDING);

    if (sync_rw_mode(lock) == SYNC_RW_OWNED && sync_lock_reclaim(&owner_lock))
        return sync_rw_revoke(lock, SYNC_RW_WRITE_CLAIM);
    return sync_rw_mode(lock) != SYNC_RW_UPGRADE_CLAIM && sync_rw_revoke_if_overdue(lock);
}
