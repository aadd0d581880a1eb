/* What the rest of the rwlock needs to know of the caller's reader shard entries. */
#ifndef SYNC_PRIMITIVES_RWLOCK_READ_H
#define SYNC_PRIMITIVES_RWLOCK_READ_H

#include <sync/rwlock.h>

/* The shard through which the calling thread holds the lock, or 0. */
unsigned sync_rw_callers_shard(const sync_rwlock_t *lock);

/*
 * Clears the caller's entries for this lock in shards that the word does not mark. Such an entry is
 * left over if the lock was zeroed while held, as a fork handler may do. A later read unlock would
 * mistake it for the current hold, and fail to decrement the count.
 */
void sync_rw_drop_stale_entries(const sync_rwlock_t *lock);

#endif
