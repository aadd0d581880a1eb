/* Gives threads their reader shards, and searches the table that sync/impl/reader_shards.h has. */
#ifndef SYNC_PRIMITIVES_RWLOCK_SHARDS_H
#define SYNC_PRIMITIVES_RWLOCK_SHARDS_H

#include "platform/linkage.h"
#include "primitives/rwword.h"

/* Sets how many tiers may come into use. It is called at load time. */
void sync_rw_set_cpu_count(unsigned count);

/* Atomic: the offset of the last tier that any thread has been given. It only grows. */
extern SYNC_HIDDEN uint32_t sync_rw_last_tier;

/* Like the entries, it must be read after a writer has set CLOSED: see open_tier(). */
static inline uint32_t sync_rw_read_last_tier(void)
{
    return SYNC_IMPL_LOAD(&sync_rw_last_tier, SEQ_CST);
}

/*
 * Calls `matches` for the lock's entry in each shard of these groups, until it returns true.
 * `groups` is a state word, or a part of one.
 */
bool sync_rw_any_entry(const sync_rwlock_t *lock, uint32_t groups,
                       bool (*matches)(struct sync_impl_shard_entry *entry, uintptr_t lock,
                                       void *context),
                       void *context);

/* `groups` is a part of SYNC_RW_GROUPS, in this function and the next. */
static inline bool sync_rw_tier_shows_readers(const sync_rwlock_t *lock, uint32_t tier,
                                              uint32_t groups)
{
    for (; groups; groups &= groups - 1) {
        const struct sync_impl_shard_entry *entry =
            sync_impl_shard_entry_of(&lock->impl_state, tier + sync_rw_lowest_group(groups));

        /* The order is a writer's in reader_shards.h. It also pairs with a reader's withdrawal. */
        if (SYNC_IMPL_LOAD(&entry->word, SEQ_CST) == (uintptr_t)lock)
            return true;
    }
    return false;
}

bool sync_rw_tiers_show_readers(const sync_rwlock_t *lock, uint32_t last_tier, uint32_t groups);

/* Whether the lock has readers in a group that `state` names. It does not dereference `lock`. */
static inline bool sync_rw_shards_show_readers(const sync_rwlock_t *lock, uint32_t state)
{
    const uint32_t groups = state & SYNC_RW_GROUPS;
    const uint32_t last_tier = groups ? sync_rw_read_last_tier() : 0;

    return SYNC_IMPL_UNLIKELY(last_tier) ? sync_rw_tiers_show_readers(lock, last_tier, groups)
                                         : sync_rw_tier_shows_readers(lock, 0, groups);
}

/* The same, or in the count of `state`. */
static inline bool sync_rw_shows_readers(const sync_rwlock_t *lock, uint32_t state)
{
    return (state & SYNC_RW_READERS) || sync_rw_shards_show_readers(lock, state);
}

/*
 * Occupies the lock's entry in the caller's shard, or moves the caller to a shard where that entry
 * is free. Returns the shard, or 0 if the caller should use the count.
 */
unsigned sync_rw_occupy_entry(const sync_rwlock_t *lock);

/* The shard through which the calling thread or task holds the lock, or 0. */
unsigned sync_rw_callers_shard(const sync_rwlock_t *lock);

/*
 * An entry is stale if its lock was zeroed or freed while held, as a fork handler may do. It does
 * no harm while the word at that address does not name its group, so no reader may set that bit.
 *
 * The first function is for a reader that has occupied an entry in `shard`, and is about to set the
 * bit. It may take the entry of another such reader for a stale one. The second clears
 * the caller's own stale entries. Call it before joining the count, or else the inline unlock could
 * mistake one for that hold.
 */
bool sync_rw_group_may_be_stale(const sync_rwlock_t *lock, unsigned shard);
void sync_rw_drop_stale_entries(const sync_rwlock_t *lock);

#endif
