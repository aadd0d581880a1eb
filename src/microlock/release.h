/* Unlocking a micro-lock, a bit lock or an rwlock's owner bit, when the inline path will not do. */
#ifndef SYNC_MICROLOCK_RELEASE_H
#define SYNC_MICROLOCK_RELEASE_H

#include "microlock/lockword.h"

/* Unlocks in any state of the slot. A bit lock also has other bits cleared and set. */
void sync_lock_release(const struct sync_lockword *lock, uint64_t clear, uint64_t set, bool fair);

/* The first step of that, with the lock still held: tells the owner table and the observers. */
void sync_lock_report_release(sync_park_key_t key, uint32_t slot_state);

/*
 * The last step. The lock may have been freed and its address reused, so the waiter that this wakes
 * may be another lock's. That is harmless, since it is only told to try again.
 */
void sync_lock_wake_first(sync_park_key_t key);

#endif
