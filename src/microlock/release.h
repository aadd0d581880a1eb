/* Unlocking any lock of lockword.h, when the inline path will not do. */
#ifndef SYNC_MICROLOCK_RELEASE_H
#define SYNC_MICROLOCK_RELEASE_H

#include "microlock/handoff.h"
#include "microlock/tuning.h"
#include "wait/observers.h"

/* Unlocks in any state of the slot. A bit lock also has other bits cleared and set. */
void sync_lock_release(const struct sync_lockword *lock, uint64_t clear, uint64_t set, bool fair);

/* The first step of that, with the lock still held: tells the owner table and the observers. */
void sync_lock_report_release(sync_park_key_t key, uint32_t slot_state);

/*
 * The last step. The lock may have been freed and its address reused, so the waiter that this wakes
 * may be another lock's. That is harmless, since it is only told to try again.
 */
void sync_lock_wake_first(sync_park_key_t key);

/* The rest are the common case, for a lock that one store releases. */

static inline bool sync_lock_is_time_to_check_waiter(const volatile void *address)
{
    uint32_t *unlocks = &sync_woken_waiters[sync_slot_of(address)].unlocks;
    const uint32_t count = SYNC_IMPL_LOAD(unlocks, RELAXED) + 1;

    if (!SYNC_IMPL_LOAD(sync_lock_woken_at(address), RELAXED))
        return false;
    SYNC_IMPL_STORE(unlocks, count, RELAXED);
    return count % SYNC_LOCK_UNLOCKS_PER_CHECK == 0;
}

/* Whether an unlock that has read this in the slot must use sync_lock_release(). */
static inline bool sync_lock_release_needs_care(const volatile void *address, uint32_t slot_state)
{
    return SYNC_IMPL_UNLIKELY(slot_state & (SYNC_SLOT_PINNED | SYNC_SLOT_WANTED)) ||
           SYNC_IMPL_UNLIKELY(sync_observers_exist()) ||
           (SYNC_IMPL_UNLIKELY(slot_state & SYNC_SLOT_WOKEN_WAITER) &&
            sync_lock_is_time_to_check_waiter(address));
}

/* If not, it makes its store, and then calls this. */
static inline void sync_lock_wake_after_store(sync_park_key_t key, uint32_t slot_state)
{
    if (slot_state & SYNC_SLOT_QUIET ? sync_slot_needs_wake(key.address)
                                     : sync_slot_needs_wake_fenced(key.address))
        sync_lock_wake_first(key);
}

#endif
