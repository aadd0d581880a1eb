#include "primitives/rwlock_transfer.h"

#include "parkinglot/membarrier.h"
#include "platform/cpu.h"
#include "platform/platform.h"
#include "primitives/rwlock_shards.h"

/* The bits of sync_rw_transfers. */
enum {
    TRANSFERS_ON = 1,
    TRANSFERS_FENCED = 2, /* every thread has seen that, or has made its entry's state visible */
};

/* It is added to the lock's address in an entry, which then matches no lock. */
#define RETIRED 1U

_Alignas(SYNC_CACHE_LINE) uint32_t sync_rw_transfers;

bool sync_rw_enter_transferable(sync_rwlock_t *lock)
{
    const struct sync_impl_shard_entry *entry = sync_impl_shard_entry_of(
        &lock->impl_state, SYNC_IMPL_LOAD(sync_impl_shard_choice(SYNC_IMPL_THREAD_ID()), RELAXED));

    /* Our unlock tells a stale entry by itself, so there is no need to search for those. */
    if (sync_rw_transfers_are_on() ||
        (SYNC_IMPL_LOAD(&entry->thread, RELAXED) == SYNC_IMPL_THREAD_ID() &&
         SYNC_IMPL_LOAD(&entry->word, RELAXED) != (uintptr_t)lock))
        return sync_rw_join_count(lock);
    return sync_impl_shard_find(&lock->impl_state);
}

static void turn_transfers_on(void)
{
    /* Pairs with the release below, which passes on what the fence made visible. */
    if (SYNC_IMPL_FETCH_OR(&sync_rw_transfers, TRANSFERS_ON, ACQUIRE) & TRANSFERS_FENCED)
        return;
    if (!sync_membarrier_call())
        sync_platform_outwait_stores();
    (void)SYNC_IMPL_FETCH_OR(&sync_rw_transfers, TRANSFERS_FENCED, RELEASE);
}

static bool retire(struct sync_impl_shard_entry *entry, uintptr_t lock)
{
    uintptr_t held = lock;

    /* Pairs with a writer's read of the entry, and with that in retire_or_count(). */
    if (!SYNC_IMPL_CAS(&entry->word, &held, lock + RETIRED, RELEASE, RELAXED))
        return false;
    if (!sync_impl_nobody_to_wake((const void *)lock))
        sync_impl_rwlock_read_wake((const sync_rwlock_t *)lock);
    return true;
}

/* What a search for a hold has seen of the lock's entries. */
struct entry_search {
    unsigned retired;
    unsigned busy; /* their threads are in the middle of a lock or an unlock */
};

static bool retire_or_count(struct sync_impl_shard_entry *entry, uintptr_t lock, void *context)
{
    struct entry_search *search = context;

    /* Pairs with the release in sync_impl_shard_hold(). */
    if (SYNC_IMPL_LOAD(&entry->thread, ACQUIRE) && retire(entry, lock))
        return true;

    /* Pairs with retire(), so that a hold which has moved to the count is then seen there. */
    const uintptr_t word = SYNC_IMPL_LOAD(&entry->word, ACQUIRE);
    search->retired += word == lock + RETIRED;
    search->busy += word == lock;
    return false;
}

/*
 * Other threads lock and unlock meanwhile, so one search can miss every hold. But if a search finds
 * no entry occupied, and none retired since the last, there was none when it read the count.
 */
static SYNC_OUT_OF_LINE bool leave_for_another(sync_rwlock_t *lock)
{
    turn_transfers_on();
    for (unsigned retired = ~0U;;) {
        struct entry_search search = {0, 0};

        if (sync_rw_leave_count_if_any(lock) ||
            sync_rw_any_entry(lock, sync_rw_read(lock), retire_or_count, &search))
            return true;
        if (search.retired == retired && !search.busy)
            return false;
        retired = search.retired;
        sync_cpu_relax();
    }
}

bool sync_rw_retire_own_entry(sync_rwlock_t *lock, unsigned shard)
{
    return retire(sync_impl_shard_entry_of(&lock->impl_state, shard), (uintptr_t)lock) ||
           leave_for_another(lock);
}

bool sync_rw_leave_atomically(sync_rwlock_t *lock)
{
    return sync_rw_leave_count_if_any(lock) || leave_for_another(lock);
}

bool sync_rw_leave_any(sync_rwlock_t *lock)
{
    const unsigned shard = sync_rw_callers_shard(lock);

    return shard ? sync_rw_leave_shard(lock, shard) : sync_rw_leave_atomically(lock);
}
