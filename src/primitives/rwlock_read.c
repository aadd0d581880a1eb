/*
 * The rwlock's read side. rwword.h describes the state word, and sync/impl/reader_shards.h has the
 * inline fast path. A reader that cannot get a shard entry adds itself to the count in the word.
 */
#include "primitives/rwlock_read.h"

#include "copies/forward.h"
#include "parkinglot/slot.h"
#include "primitives/backoff.h"
#include "primitives/rwlock_claim.h"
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
    sync_rw_wake_draining(released);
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

unsigned sync_rw_callers_shard(const sync_rwlock_t *lock)
{
    for (uint32_t shards = sync_rw_read(lock) & SYNC_RW_SHARDS; shards; shards &= shards - 1) {
        if (sync_impl_shard_is_occupied_by_caller(&lock->impl_state, sync_rw_lowest_shard(shards)))
            return sync_rw_lowest_shard(shards);
    }
    return 0;
}

void sync_rw_drop_stale_entries(const sync_rwlock_t *lock)
{
    for (uint32_t shards = ~sync_rw_read(lock) & SYNC_RW_SHARDS; shards; shards &= shards - 1) {
        if (sync_impl_shard_is_occupied_by_caller(&lock->impl_state, sync_rw_lowest_shard(shards)))
            sync_impl_shard_withdraw(&lock->impl_state, sync_rw_lowest_shard(shards));
    }
}

/* The hold is either in the word's count, or in a shard from which the thread has since moved. */
void sync_impl_rwlock_read_release(sync_rwlock_t *lock)
{
    SYNC_FORWARD_VOID(sync_impl_rwlock_read_release(lock));
    const unsigned shard = sync_rw_callers_shard(lock);

    if (!shard) {
        leave_count(lock);
        return;
    }
    sync_impl_shard_withdraw(&lock->impl_state, shard);
    if (!sync_impl_nobody_to_wake(lock))
        sync_impl_rwlock_read_wake(lock);
}

static unsigned change_shard(void)
{
    static uint32_t moves;
    const unsigned shard = (SYNC_IMPL_FETCH_ADD(&moves, 1, RELAXED) % SYNC_IMPL_SHARD_COUNT + 1) *
                           SYNC_IMPL_SHARD_STRIDE;

    SYNC_IMPL_STORE(sync_impl_shard_choice(), (uint8_t)shard, RELAXED);
    return shard;
}

/*
 * The slow path of a read lock. The thread has no shard yet, or its entry is occupied, or its
 * inline code belongs to a secondary copy of libsync.
 */
bool sync_impl_lane_find(uint32_t *word)
{
    SYNC_FORWARD(sync_impl_lane_find(word));
    unsigned shard = SYNC_IMPL_LOAD(sync_impl_shard_choice(), RELAXED);

    if (SYNC_IMPL_LOAD(word, RELAXED) & SYNC_RW_CLOSED)
        return false;
    sync_rw_drop_stale_entries((sync_rwlock_t *)word);
    if (shard) {
        if (sync_impl_shard_occupy(word, shard))
            return sync_impl_shard_confirm(word, shard);
        /*
         * The caller itself occupies the entry, for another hold. Moving to another shard would
         * only put the unlock of that hold on the slow path.
         */
        if (SYNC_IMPL_LOAD(&sync_impl_shard_entry_of(word, shard)->thread, RELAXED) ==
            SYNC_IMPL_THREAD_ID())
            return join_count(word);
    }
    shard = change_shard();
    return sync_impl_shard_occupy(word, shard) ? sync_impl_shard_confirm(word, shard)
                                               : join_count(word);
}

/* The caller occupies its entry, but `state` is CLOSED or lacks the bit of its shard. */
bool sync_impl_lane_name(uint32_t *word, uint32_t state, unsigned shard)
{
    while (!(state & SYNC_RW_CLOSED)) {
        /*
         * The acquire is as in join_count(). The release publishes our entry to the writer that
         * next sets CLOSED.
         */
        if (SYNC_IMPL_CAS(word, &state, state | sync_impl_shard_bit(shard), ACQ_REL, RELAXED))
            return true;
    }
    sync_impl_shard_withdraw(word, shard);
    if (!sync_impl_nobody_to_wake(word) && sync_slot_needs_wake(word))
        sync_rw_wake_draining((sync_rwlock_t *)word);
    return false;
}

/* Check CLOSED before occupying an entry: even a briefly occupied entry delays a waiting writer. */
static bool enter_if_open(sync_rwlock_t *lock)
{
    return !(sync_rw_read(lock) & SYNC_RW_CLOSED) && sync_impl_shard_enter(&lock->impl_state);
}

bool sync_impl_rwlock_read_try(sync_rwlock_t *lock)
{
    SYNC_FORWARD(sync_impl_rwlock_read_try(lock));
    return enter_if_open(lock) || (sync_rw_revoke_if_expired(lock) && enter_if_open(lock));
}

static sync_rwlock_t *lock_to_read(const struct sync_block *block)
{
    return (sync_rwlock_t *)block->key.address;
}

static bool starts_reading(struct sync_block *block)
{
    return enter_if_open(lock_to_read(block));
}

/*
 * After a sleep the hold goes in the count, never in a shard. A lease's revoker may have to release
 * it, and a shard entry can be released only by its own thread.
 */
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
