/*
 * Read holds that any thread may end, as glibc's are. They are for libsync-pthread.so.
 *
 * All the read holds of a lock are alike, so an unlock may end any of them. It takes the caller's
 * own entry, or else one from the count. Only if there is neither does it take another thread's
 * entry. But that thread may be clearing the entry, with plain stores. So the first such unlock
 * turns on "transfers" for the whole process:
 *
 *   the entry's thread          the other thread
 *   clear `thread`              set sync_rw_transfers
 *   compiler barrier            membarrier
 *   read sync_rw_transfers      read `thread`
 *
 * Either the other thread leaves the entry alone, or both go on to a compare-and-swap that retires
 * it. A retired entry is never used again, since its thread may yet clear `thread`. From then on
 * new readers use the count, and so cost what glibc's do.
 */
#ifndef SYNC_PRIMITIVES_RWLOCK_TRANSFER_H
#define SYNC_PRIMITIVES_RWLOCK_TRANSFER_H

#include "platform/linkage.h"
#include "primitives/rwlock_read.h"

/* Atomic. It is zero until transfers are turned on. */
extern SYNC_HIDDEN uint32_t sync_rw_transfers;

static inline bool sync_rw_transfers_are_on(void)
{
    return SYNC_IMPL_UNLIKELY(SYNC_IMPL_LOAD(&sync_rw_transfers, RELAXED));
}

/* Takes a read hold, unless the word is closed or the count is full. */
bool sync_rw_enter_transferable(sync_rwlock_t *lock);

static inline bool sync_rw_leave_count_if_any(sync_rwlock_t *lock)
{
    /* The acquires are for the order of the reads in leave_for_another(). */
    uint32_t old = SYNC_IMPL_LOAD(&lock->impl_state, ACQUIRE);

    while (old & SYNC_RW_READERS) {
        /* The release pairs with the acquires in begin_hold(). */
        if (SYNC_IMPL_CAS(&lock->impl_state, &old, old - SYNC_RW_READER, ACQ_REL, ACQUIRE)) {
            sync_rw_left_count(lock, old);
            return true;
        }
    }
    return false;
}

/* Ends a read hold of any thread. Returns false if the lock has none. */
bool sync_rw_leave_any(sync_rwlock_t *lock);

/* The same, but it treats the caller's own entries as another thread's. */
bool sync_rw_leave_atomically(sync_rwlock_t *lock);

/* The rest of sync_rw_leave_shard(), once transfers are on. */
bool sync_rw_retire_own_entry(sync_rwlock_t *lock, unsigned shard);

/* The same as sync_rw_leave_any(), for a caller that has an entry in this shard. */
static inline bool sync_rw_leave_shard(sync_rwlock_t *lock, unsigned shard)
{
    struct sync_impl_shard_entry *entry = sync_impl_shard_entry_of(&lock->impl_state, shard);

    SYNC_IMPL_STORE(&entry->thread, 0, RELAXED);
    /* Pairs with the membarrier in turn_transfers_on(). */
    SYNC_IMPL_COMPILER_BARRIER();
    if (sync_rw_transfers_are_on())
        return sync_rw_retire_own_entry(lock, shard);
    /* As in sync_impl_shard_withdraw(). */
    SYNC_IMPL_STORE(&entry->word, 0, RELEASE);
    if (!sync_impl_nobody_to_wake(lock))
        sync_impl_rwlock_read_wake(lock);
    return true;
}

/* The same again, with the common cases inline. An entry in a group that is not named is stale. */
SYNC_IMPL_INLINE bool sync_rw_leave_transferable(sync_rwlock_t *lock)
{
    const uint32_t state = sync_rw_read(lock);

    if (!(state & SYNC_RW_GROUPS))
        return sync_rw_leave_count_if_any(lock) || sync_rw_leave_any(lock);

    const unsigned shard = SYNC_IMPL_LOAD(sync_impl_shard_choice(SYNC_IMPL_THREAD_ID()), RELAXED);
    return SYNC_IMPL_LIKELY(
               (state & sync_impl_shard_bit(shard)) &&
               sync_impl_shard_is_held_by(&lock->impl_state, shard, SYNC_IMPL_THREAD_ID()))
               ? sync_rw_leave_shard(lock, shard)
               : sync_rw_leave_any(lock);
}

#endif
