/*
 * The rwlock's read side. rwword.h describes the state word, and sync/impl/reader_shards.h has the
 * inline fast path. A reader that cannot get a shard entry adds itself to the count in the word.
 */
#include "primitives/rwlock_read.h"

#include "copies/forward.h"
#include "parkinglot/slot.h"
#include "primitives/backoff.h"
#include "primitives/rwlock_claim.h"
#include "primitives/rwlock_shards.h"
#include "wait/names.h"
#include "wait/observers.h"
#include "wait/offer.h"
#include "wait/sleep.h"
#include "wait/task.h"

void sync_impl_rwlock_read_wake(const sync_rwlock_t *released)
{
    SYNC_FORWARD_VOID(sync_impl_rwlock_read_wake(released));
    if (!sync_slot_needs_wake(released))
        return;
    sync_observe_release(sync_park_key(released, SYNC_PARK_KIND_RWLOCK_READ));
    sync_rw_wake_draining(released);
}

/*
 * If a reader is left in a shard, it is for that one to wake the writer. Recursive readers could
 * otherwise wake the writer at every unlock, for as long as that reader is preempted. The entry is
 * read after the slot's fence, so one that was cleared before the writer slept is seen clear.
 */
void sync_rw_wake_after_count(const sync_rwlock_t *released, uint32_t old)
{
    if (!sync_slot_needs_wake(released))
        return;
    sync_observe_release(sync_park_key(released, SYNC_PARK_KIND_RWLOCK_READ));
    if (!sync_rw_shards_show_readers(released, old))
        sync_rw_wake_draining(released);
}

static void leave_count(sync_rwlock_t *lock)
{
    /* Pairs with the acquires in begin_hold(). */
    sync_rw_left_count(lock, SYNC_IMPL_FETCH_ADD(&lock->impl_state, -SYNC_RW_READER, RELEASE));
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

/*
 * The slow path of a read lock. The thread has no shard yet, or its entry is occupied, or its
 * inline code belongs to a secondary copy of libsync, or it may be running a task.
 */
bool sync_impl_shard_find(uint32_t *word)
{
    SYNC_FORWARD(sync_impl_shard_find(word));
    sync_rwlock_t *lock = (sync_rwlock_t *)word;

    if (sync_rw_read(lock) & SYNC_RW_CLOSED)
        return false;
    sync_rw_drop_stale_entries(lock);

    const unsigned shard = sync_rw_occupy_entry(lock);
    return shard ? sync_impl_shard_confirm(word, shard, sync_caller_id())
                 : sync_rw_join_count(lock);
}

/* The caller has occupied an entry, and cannot hold the lock through it. */
static SYNC_OUT_OF_LINE bool withdraw_to_count(sync_rwlock_t *lock, unsigned shard)
{
    sync_impl_shard_withdraw(&lock->impl_state, shard);
    if (!sync_impl_nobody_to_wake(lock) && sync_slot_needs_wake(lock))
        sync_rw_wake_draining(lock);
    if (sync_rw_read(lock) & SYNC_RW_CLOSED)
        return false;
    sync_rw_drop_stale_entries(lock);
    return sync_rw_join_count(lock);
}

static inline bool name_group(sync_rwlock_t *lock, uint32_t state, unsigned shard)
{
    while (!(state & SYNC_RW_CLOSED)) {
        /*
         * The acquire is as in sync_rw_join_count(). The writer that next sets CLOSED comes after
         * our read in sync_impl_shard_confirm(), and so sees our entry without a release here.
         */
        if (SYNC_IMPL_CAS(&lock->impl_state, &state, state | sync_impl_shard_bit(shard), ACQUIRE,
                          RELAXED)) {
            sync_impl_shard_hold(&lock->impl_state, shard, sync_caller_id());
            return true;
        }
    }
    return withdraw_to_count(lock, shard);
}

static SYNC_OUT_OF_LINE bool name_group_unless_stale(sync_rwlock_t *lock, uint32_t state,
                                                     unsigned shard)
{
    return !(state & SYNC_RW_CLOSED) && sync_rw_group_may_be_stale(lock, shard)
               ? withdraw_to_count(lock, shard)
               : name_group(lock, state, shard);
}

/* The caller occupies its entry, but `state` is CLOSED or lacks the bit of its group. */
bool sync_impl_shard_name(uint32_t *word, uint32_t state, unsigned shard)
{
    sync_rwlock_t *lock = (sync_rwlock_t *)word;

    /* With one tier, the group's only entry is the caller's. */
    return SYNC_IMPL_UNLIKELY(sync_rw_read_last_tier())
               ? name_group_unless_stale(lock, state, shard)
               : name_group(lock, state, shard);
}

/*
 * A claim can be joined at any time, since a writer sees the count as it turns that into a hold. A
 * hold can be joined only if it is sure to be undone or downgraded: the count is not zero, or the
 * caller's own entry is there. Another thread's could be cleared before the writer looks.
 */
static bool may_join_readers(const sync_rwlock_t *lock, uint32_t state)
{
    if ((state & SYNC_RW_MODE) == SYNC_RW_WRITE_HOLD)
        return (state & SYNC_RW_READERS) ||
               ((state & SYNC_RW_GROUPS) && sync_rw_callers_shard(lock));
    return !(state & SYNC_RW_CLOSED) || sync_rw_shows_readers(lock, state);
}

bool sync_rw_join_readers(sync_rwlock_t *lock)
{
    uint32_t old = sync_rw_read(lock);

    while (old < SYNC_RW_READERS && may_join_readers(lock, old)) {
        /* The acquire is as in sync_rw_join_count(), and also pairs with a downgrade. */
        if (SYNC_IMPL_CAS(&lock->impl_state, &old, old + SYNC_RW_READER, ACQUIRE, RELAXED))
            return true;
    }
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

static bool enter_or_join(sync_rwlock_t *lock)
{
    if (enter_if_open(lock))
        return true;
    /* Spare the waiters for a write hold the search for stale entries. */
    if (sync_rw_read(lock) == SYNC_RW_WRITE_HOLD)
        return false;
    sync_rw_drop_stale_entries(lock);
    return sync_rw_join_readers(lock);
}

bool sync_impl_rwlock_read_recursive_try(sync_rwlock_t *lock)
{
    SYNC_FORWARD(sync_impl_rwlock_read_recursive_try(lock));
    return enter_or_join(lock) || (sync_rw_revoke_if_expired(lock) && enter_or_join(lock));
}

struct read_wait {
    struct sync_block block;
    bool is_recursive;
};

static sync_rwlock_t *lock_to_read(const struct sync_block *block)
{
    return (sync_rwlock_t *)block->key.address;
}

static bool is_recursive(const struct sync_block *block)
{
    return ((const struct read_wait *)block)->is_recursive;
}

static bool starts_reading(struct sync_block *block)
{
    return (is_recursive(block) ? enter_or_join : enter_if_open)(lock_to_read(block));
}

/*
 * After a sleep the hold goes in the count, never in a shard. A lease's revoker may have to release
 * it, and a shard entry can be released only by its own thread.
 */
static bool joins_count(struct sync_block *block)
{
    return (is_recursive(block) ? sync_rw_join_readers : sync_rw_join_count)(lock_to_read(block));
}

static bool read_spin(struct sync_block *block)
{
    if (sync_has_passed(block->deadline))
        return starts_reading(block) ||
               (sync_rw_revoke_if_expired(lock_to_read(block)) && starts_reading(block));
    return sync_backoff_and_spin(block, starts_reading);
}

static bool is_held_for_writing(void *lock)
{
    return sync_rw_mode(lock) == SYNC_RW_WRITE_HOLD;
}

/*
 * Only a leak of holds can fill the count with threads, but there may be that many tasks. No unlock
 * wakes for this, so the caller polls, and less often as time passes.
 */
static void await_room_in_count(struct sync_block *block, int64_t began)
{
    const int64_t now = sync_platform_now();

    if (is_recursive(block) || !sync_impl_may_be_task())
        sync_misuse("sync_rwlock_read_lock", lock_to_read(block), -1,
                    "it is held for reading 65,535 times, which is the limit");
    sync_task_sleep(sync_earlier(block->deadline, now + (now - began) / 2 + SYNC_NAP_TIME));
}

static bool sleep_until_counted(struct sync_block *block, int64_t began)
{
    sync_rwlock_t *lock = lock_to_read(block);
    const struct sync_sleep writer = {block->key, is_held_for_writing, lock, false};
    void (*const outwait_claim)(sync_rwlock_t *, uint32_t, int64_t) =
        is_recursive(block) ? sync_rw_await_idle_claim : sync_rw_await_claim;

    for (;;) {
        const uint32_t state = sync_rw_read(lock);

        if (state >= SYNC_RW_READERS && (is_recursive(block) || !(state & SYNC_RW_CLOSED)))
            await_room_in_count(block, began);
        if ((state & SYNC_RW_WRITE_CLAIM) == SYNC_RW_WRITE_CLAIM)
            outwait_claim(lock, state & SYNC_RW_MODE, block->deadline);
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

static bool wait_for_read_hold(sync_rwlock_t *lock, sync_deadline_t deadline, bool recursive)
{
    static const struct sync_block_ops ops = {read_spin, read_sleep, read_give_back};
    struct read_wait wait = {
        sync_block_on(&ops, sync_park_key(lock, SYNC_PARK_KIND_RWLOCK_READ), deadline.nanoseconds),
        recursive};

    return sync_block(&wait.block);
}

bool sync_impl_rwlock_read_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_rwlock_read_wait(lock, deadline));
    return wait_for_read_hold(lock, deadline, false);
}

bool sync_impl_rwlock_read_recursive_wait(sync_rwlock_t *lock, sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_rwlock_read_recursive_wait(lock, deadline));
    return enter_or_join(lock) || wait_for_read_hold(lock, deadline, true);
}
