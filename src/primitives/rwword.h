/*
 * The rwlock's word. sync/impl/lanes.h explains the lanes.
 *
 *   bits 0..3                                   meaning
 *   none                                        open to all
 *   OWNED                                       held as upgradable, or on offer. It is a bit lock
 *   OWNED | CLOSED                              held for writing
 *   OWNED | CLOSED | PENDING                    a writer's claim: it waits for readers to leave
 *   OWNED | CLOSED | PENDING | UPGRADING        the same for the upgradable holder
 *   OWNED | PENDING                             the readers' claim: one of them is starving
 *
 *   bits     name      set by                                cleared by
 *   4..15    LANES     a reader in that lane                 a writer, once the readers have left
 *   16..31   count     a reader that has no lane entry       its unlock
 *
 * Nobody but a writer that holds the lock adds a reader or a lane while the word is CLOSED.
 *
 * A claim keeps others out for a thread that only waits, and that may never run again: it can be
 * stopped, or be left behind by a fork. So a claim belongs to nobody. Any thread may revoke one at
 * any time, and any waiting writer may turn a writer's claim into its own hold. When they choose to
 * is a matter of fairness alone, which rwlock_claim.c decides.
 */
#ifndef SYNC_PRIMITIVES_RWWORD_H
#define SYNC_PRIMITIVES_RWWORD_H

#include <sync/rwlock.h>

#include "microlock/lockword.h"

#define SYNC_RW_OWNED 0x1U
#define SYNC_RW_CLOSED SYNC_IMPL_RWLOCK_CLOSED
#define SYNC_RW_PENDING 0x4U
#define SYNC_RW_UPGRADING 0x8U
#define SYNC_RW_MODE 0xfU
#define SYNC_RW_LANES 0xfff0U
#define SYNC_RW_READER 0x10000U
#define SYNC_RW_READERS 0xffff0000U

#define SYNC_RW_WRITE_HOLD (SYNC_RW_OWNED | SYNC_RW_CLOSED)
#define SYNC_RW_WRITE_CLAIM (SYNC_RW_WRITE_HOLD | SYNC_RW_PENDING)
#define SYNC_RW_UPGRADE_CLAIM (SYNC_RW_WRITE_CLAIM | SYNC_RW_UPGRADING)
#define SYNC_RW_READ_CLAIM (SYNC_RW_OWNED | SYNC_RW_PENDING)

static inline uint32_t sync_rw_read(const sync_rwlock_t *lock)
{
    return SYNC_IMPL_LOAD(&lock->impl_state, RELAXED);
}

static inline uint32_t sync_rw_mode(const sync_rwlock_t *lock)
{
    return sync_rw_read(lock) & SYNC_RW_MODE;
}

/* The lowest lane among these bits of a word. */
static inline unsigned sync_rw_lowest_lane(uint32_t lanes)
{
    return (unsigned)__builtin_ctz(lanes / sync_impl_lane_bit(0)) * SYNC_IMPL_LANE_STRIDE;
}

static inline bool sync_rw_shows_readers(const sync_rwlock_t *lock, uint32_t state)
{
    for (uint32_t lanes = state & SYNC_RW_LANES; lanes; lanes &= lanes - 1) {
        const struct sync_impl_lane_entry *entry =
            sync_impl_lane_entry_of(&lock->impl_state, sync_rw_lowest_lane(lanes));

        /* It also pairs with the release in sync_impl_lane_withdraw(). */
        if (SYNC_IMPL_LOAD(&entry->word, SEQ_CST) == (uintptr_t)lock)
            return true;
    }
    return (state & SYNC_RW_READERS) != 0;
}

/* The lane through which the calling thread holds the lock, or 0. */
unsigned sync_rw_callers_lane(const sync_rwlock_t *lock);

/*
 * An entry of the caller's in a lane that the word does not name is left from a lock that was
 * zeroed while held, as a fork handler may do. The unlock of a counted hold would take it for its
 * own.
 */
void sync_rw_drop_stale_entries(const sync_rwlock_t *lock);

/* The rest are in rwlock_claim.c. */

/* The bit lock. `stamp` is what the caller adds to OWNED as it takes it. */
struct sync_lockword sync_rw_owner_lock(const sync_rwlock_t *lock, uint16_t extra_bits);

/* Ends a claim of this kind, if the word has one. Returns whether it did. */
bool sync_rw_revoke(sync_rwlock_t *lock, uint32_t claim);

/* For a call that cannot wait: revokes a claim that is overdue. Returns whether it did. */
bool sync_rw_revoke_if_overdue(sync_rwlock_t *lock);

/* Sleeps while there is a claim of this kind, until the deadline, and revokes it once overdue. */
void sync_rw_await_claim(sync_rwlock_t *lock, uint32_t claim, int64_t deadline);

/* After a change of the word, which is now only a key. */
void sync_rw_wake_all(const sync_rwlock_t *lock);

/* The same after a reader has left, if the slot shows that somebody may be asleep. */
void sync_rw_wake_drainers(const sync_rwlock_t *lock);

#endif
