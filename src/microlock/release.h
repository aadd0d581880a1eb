#ifndef SYNC_MICROLOCK_RELEASE_H
#define SYNC_MICROLOCK_RELEASE_H

#include "microlock/lockword.h"

/* Unlocks in any state of the slot. A bit lock also has other bits cleared and set. */
void sync_lock_release(const struct sync_lockword *lock, uint64_t clear, uint64_t set, bool fair);

/* Its first step, with the lock still held: tells the checks and the observers. */
void sync_lock_disown(sync_park_key_t key, uint32_t slot_state);

/* The lock is already free, and may be gone: a queue at its address may be another lock's. */
void sync_lock_wake_first(sync_park_key_t key);

#endif
