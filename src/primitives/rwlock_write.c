/*
 * The rwlock's write and upgradable modes. A writer that finds readers makes a claim (see
 * rwword.h), waits for them to drain, and turns the claim into a hold. The upgradable mode is the
 * OWNED bit lock alone. An upgrade starts with that bit, and otherwise proceeds as a writer does.
 */
#include "copies/forward.h"
#include "microlock/acquire.h"
#include "microlock/queue.h"
#include "microlock/release.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "primitives/backoff.h"
#include "primitives/rwlock_claim.h"
#include "primitives/rwlock_shards.h"
#include "primitives/rwlock_transfer.h"
#include "wait/offer.h"
#include "wait/sleep.h"
#include "wait/sleep_wrapper.h"

/*
 * Changes the word's mode from `from` to `to`, and returns false if it has another mode. *state is
 * the last value read. The CAS is sequentially consistent for the protocol in reader_shards.h. It
 * also acquires from the last unlock, and from the readers that have left the count.
 */
static inline bool change_mode(sync_rwlock_t *lock, uint32_t *state, uint32_t from, uint32_t to)
{
    while ((*state & SYNC_RW_MODE) == from) {
        if (SYNC_IMPL_CAS(&lock->impl_state, state, *state ^ from ^ to, SEQ_CST, RELAXED))
            return true;
    }
    return false;
}

static SYNC_OUT_OF_LINE void undo_hold(sync_rwlock_t *lock, uint32_t mode)
{
    sync_impl_bitlock_update(SYNC_BITLOCK(&lock->impl_state, 0), SYNC_RW_MODE, mode);
    sync_rw_wake_all(lock);
}

/*
 * Clears the group bits of a word that the caller has set to `closed`, and has then found no reader
 * for. It fails if a reader took a second hold, in the count, before it left its entry: see
 * sync_rw_join_readers(). No other thread can change the word now, unless that entry was retired
 * under its reader, which can then still be about to join.
 */
static inline bool confirm_hold(sync_rwlock_t *lock, uint32_t closed)
{
    if (!(closed & SYNC_RW_GROUPS))
        return true;
    /* Both acquires pair with the release of such a second hold. */
    if (sync_rw_transfers_are_on())
        return SYNC_IMPL_CAS(&lock->impl_state, &closed, SYNC_RW_WRITE_HOLD, ACQUIRE, RELAXED);
    if (SYNC_IMPL_LOAD(&lock->impl_state, ACQUIRE) != closed)
        return false;
    SYNC_IMPL_STORE(&lock->impl_state, SYNC_RW_WRITE_HOLD, RELAXED);
    return true;
}

/*
 * Begins a write hold, if the mode is `from` and there are no readers. The first check for readers
 * only saves work. The second is needed even after a claim, which may have been revoked and made
 * again in between, letting a reader in.
 */
static inline bool begin_hold(sync_rwlock_t *lock, uint32_t from)
{
    uint32_t state = sync_rw_read(lock);

    if ((state & SYNC_RW_MODE) != from || sync_rw_shows_readers(lock, state) ||
        !change_mode(lock, &state, from, SYNC_RW_WRITE_HOLD))
        return false;
    if (SYNC_IMPL_UNLIKELY(sync_rw_shows_readers(lock, state)) ||
        !confirm_hold(lock, state ^ from ^ SYNC_RW_WRITE_HOLD)) {
        undo_hold(lock, from);
        return false;
    }
    return true;
}

static SYNC_OUT_OF_LINE bool write_try_used(sync_rwlock_t *lock)
{
    return begin_hold(lock, 0);
}

bool sync_impl_rwlock_write_try(sync_rwlock_t *lock)
{
    SYNC_FORWARD(sync_impl_rwlock_write_try(lock));
    uint32_t state = sync_rw_read(lock);

    /* It is zero if nobody has read it since the last write, and then there is nothing to drain. */
    return (state == 0 &&
            SYNC_IMPL_CAS(&lock->impl_state, &state, SYNC_RW_WRITE_HOLD, ACQUIRE, RELAXED)) ||
           write_try_used(lock);
}

/*
 * Ends a write hold with a single write. Another thread may then free the lock, so from there on
 * its address is used only to look up waiters.
 */
static SYNC_OUT_OF_LINE void end_hold(sync_rwlock_t *lock)
{
    const struct sync_lockword owner_lock = sync_rw_owner_lock(lock, 0);
    const sync_park_key_t readers = sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_READ);

    /* The releases on both paths pair with the acquires in rwlock_read.c. */
    if (sync_offer_begin(readers)) {
        sync_lock_report_release(sync_lockword_key(&owner_lock),
                                 sync_slot_read(sync_slot_of(lock)));
        undo_hold(lock, SYNC_RW_READ_CLAIM);
        return;
    }
    sync_lock_release(&owner_lock, SYNC_RW_CLOSED, 0, false);
    if (sync_slot_needs_wake(lock))
        (void)sync_unpark(readers, SIZE_MAX);
}

void sync_impl_rwlock_write_release(sync_rwlock_t *lock)
{
    SYNC_FORWARD_VOID(sync_impl_rwlock_write_release(lock));
    const uint32_t slot_state = sync_slot_read(sync_slot_of(lock));

    if (SYNC_IMPL_UNLIKELY((slot_state & SYNC_SLOT_PINNED) ||
                           sync_slot_shows_armed(slot_state, lock))) {
        end_hold(lock);
        return;
    }
    /* Nobody else can change the word now. Pairs with every acquire of it. */
    SYNC_IMPL_STORE(&lock->impl_state, 0, RELEASE);
    if (!sync_impl_nobody_to_wake(lock))
        sync_rw_wake_all(lock);
}

void sync_impl_rwlock_downgrade(sync_rwlock_t *lock)
{
    SYNC_FORWARD_VOID(sync_impl_rwlock_downgrade(lock));
    sync_rw_drop_stale_entries(lock);
    /* Pairs with the acquire in sync_rw_join_readers(), which need not wait for the next step. */
    (void)SYNC_IMPL_FETCH_ADD(&lock->impl_state, SYNC_RW_READER, RELEASE);
    end_hold(lock);
}

bool sync_impl_rwlock_upgradable_try(sync_rwlock_t *lock)
{
    return !(sync_rw_read(lock) & SYNC_RW_OWNED) &&
           sync_impl_bitlock_take(SYNC_BITLOCK(&lock->impl_state, 0));
}

bool sync_impl_rwlock_upgradable_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_rwlock_upgradable_wait(lock, deadline));
    const struct sync_lockword owner_lock = sync_rw_owner_lock(lock, 0);

    return sync_lock_acquire(&owner_lock, deadline.nanoseconds) ||
           (sync_impl_rwlock_reclaim(lock) && sync_impl_rwlock_upgradable_try(lock));
}

void sync_impl_rwlock_upgradable_release(sync_rwlock_t *lock)
{
    SYNC_FORWARD_VOID(sync_impl_rwlock_upgradable_release(lock));
    const struct sync_lockword owner_lock = sync_rw_owner_lock(lock, 0);

    sync_lock_release(&owner_lock, 0, 0, false);
}

bool sync_impl_rwlock_upgrade_try(sync_rwlock_t *lock)
{
    SYNC_FORWARD(sync_impl_rwlock_upgrade_try(lock));
    return begin_hold(lock, SYNC_RW_OWNED);
}

/*
 * The wait of a writer, or of an upgrade, which already has the OWNED bit. A spin or a sleep that
 * fails revokes its claim, so that readers are never kept out while a park hook runs.
 */
struct write_wait {
    struct sync_block block;
    sync_rwlock_t *lock;
    uint32_t open;  /* the mode in which it can make its claim */
    uint32_t claim; /* the mode after that */
    bool has_claimed;
};

static bool starts_writing(struct sync_block *block)
{
    struct write_wait *wait = (struct write_wait *)block;
    uint32_t state = sync_rw_read(wait->lock);

    if ((state & SYNC_RW_MODE) != wait->claim) {
        if (state == wait->open && begin_hold(wait->lock, wait->open))
            return true;
        wait->has_claimed = change_mode(wait->lock, &state, wait->open, wait->claim);
    }
    return wait->has_claimed && begin_hold(wait->lock, wait->claim);
}

static bool give_up_claim(struct write_wait *wait)
{
    if (wait->has_claimed)
        (void)sync_rw_revoke(wait->lock, wait->claim);
    wait->has_claimed = false;
    return false;
}

static bool write_spin(struct sync_block *block)
{
    struct write_wait *wait = (struct write_wait *)block;

    if (sync_has_passed(block->deadline)) {
        (void)sync_impl_rwlock_reclaim(wait->lock);
        return begin_hold(wait->lock, wait->open);
    }
    return sync_backoff_and_spin(block, starts_writing) || give_up_claim(wait);
}

static bool must_drain(void *context)
{
    const struct write_wait *wait = context;
    const uint32_t state = sync_rw_read(wait->lock);

    return (state & SYNC_RW_MODE) == wait->claim && sync_rw_shows_readers(wait->lock, state);
}

/* Returns false at the deadline, or when a safepoint has ended the sleep. */
static bool drain(struct write_wait *wait, int64_t began)
{
    const struct sync_sleep_wrapper *wrapper = sync_sleep_wrapper();
    const struct sync_sleep readers = {sync_park_key(wait->lock, SYNC_PARK_KIND_RWLOCK_DRAIN),
                                       must_drain, wait, false};

    sync_offer_request(readers.key, began);
    return (wrapper ? wrapper->drain : sync_sleep_while)(&readers, wait->block.deadline);
}

/*
 * Whether there is a writer's claim with no readers left. Such a claim soon ends or expires, so it
 * is best waited for directly. A writer in the queue would notice only at its standby timeout.
 */
static bool has_idle_claim(const sync_rwlock_t *lock)
{
    const uint32_t state = sync_rw_read(lock);

    return (state & SYNC_RW_MODE) == SYNC_RW_WRITE_CLAIM && !sync_rw_shows_readers(lock, state);
}

static bool sleep_until_writing(struct write_wait *wait, int64_t began)
{
    const struct sync_lockword owner_lock =
        sync_rw_owner_lock(wait->lock, SYNC_RW_CLOSED | SYNC_RW_PENDING);

    if (wait->open == 0 && has_idle_claim(wait->lock))
        sync_rw_await_claim(wait->lock, SYNC_RW_WRITE_CLAIM, wait->block.deadline);
    for (int64_t since = 0; !starts_writing(&wait->block); since = began) {
        if (wait->has_claimed) {
            if (!drain(wait, began))
                return false;
        } else if (wait->open == 0) {
            if (!sync_lock_wait_in_queue(&owner_lock, wait->block.deadline, false, since))
                return false;
            wait->has_claimed = true;
            if (sync_block_spin(&wait->block, starts_writing))
                break;
        }
    }
    return true;
}

static bool write_sleep(struct sync_block *block)
{
    struct write_wait *wait = (struct write_wait *)block;
    const sync_park_key_t drain_key = sync_park_key(wait->lock, SYNC_PARK_KIND_RWLOCK_DRAIN);
    const int64_t began = sync_platform_now();
    const bool is_writing = sleep_until_writing(wait, began);

    if (sync_offer_is_for(drain_key, began))
        sync_offer_end(drain_key);
    return is_writing || give_up_claim(wait);
}

static bool write_give_back(struct sync_block *block)
{
    struct write_wait *wait = (struct write_wait *)block;

    wait->has_claimed = false;
    if (wait->open == 0)
        end_hold(wait->lock);
    else
        undo_hold(wait->lock, wait->open);
    return true;
}

static bool wait_to_write(sync_rwlock_t *lock, int64_t deadline, bool upgrade)
{
    static const struct sync_block_ops ops = {write_spin, write_sleep, write_give_back};
    const uint32_t kind = upgrade ? SYNC_PARK_KIND_RWLOCK_DRAIN : SYNC_PARK_KIND_RWLOCK_WRITE;
    struct write_wait wait = {sync_block_on(&ops, sync_park_key(lock, kind), deadline), lock,
                              upgrade ? SYNC_RW_OWNED : 0,
                              upgrade ? SYNC_RW_UPGRADE_CLAIM : SYNC_RW_WRITE_CLAIM, false};

    return sync_block(&wait.block);
}

bool sync_impl_rwlock_write_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_rwlock_write_wait(lock, deadline));
    return wait_to_write(lock, deadline.nanoseconds, false);
}

bool sync_impl_rwlock_upgrade_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_rwlock_upgrade_wait(lock, deadline));
    return wait_to_write(lock, deadline.nanoseconds, true);
}
