/*
 * The rwlock's owner. A writer takes the bit lock, closes the word and waits for the readers to
 * drain. The upgradable mode is the first step alone, and an upgrade the other two.
 */
#include "microlock/acquire.h"
#include "microlock/queue.h"
#include "microlock/release.h"
#include "parkinglot/callout.h"
#include "parkinglot/hooks.h"
#include "parkinglot/park.h"
#include "parkinglot/unpark.h"
#include "primitives/backoff.h"
#include "primitives/rwword.h"

static inline bool shows_readers(const sync_rwlock_t *lock, uint32_t state)
{
    const size_t entry = sync_impl_lane_entry(&lock->impl_state);

    for (uint32_t lanes = (state & SYNC_RW_LANES) / SYNC_RW_FIRST_LANE; lanes; lanes &= lanes - 1) {
        /* It also pairs with the release in sync_impl_lane_withdraw(). */
        if (SYNC_IMPL_LOAD(&sync_lanes[__builtin_ctz(lanes)].entries[entry], SEQ_CST) ==
            (uintptr_t)lock)
            return true;
    }
    return (state & SYNC_RW_READERS) != 0;
}

static bool has_readers(void *lock)
{
    /* Pairs with the release in sync_impl_rwlock_read_release(). */
    return shows_readers(lock, SYNC_IMPL_LOAD(&((sync_rwlock_t *)lock)->impl_state, ACQUIRE));
}

/* By the owner. Besides its part in the lanes, it acquires from the readers' writes. */
static void close_to_readers(sync_rwlock_t *lock)
{
    (void)SYNC_IMPL_FETCH_OR(&lock->impl_state, SYNC_RW_CLOSED | sync_rw_stamp(), SEQ_CST);
}

/* Takes the bit lock and closes in one step, unless the lock has an owner. */
static inline bool own_and_close(sync_rwlock_t *lock)
{
    const uint32_t bits = SYNC_RW_OWNED | SYNC_RW_CLOSED | sync_rw_stamp();

    for (uint32_t old = sync_rw_read(lock); !(old & SYNC_RW_OWNED);) {
        if (SYNC_IMPL_CAS(&lock->impl_state, &old, old | bits, SEQ_CST, RELAXED))
            return true;
    }
    return false;
}

/* By the owner of a closed word: begins the write hold, if the readers have left. */
static bool finish_draining(sync_rwlock_t *lock)
{
    if (has_readers(lock))
        return false;
    /* Nobody else can change the word now. */
    SYNC_IMPL_STORE(&lock->impl_state, SYNC_RW_OWNED | SYNC_RW_CLOSED, RELAXED);
    return true;
}

static sync_unpark_choice_t admit_if_starving(void *room, uintptr_t token)
{
    uint32_t *left = room;

    if (*left == 0)
        return SYNC_UNPARK_STOP;
    if (token != SYNC_RW_STARVING)
        return SYNC_UNPARK_SKIP;
    --*left;
    return SYNC_UNPARK_WAKE;
}

/* By the owner of a closed word: counts the starving readers in. They wait for their signal. */
static void admit_starving(sync_rwlock_t *lock, struct sync_claims *admitted)
{
    const sync_park_key_t key = sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_READ);
    struct sync_bucket *bucket = sync_bucket_of(lock);
    uint32_t room = ~sync_rw_read(lock) / SYNC_RW_READER;

    sync_bucket_lock(bucket);
    sync_claim_chosen(admitted, key, admit_if_starving, &room);
    (void)sync_claims_conclude(admitted, key, NULL, NULL);
    sync_bucket_unlock(bucket);
    if (admitted->first)
        (void)SYNC_IMPL_FETCH_ADD(&lock->impl_state,
                                  (uint32_t)admitted->result.unparked * SYNC_RW_READER, RELAXED);
}

static void wake_readers(const sync_rwlock_t *lock)
{
    (void)sync_unpark(sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_READ), SIZE_MAX, NULL, NULL);
}

/* Opens the word, and perhaps frees the bit lock, in the one write after which the lock is a key.
 */
static SYNC_OUT_OF_LINE void reopen(sync_rwlock_t *lock, bool disown)
{
    const uint32_t closed = SYNC_RW_CLOSED | SYNC_RW_STAMP;
    const struct sync_lockword owner_lock = sync_rw_owner_lock(lock);
    struct sync_claims admitted = {0};

    if (sync_slot_shows_armed(sync_slot_read(sync_slot_of(lock)), lock))
        admit_starving(lock, &admitted);
    /* Both release to the acquires in rwlock_read.c. */
    if (disown)
        sync_lock_release(&owner_lock, closed, 0, false);
    else
        (void)SYNC_IMPL_FETCH_AND(&lock->impl_state, ~closed, RELEASE);
    (void)sync_claims_wake(&admitted, SYNC_RW_ADMITTED);
    if (!sync_impl_nobody_to_wake(lock) && sync_slot_needs_wake(lock, 0))
        wake_readers(lock);
}

/* By a writer or an upgrade that gives up. It never held the lock, so observers see no release. */
static SYNC_OUT_OF_LINE void back_out(sync_rwlock_t *lock, bool disown)
{
    struct sync_callout unseen;

    sync_callout_begin(&unseen, SYNC_IN_OBSERVER);
    reopen(lock, disown);
    sync_callout_end(&unseen);
}

/* Takes the vanished waiter's place, and gives up on its behalf. */
bool sync_rw_drop_parents_waiter(sync_rwlock_t *lock)
{
    uint32_t old = sync_rw_read(lock);

    while ((old & SYNC_RW_STAMP) && (old & SYNC_RW_STAMP) != sync_rw_stamp()) {
        const uint32_t ours = (old & ~SYNC_RW_STAMP) | SYNC_RW_CLOSED | sync_rw_stamp();

        if (SYNC_IMPL_CAS(&lock->impl_state, &old, ours, RELAXED, RELAXED)) {
            back_out(lock, true);
            return true;
        }
    }
    return !(old & SYNC_RW_OWNED);
}

static SYNC_OUT_OF_LINE bool write_try_used(sync_rwlock_t *lock, uint32_t state)
{
    /* Closing in vain would make a reader's trylock fail. */
    if (((state & SYNC_RW_OWNED) && !sync_rw_drop_parents_waiter(lock)) ||
        shows_readers(lock, state) || !own_and_close(lock))
        return false;
    if (finish_draining(lock))
        return true;
    back_out(lock, true);
    return false;
}

bool sync_impl_rwlock_write_try(sync_rwlock_t *lock)
{
    uint32_t state = sync_rw_read(lock);

    /* It is zero if nobody has read it since the last write, and then there is nothing to drain. */
    return (state == 0 && SYNC_IMPL_CAS(&lock->impl_state, &state, SYNC_RW_OWNED | SYNC_RW_CLOSED,
                                        ACQUIRE, RELAXED)) ||
           write_try_used(lock, state);
}

static SYNC_OUT_OF_LINE void wake_latecomers(const sync_rwlock_t *lock, uint32_t slot_state)
{
    if (!sync_slot_needs_wake(lock, slot_state))
        return;
    sync_lock_wake_first(sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_WRITE));
    wake_readers(lock);
}

void sync_impl_rwlock_write_release(sync_rwlock_t *lock)
{
    const uint32_t slot_state = sync_slot_read(sync_slot_of(lock));

    if (SYNC_IMPL_UNLIKELY((slot_state & SYNC_SLOT_FLAGS) ||
                           sync_slot_shows_armed(slot_state, lock))) {
        reopen(lock, true);
        return;
    }
    /* Nobody else can change the word now. Pairs with every acquire of it. */
    SYNC_IMPL_STORE(&lock->impl_state, 0, RELEASE);
    if (!sync_impl_nobody_to_wake(lock))
        wake_latecomers(lock, slot_state);
}

void sync_impl_rwlock_downgrade(sync_rwlock_t *lock)
{
    sync_rw_drop_stale_claim(lock);
    (void)SYNC_IMPL_FETCH_ADD(&lock->impl_state, SYNC_RW_READER, RELAXED);
    reopen(lock, true);
}

bool sync_impl_rwlock_upgradable_try(sync_rwlock_t *lock)
{
    return (!(sync_rw_read(lock) & SYNC_RW_OWNED) || sync_rw_drop_parents_waiter(lock)) &&
           sync_impl_bitlock_take(SYNC_BITLOCK(&lock->impl_state, 0));
}

bool sync_impl_rwlock_upgradable_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    const struct sync_lockword owner_lock = sync_rw_owner_lock(lock);

    if (!sync_lock_acquire(&owner_lock, deadline.nanoseconds))
        return false;
    (void)SYNC_IMPL_FETCH_AND(&lock->impl_state, ~SYNC_RW_STAMP, RELAXED);
    return true;
}

void sync_impl_rwlock_upgradable_release(sync_rwlock_t *lock)
{
    const struct sync_lockword owner_lock = sync_rw_owner_lock(lock);

    sync_lock_release(&owner_lock, 0, 0, false);
}

bool sync_impl_rwlock_upgrade_try(sync_rwlock_t *lock)
{
    if (has_readers(lock))
        return false;
    close_to_readers(lock);
    if (finish_draining(lock))
        return true;
    back_out(lock, false);
    return false;
}

/*
 * The wait of a writer, or of an upgrade, which has the bit lock already. Each spin and sleep that
 * fails undoes what it did, so that a hook never runs with the readers shut out.
 */
struct write_wait {
    struct sync_block block;
    sync_rwlock_t *lock;
    bool upgrade;
    bool closed;
};

static bool starts_writing(struct sync_block *block)
{
    struct write_wait *wait = (struct write_wait *)block;

    if (!wait->closed) {
        if (wait->upgrade)
            close_to_readers(wait->lock);
        else if (!own_and_close(wait->lock))
            return false;
        wait->closed = true;
    }
    return finish_draining(wait->lock);
}

static bool write_give_back(struct sync_block *block)
{
    struct write_wait *wait = (struct write_wait *)block;

    if (wait->closed)
        back_out(wait->lock, !wait->upgrade);
    wait->closed = false;
    return true;
}

static bool write_spin(struct sync_block *block)
{
    if (!sync_backoff_and_spin(block, starts_writing))
        return !write_give_back(block);
    sync_straggler_ignore(block->key.address);
    return true;
}

static bool write_sleep(struct sync_block *block)
{
    struct write_wait *wait = (struct write_wait *)block;
    const struct sync_lockword owner_lock = sync_rw_owner_lock(wait->lock);
    const sync_park_key_t drain = sync_park_key(wait->lock, SYNC_PARK_KIND_RWLOCK_DRAIN);
    const sync_park_options_t options = {.validate = has_readers, .context = wait->lock};

    if (starts_writing(block))
        return true;
    if (!wait->closed) {
        if (!sync_lock_wait_in_queue(&owner_lock, block->deadline, false))
            return false;
        close_to_readers(wait->lock);
        wait->closed = true;
        if (sync_block_spin(block, starts_writing))
            return true;
    }
    do {
        const struct sync_sleep_wrapper *wrapper = SYNC_IMPL_MINE(sync_sleep_wrapper);

        if ((wrapper ? wrapper->drain : sync_park)(drain, &options, block->deadline, NULL) ==
            SYNC_PARK_TIMED_OUT)
            return !write_give_back(block);
    } while (!finish_draining(wait->lock));
    return true;
}

static bool wait_to_write(sync_rwlock_t *lock, int64_t deadline, bool upgrade)
{
    static const struct sync_block_ops ops = {write_spin, write_sleep, write_give_back};
    const uint32_t kind = upgrade ? SYNC_PARK_KIND_RWLOCK_DRAIN : SYNC_PARK_KIND_RWLOCK_WRITE;
    struct write_wait wait = {sync_block_on(&ops, sync_park_key(lock, kind), deadline), lock,
                              upgrade, false};

    return sync_block(&wait.block);
}

bool sync_impl_rwlock_write_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    return wait_to_write(lock, deadline.nanoseconds, false);
}

bool sync_impl_rwlock_upgrade_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    return wait_to_write(lock, deadline.nanoseconds, true);
}
