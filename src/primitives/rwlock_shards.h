/* Gives threads their reader shards, and searches the table that sync/impl/reader_shards.h has. */
#ifndef SYNC_PRIMITIVES_RWLOCK_SHARDS_H
#define SYNC_PRIMITIVES_RWLOCK_SHARDS_H

#include "primitives/rwword.h"

/* Sets how many tiers may come into use. It is called at load time. */
void sync_rw_set_cpu_count(unsigned count);

/* Atomic: the offset of the last tier that any thread has been given. It only grows. */
extern __attribute__((visibility("hidden"))) uint32_t sync_rw_last_tier;

/*
 * Calls `matches` for the lock's entry in each shard of these groups, until it returns true.
 * `groups` is a state word, or a part of one.
 */
static inline bool sync_rw_any_entry(const sync_rwlock_t *lock, uint32_t groups,
                                     bool (*matches)(struct sync_impl_shard_entry *entry,
                                                     uintptr_t lock, void *context),
                                     void *context)
{
    groups &= SYNC_RW_GROUPS;
    if (!groups)
        return false;

    /* Like the entries, this must be read after a writer has set CLOSED: see open_tier(). */
    const uint32_t last_tier = SYNC_IMPL_LOAD(&sync_rw_last_tier, SEQ_CST);

    for (; groups; groups &= groups - 1) {
        for (uint32_t tier = 0; tier <= last_tier; tier += SYNC_IMPL_TIER_STRIDE) {
            const unsigned shard = tier + sync_rw_lowest_group(groups);

            if (matches(sync_impl_shard_entry_of(&lock->impl_state, shard), (uintptr_t)lock,
                        context))
                return true;
        }
    }
    return false;
}

static inline bool sync_rw_entry_is_occupied(struct sync_impl_shard_entry *entry, uintptr_t lock,
                                             void *unused)
{
    (void)unused;
    /* The order is a writer's in reader_shards.h. Also pairs with sync_impl_shard_withdraw(). */
    return SYNC_IMPL_LOAD(&entry->word, SEQ_CST) == lock;
}

/* Whether the lock has readers in a group that `state` names. It does not dereference `lock`. */
static inline bool sync_rw_shards_show_readers(const sync_rwlock_t *lock, uint32_t state)
{
    return sync_rw_any_entry(lock, state, sync_rw_entry_is_occupied, NULL);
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

/* The shard through which the calling thread holds the lock, or 0. */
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
