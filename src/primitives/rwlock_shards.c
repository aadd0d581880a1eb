/*
 * A thread moves between the shards of one tier, and never leaves that tier. So it finds its own
 * entries among 12, however many CPUs there are. Tiers come into use as threads first read, up to
 * a limit that follows the CPU count, since each tier lengthens a writer's search.
 */
#include "primitives/rwlock_shards.h"

#include "platform/cpu.h"
#include "platform/platform.h"
#include "wait/task.h"

/* The spare shards are for threads that share a hash, or that were preempted as they read. */
#define THREADS_PER_TIER 8

struct sync_impl_shard_table sync_impl_shards;
_Alignas(SYNC_CACHE_LINE) uint32_t sync_rw_last_tier;

/* Atomic, but outside the atomics layer, which the model check cannot run at load time. */
static unsigned tier_limit = 1;

void sync_rw_set_cpu_count(unsigned count)
{
    const unsigned tiers =
        count <= SYNC_IMPL_SHARD_GROUPS ? 1 : (count + THREADS_PER_TIER - 1) / THREADS_PER_TIER;

    __atomic_store_n(&tier_limit, tiers < SYNC_IMPL_SHARD_TIERS ? tiers : SYNC_IMPL_SHARD_TIERS,
                     __ATOMIC_RELAXED);
}

/* By the time that a thread first reads, the program may have confined it to one CPU. */
__attribute__((constructor(101))) static void count_cpus_for_shards(void)
{
    sync_rw_set_cpu_count(sync_platform_cpu_count());
}

static unsigned tier_of(unsigned shard)
{
    return shard - shard % SYNC_IMPL_TIER_STRIDE;
}

/* This precedes every entry of the tier in the total order, so a writer that must see one looks. */
static void open_tier(uint32_t tier)
{
    uint32_t last = tier ? SYNC_IMPL_LOAD(&sync_rw_last_tier, SEQ_CST) : 0;

    while (last < tier && !SYNC_IMPL_CAS(&sync_rw_last_tier, &last, tier, SEQ_CST, SEQ_CST)) {
    }
}

static unsigned first_shard(uintptr_t caller)
{
    static uint32_t threads;
    const uint32_t turn = SYNC_IMPL_FETCH_ADD(&threads, 1, RELAXED);
    const uint32_t tier = turn / THREADS_PER_TIER % __atomic_load_n(&tier_limit, __ATOMIC_RELAXED) *
                          SYNC_IMPL_TIER_STRIDE;
    const uint16_t shard =
        (uint16_t)(tier + (turn % SYNC_IMPL_SHARD_GROUPS + 1) * SYNC_IMPL_SHARD_STRIDE);
    uint16_t chosen = 0;

    open_tier(tier);
    /* Pairs with sync_impl_shard_of(), in a thread that has the same hash. */
    return SYNC_IMPL_CAS(sync_impl_shard_choice(caller), &chosen, shard, ACQ_REL, ACQUIRE) ? shard
                                                                                           : chosen;
}

static unsigned next_in_tier(unsigned shard)
{
    const unsigned group = shard % SYNC_IMPL_TIER_STRIDE / SYNC_IMPL_SHARD_STRIDE;

    return tier_of(shard) + (group % SYNC_IMPL_SHARD_GROUPS + 1) * SYNC_IMPL_SHARD_STRIDE;
}

unsigned sync_rw_occupy_entry(const sync_rwlock_t *lock)
{
    const uintptr_t caller = sync_caller_id();
    const unsigned chosen = sync_impl_shard_of(caller);
    const unsigned home = chosen ? chosen : first_shard(caller);
    unsigned shard = home;

    do {
        const struct sync_impl_shard_entry *entry =
            sync_impl_shard_entry_of(&lock->impl_state, shard);

        /* To move on would only put the unlock of the caller's other hold on the slow path. */
        if (SYNC_IMPL_LOAD(&entry->thread, RELAXED) == caller)
            return 0;
        if (!SYNC_IMPL_LOAD(&entry->word, RELAXED) &&
            sync_impl_shard_occupy(&lock->impl_state, shard)) {
            /* The release is as in first_shard(). */
            if (shard != home)
                SYNC_IMPL_STORE(sync_impl_shard_choice(caller), (uint16_t)shard, RELEASE);
            return shard;
        }
        shard = next_in_tier(shard);
    } while (shard != home);
    return 0;
}

bool sync_rw_tiers_show_readers(const sync_rwlock_t *lock, uint32_t last_tier, uint32_t groups)
{
    for (uint32_t tier = 0; tier <= last_tier; tier += SYNC_IMPL_TIER_STRIDE) {
        if (sync_rw_tier_shows_readers(lock, tier, groups))
            return true;
    }
    return false;
}

bool sync_rw_any_entry(const sync_rwlock_t *lock, uint32_t groups,
                       bool (*matches)(struct sync_impl_shard_entry *entry, uintptr_t lock,
                                       void *context),
                       void *context)
{
    const uint32_t last_tier = sync_rw_read_last_tier();

    for (groups &= SYNC_RW_GROUPS; groups; groups &= groups - 1) {
        for (uint32_t tier = 0; tier <= last_tier; tier += SYNC_IMPL_TIER_STRIDE) {
            const unsigned shard = tier + sync_rw_lowest_group(groups);

            if (matches(sync_impl_shard_entry_of(&lock->impl_state, shard), (uintptr_t)lock,
                        context))
                return true;
        }
    }
    return false;
}

static unsigned callers_shard_in(const sync_rwlock_t *lock, uint32_t groups)
{
    const uintptr_t caller = sync_caller_id();
    const unsigned tier = tier_of(SYNC_IMPL_LOAD(sync_impl_shard_choice(caller), RELAXED));

    for (groups &= SYNC_RW_GROUPS; groups; groups &= groups - 1) {
        const unsigned shard = tier + sync_rw_lowest_group(groups);

        if (sync_impl_shard_is_held_by(&lock->impl_state, shard, caller))
            return shard;
    }
    return 0;
}

unsigned sync_rw_callers_shard(const sync_rwlock_t *lock)
{
    return callers_shard_in(lock, sync_rw_read(lock));
}

/*
 * A fork can leave an entry at any step, so only one that is seen clear is known not to be stale.
 * If several readers of a group meet here, the one in the lowest tier waits for the others to go.
 */
static bool may_be_stale(struct sync_impl_shard_entry *entry, uintptr_t lock, void *callers_shard)
{
    const uint32_t *word = (const uint32_t *)lock;
    const unsigned shard = *(unsigned *)callers_shard;
    const struct sync_impl_shard_entry *own = sync_impl_shard_entry_of(word, shard);

    for (int looks = 1; entry != own && SYNC_IMPL_LOAD(&entry->word, RELAXED) == lock; looks++) {
        if (SYNC_IMPL_LOAD(word, RELAXED) & sync_impl_shard_bit(shard))
            return false;
        if (entry < own || looks == SYNC_SPIN_BATCH)
            return true;
        sync_cpu_relax();
    }
    return false;
}

bool sync_rw_group_may_be_stale(const sync_rwlock_t *lock, unsigned shard)
{
    return sync_rw_any_entry(lock, sync_impl_shard_bit(shard), may_be_stale, &shard);
}

void sync_rw_drop_stale_entries(const sync_rwlock_t *lock)
{
    const uint32_t unnamed = ~sync_rw_read(lock);

    for (unsigned shard; (shard = callers_shard_in(lock, unnamed)) != 0;)
        sync_impl_shard_withdraw(&lock->impl_state, shard);
}
