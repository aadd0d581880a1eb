/*
 * The layout of the rwlock's state word. sync/impl/reader_shards.h explains the reader shards.
 *
 *   bits 0..3                                   meaning
 *   none                                        free, or held only by readers
 *   OWNED                                       held as upgradable, or on offer to a waiter
 *   OWNED | CLOSED                              held for writing
 *   OWNED | CLOSED | PENDING                    a writer's claim: it waits for readers to leave
 *   OWNED | CLOSED | PENDING | UPGRADING        the same for the upgradable holder
 *   OWNED | PENDING                             the readers' claim: one of them is starving
 *
 *   bits     name      set by                                cleared by
 *   4..15    SHARDS    a reader in that shard                a writer, once the readers have left
 *   16..31   count     a reader that has no shard entry      its unlock
 *
 * OWNED is a bit lock, on which writers and upgradable holders queue. CLOSED keeps new readers out:
 * while it is set, only a writer that holds the lock may add to the count or set a shard's bit.
 *
 * A claim reserves the lock for a thread that is still waiting for it. That thread may never run
 * again, because it can be stopped, or be left behind by a fork. So a claim has no owner. Any
 * thread may revoke one at any time, and any waiting writer may turn a writer's claim into its own
 * hold. When they do so affects only fairness, and rwlock_claim.c decides it.
 */
#ifndef SYNC_PRIMITIVES_RWWORD_H
#define SYNC_PRIMITIVES_RWWORD_H

#include <sync/rwlock.h>

#define SYNC_RW_OWNED 0x1U
#define SYNC_RW_CLOSED SYNC_IMPL_RWLOCK_CLOSED
#define SYNC_RW_PENDING 0x4U
#define SYNC_RW_UPGRADING 0x8U
#define SYNC_RW_MODE 0xfU
#define SYNC_RW_SHARDS 0xfff0U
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

/* The lowest shard whose bit is set in `shards`, which is a nonzero part of a state word. */
static inline unsigned sync_rw_lowest_shard(uint32_t shards)
{
    return (unsigned)__builtin_ctz(shards / sync_impl_shard_bit(0)) * SYNC_IMPL_SHARD_STRIDE;
}

/* Whether the lock has readers, either in the count of `state` or in a shard that `state` marks. */
static inline bool sync_rw_shows_readers(const sync_rwlock_t *lock, uint32_t state)
{
    for (uint32_t shards = state & SYNC_RW_SHARDS; shards; shards &= shards - 1) {
        const struct sync_impl_lane_entry *entry =
            sync_impl_shard_entry_of(&lock->impl_state, sync_rw_lowest_shard(shards));

        /*
         * The order is a writer's in reader_shards.h. Also pairs with sync_impl_shard_withdraw().
         */
        if (SYNC_IMPL_LOAD(&entry->word, SEQ_CST) == (uintptr_t)lock)
            return true;
    }
    return (state & SYNC_RW_READERS) != 0;
}

#endif
