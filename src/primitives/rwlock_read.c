/* The rwlock's readers. rwword.h has the word, and sync/impl/lanes.h the usual path. */
#include "copies/forward.h"
#include "parkinglot/slot.h"
#include "primitives/backoff.h"
#include "primitives/rwword.h"
#include "wait/names.h"
#include "wait/observers.h"
#include "wait/offer.h"
#include "wait/sleep.h"

struct sync_impl_lane_table sync_impl_lanes;

void sync_impl_rwlock_read_wake(const sync_rwlock_t *released)
{
    SYNC_FORWARD_VOID(sync_impl_rwlock_read_wake(released));
    if (!sync_slot_needs_wake(released))
        return;
    sync_observe_release(sync_park_key(released, SYNC_PARK_KIND_RWLOCK_READ));
    sync_rw_wake_drainers(released);
}

static bool join_count(uint32_t *word)
{
    uint32_t old = SYNC_IMPL_LOAD(word, RELAXED);

    while (!(old & SYNC_RW_CLOSED) && old < SYNC_RW_READERS) {
        /* Pairs with the releases that clear CLOSED, in rwlock_write.c. */
        if (SYNC_IMPL_CAS(word, &old, old + SYNC_RW_READER, ACQUIRE, RELAXED))
            return true;
    }
    return false;
}

static void leave_count(sync_rwlock_t *lock)
{
    /* Pairs with the acquire of the step that begins a write hold. */
    const uint32_t old = SYNC_IMPL_FETCH_ADD(&lock->impl_state, -SYNC_RW_READER, RELEASE);

    if (old < 2 * SYNC_RW_READER && !sync_impl_nobody_to_wake(lock))
        sync_impl_rwlock_read_wake(lock);
}

unsigned sync_rw_callers_lane(const sync_rwlock_t *lock)
{
    for (uint32_t lanes = sync_rw_read(lock) & SYNC_RW_LANES; lanes; lanes &= lanes - 1) {
        if (sync_impl_lane_is_claimed_by_caller(&lock->impl_state, sync_rw_lowest_lane(lanes)))
            return sync_rw_lowest_lane(lanes);
    }
    return 0;
}

void sync_rw_drop_stale_entries(const sync_rwlock_t *lock)
{
    for (uint32_t lanes = ~sync_rw_read(lock) & SYNC_RW_LANES; lanes; lanes &= lanes - 1) {
        if (sync_impl_lane_is_claimed_by_caller(&lock->impl_state, sync_rw_lowest_lane(lanes)))
            sync_impl_lane_withdraw(&lock->impl_state, sync_rw_lowest_lane(lanes));
    }
}

/* The hold is counted, or in a lane that is no longer the thread's choice. */
void sync_impl_rwlock_read_release(sync_rwlock_t *lock)
{
    SYNC_FORWARD_VOID(sync_impl_rwlock_read_release(lock));
    const unsigned lane = sync_rw_callers_lane(lock);

    if (!lane) {
        leave_count(lock);
        return;
    }
    sync_impl_lane_withdraw(&lock->impl_state, lane);
    if (!sync_impl_nobody_to_wake(lock))
        sync_impl_rwlock_read_wake(lock);
}

static unsigned change_lane(void)
{
    static uint32_t moves;
    const unsigned lane = (SYNC_IMPL_FETCH_ADD(&moves, 1, RELAXED) % SYNC_IMPL_LANE_COUNT + 1) *
                          SYNC_IMPL_LANE_STRIDE;

    SYNC_IMPL_STORE(sync_impl_lane_choice(), (uint8_t)lane, RELAXED);
    return lane;
}

/* The thread has no lane yet, its entry is taken, or it came through another copy of libsync. */
bool sync_impl_lane_find(uint32_t *word)
{
    SYNC_FORWARD(sync_impl_lane_find(word));
    unsigned lane = SYNC_IMPL_LOAD(sync_impl_lane_choice(), RELAXED);

    if (SYNC_IMPL_LOAD(word, RELAXED) & SYNC_RW_CLOSED)
        return false;
    sync_rw_drop_stale_entries((sync_rwlock_t *)word);
    if (lane) {
        if (sync_impl_lane_claim(word, lane))
            return sync_impl_lane_confirm(word, lane);
        /* A move would only slow the unlock of the caller's other lock. */
        if (SYNC_IMPL_LOAD(&sync_impl_lane_entry_of(word, lane)->thread, RELAXED) ==
            SYNC_IMPL_THREAD_ID())
            return join_count(word);
    }
    lane = change_lane();
    return sync_impl_lane_claim(word, lane) ? sync_impl_lane_confirm(word, lane) : join_count(word);
}

/* The entry is ours, but `state` is closed or does not name our lane. */
bool sync_impl_lane_name(uint32_t *word, uint32_t state, unsigned lane)
{
    while (!(state & SYNC_RW_CLOSED)) {
        /* It acquires as join_count() does. The release is of our entry, to whoever closes. */
        if (SYNC_IMPL_CAS(word, &state, state | sync_impl_lane_bit(lane), ACQ_REL, RELAXED))
            return true;
    }
    sync_impl_lane_withdraw(word, lane);
    if (!sync_impl_nobody_to_wake(word) && sync_slot_needs_wake(word))
        sync_rw_wake_drainers((sync_rwlock_t *)word);
    return false;
}

/* It looks first, because entries that were bound to be withdrawn would keep a writer waiting. */
static bool enter_if_open(sync_rwlock_t *lock)
{
    return !(sync_rw_read(lock) & SYNC_RW_CLOSED) && sync_impl_lane_enter(&lock->impl_state);
}

bool sync_impl_rwlock_read_try(sync_rwlock_t *lock)
{
    SYNC_FORWARD(sync_impl_rwlock_read_try(lock));
    return enter_if_open(lock) || (sync_rw_revoke_if_overdue(lock) && enter_if_open(lock));
}

static sync_rwlock_t *lock_to_read(const struct sync_block *block)
{
    return (sync_rwlock_t *)block->key.address;
}

static bool starts_reading(struct sync_block *block)
{
    return enter_if_open(lock_to_read(block));
}

/* What a sleep gets must be counted: another thread may have to give it back. */
static bool joins_count(struct sync_block *block)
{
    return join_count(&lock_to_read(block)->impl_state);
}

static bool read_spin(struct sync_block *block)
{
    if (sync_has_passed(block->deadline))
        return sync_impl_rwlock_read_try(lock_to_read(block));
    return sync_backoff_and_spin(block, starts_reading);
}

static bool is_held_for_writing(void *lock)
{
    return sync_rw_mode(lock) == SYNC_RW_WRITE_HOLD;
}

static bool sleep_until_counted(struct sync_block *block, int64_t began)
{
    sync_rwlock_t *lock = lock_to_read(block);
    const struct sync_sleep writer = {block->key, is_held_for_writing, lock, false};

    for (;;) {
        const uint32_t state = sync_rw_read(lock);

        if ((state & (SYNC_RW_READERS | SYNC_RW_CLOSED)) == SYNC_RW_READERS)
            sync_misuse("sync_rwlock_read_lock", lock, -1,
                        "it is held for reading 65,535 times, which is the limit");
        if ((state & SYNC_RW_WRITE_CLAIM) == SYNC_RW_WRITE_CLAIM)
            sync_rw_await_claim(lock, state & SYNC_RW_MODE, block->deadline);
        else if (state & SYNC_RW_CLOSED)
            (void)sync_sleep_while(&writer, block->deadline);
        if (sync_block_spin(block, joins_count))
            return true;
        if (sync_has_passed(block->deadline))
            return false;
        (void)sync_offer_request_if_starving(block->key, began);
    }
}

static bool read_sleep(struct sync_block *block)
{
    const int64_t began = sync_platform_now();

    sync_rw_drop_stale_entries(lock_to_read(block));
    const bool is_counted = sleep_until_counted(block, began);
    if (sync_offer_is_for(block->key, began)) {
        sync_offer_end(block->key);
        (void)sync_rw_revoke(lock_to_read(block), SYNC_RW_READ_CLAIM);
    }
    return is_counted;
}

static bool read_give_back(struct sync_block *block)
{
    leave_count(lock_to_read(block));
    return true;
}

bool sync_impl_rwlock_read_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_rwlock_read_wait(lock, deadline));
    static const struct sync_block_ops ops = {read_spin, read_sleep, read_give_back};
    struct sync_block block =
        sync_block_on(&ops, sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_READ), deadline.nanoseconds);

    return sync_block(&block);
}
