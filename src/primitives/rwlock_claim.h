/* Waiting for, revoking and waking after an rwlock's claims, which rwword.h defines. */
#ifndef SYNC_PRIMITIVES_RWLOCK_CLAIM_H
#define SYNC_PRIMITIVES_RWLOCK_CLAIM_H

#include <sync/rwlock.h>

#include "microlock/lockword.h"

/* Describes the OWNED bit as a bit lock. Taking that lock sets `extra_bits` in the same step. */
struct sync_lockword sync_rw_owner_lock(const sync_rwlock_t *lock, uint16_t extra_bits);

/* Ends a claim of this kind, if the word has one. Returns whether it did. */
bool sync_rw_revoke(sync_rwlock_t *lock, uint32_t claim);

/* For a trylock, which cannot wait: revokes a claim that has expired. Returns whether it did. */
bool sync_rw_revoke_if_expired(sync_rwlock_t *lock);

/* Sleeps until a claim of this kind has ended or the deadline passes. Revokes it if it expires. */
void sync_rw_await_claim(sync_rwlock_t *lock, uint32_t claim, int64_t deadline);

/* The same, but it also returns if the lock has readers, at the latest when the claim expires. */
void sync_rw_await_idle_claim(sync_rwlock_t *lock, uint32_t claim, int64_t deadline);

/*
 * Call it after changing the word. It wakes the first queued writer, every draining writer and
 * every reader. The lock may have been freed by now, so its address is used only to look up
 * waiters.
 */
void sync_rw_wake_all(const sync_rwlock_t *lock);

/*
 * Call it after a reader has left, if the slot shows that a thread may be asleep. It wakes the
 * writers that wait for the readers to drain. It does not dereference `lock` either.
 */
void sync_rw_wake_draining(const sync_rwlock_t *lock);

#endif
