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
 *   4..15    GROUPS    a reader in that group                a writer, once the readers have left
 *   16..31   count     a reader that has no shard entry      its unlock
 *
 * OWNED is a bit lock, on which writers and upgradable holders queue. CLOSED keeps new readers out:
 * while it is set no group's bit is set, and only a downgrade or a recursive reader adds to the
 * count. A writer can show a hold for a moment, find readers, and undo it.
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
#define SYNC_RW_GROUPS 0xfff0U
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

/* The first shard of the lowest group in `groups`, which is a nonzero part of SYNC_RW_GROUPS. */
static inline unsigned sync_rw_lowest_group(uint32_t groups)
{
    return (unsigned)__builtin_ctz(groups / sync_impl_shard_bit(0)) * SYNC_IMPL_SHARD_STRIDE;
}

#endif
