/*
 * The rwlock's misuse checks, for -DSYNC_CHECKED. They abort only when the misuse is certain. A
 * reader can be identified only if it has a shard entry, and a writer or an upgradable holder only
 * if checked code took the lock.
 */
#include "copies/forward.h"
#include "microlock/checked.h"
#include "primitives/rwlock_claim.h"
#include "primitives/rwlock_shards.h"
#include "wait/callout.h"
#include "wait/names.h"

static const char *owner_problem(uint32_t state, enum sync_owner owner, bool write)
{
    if (!(state & SYNC_RW_OWNED))
        return write ? "the lock is not held for writing" : "the lock is not held as upgradable";
    if (owner == SYNC_OWNER_OTHER)
        return "another thread holds the lock";
    if (write != ((state & (SYNC_RW_CLOSED | SYNC_RW_PENDING)) == SYNC_RW_CLOSED))
        return write ? "the lock is held as upgradable, not for writing"
                     : "the lock is held for writing, not as upgradable";
    return NULL;
}

static const char *rwlock_problem(const sync_rwlock_t *lock, enum sync_impl_rwlock_rule rule)
{
    static const char still_reading[] = "this thread already holds the lock for reading";
    static const char still_owning[] = "this thread already holds the lock";
    const struct sync_lockword owner_lock = sync_rw_owner_lock(lock, 0);
    const uint32_t state = sync_rw_read(lock);
    const enum sync_owner owner =
        state & SYNC_RW_OWNED ? sync_checked_owner(&owner_lock) : SYNC_OWNER_OTHER;
    const bool reading = sync_rw_callers_shard(lock) != 0;
    const bool may_be_reading = reading || (state & SYNC_RW_READERS);

    switch (rule) {
    case SYNC_IMPL_RWLOCK_MAY_READ:
    case SYNC_IMPL_RWLOCK_MAY_READ_AGAIN:
        /* The upgradable holder may read too, even from a hook of its upgrade. */
        if (owner == SYNC_OWNER_CALLER)
            return (state & SYNC_RW_CLOSED) && !sync_callout_is_inside(SYNC_IN_HOOK) ? still_owning
                                                                                     : NULL;
        return reading && rule == SYNC_IMPL_RWLOCK_MAY_READ ? still_reading : NULL;
    case SYNC_IMPL_RWLOCK_MAY_OWN:
        if (owner == SYNC_OWNER_CALLER)
            return still_owning;
        return reading ? still_reading : NULL;
    case SYNC_IMPL_RWLOCK_MAY_UPGRADE:
        return reading ? still_reading : owner_problem(state, owner, false);
    case SYNC_IMPL_RWLOCK_HOLDS_READ:
        return may_be_reading ? NULL : "this thread does not hold the lock for reading";
    case SYNC_IMPL_RWLOCK_HOLDS_ANY:
        return may_be_reading || owner != SYNC_OWNER_OTHER ? NULL
                                                           : "this thread does not hold the lock";
    default:
        return owner_problem(state, owner, rule == SYNC_IMPL_RWLOCK_HOLDS_WRITE);
    }
}

void sync_impl_rwlock_check(const sync_rwlock_t *lock, enum sync_impl_rwlock_rule rule,
                            const char *operation)
{
    SYNC_FORWARD_VOID(sync_impl_rwlock_check(lock, rule, operation));
    const char *problem = rwlock_problem(lock, rule);

    if (problem) {
        const bool relocks = rule == SYNC_IMPL_RWLOCK_MAY_UPGRADE
                                 ? sync_rw_callers_shard(lock) != 0
                                 : rule == SYNC_IMPL_RWLOCK_MAY_READ ||
                                       rule == SYNC_IMPL_RWLOCK_MAY_READ_AGAIN ||
                                       rule == SYNC_IMPL_RWLOCK_MAY_OWN;

        sync_impl_checker_tell(lock, SYNC_PARK_KIND_RWLOCK_WRITE,
                               relocks ? SYNC_IMPL_RELOCKS : SYNC_IMPL_DOES_NOT_HOLD);
        sync_misuse(operation, lock, -1, problem);
    }
}

void sync_impl_rwlock_record(sync_rwlock_t *lock)
{
    SYNC_FORWARD_VOID(sync_impl_rwlock_record(lock));
    const struct sync_lockword owner_lock = sync_rw_owner_lock(lock, 0);

    sync_checked_record(&owner_lock);
}
