#include "parkinglot/membarrier.h"

#include "parkinglot/process.h"
#include "parkinglot/slot.h"

_Alignas(SYNC_CACHE_LINE) uint32_t sync_membarrier_flags;
struct sync_wordlock sync_membarrier_switch;
static _Alignas(SYNC_CACHE_LINE) size_t calls;

static bool has_flag(uint32_t flag)
{
    return (SYNC_IMPL_LOAD(&sync_membarrier_flags, RELAXED) & flag) != 0;
}

static void set_flags(uint32_t flags)
{
    (void)SYNC_IMPL_FETCH_OR(&sync_membarrier_flags, flags, RELAXED);
}

bool sync_membarrier_call(void)
{
    if (has_flag(SYNC_MEMBARRIER_FAILED))
        return false;
    if (!sync_platform_membarrier()) {
        set_flags(SYNC_MEMBARRIER_FAILED);
        return false;
    }
    (void)SYNC_IMPL_FETCH_ADD(&calls, 1, RELAXED);
    return true;
}

static void lock_switch(void)
{
    sync_process_check_fork();
    sync_wordlock_lock(&sync_membarrier_switch);
}

bool sync_membarrier_enable(void)
{
    lock_switch();
    if (has_flag(SYNC_MEMBARRIER_REGISTERED) || sync_platform_membarrier_register())
        set_flags(SYNC_MEMBARRIER_REGISTERED | SYNC_MEMBARRIER_ENABLED);
    const bool enabled = sync_membarrier_allows_quiet();
    sync_wordlock_unlock(&sync_membarrier_switch);
    return enabled;
}

/*
 * No slot can go quiet behind the first pass: the flag is clear, and the switch keeps it so. One
 * membarrier therefore settles them all. A call that a sleeper began earlier holds its bucket, so
 * the passes also wait for it.
 */
static void fence_all_slots(void)
{
    bool unsettled = false;

    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++) {
        sync_bucket_lock(sync_bucket_of_slot(slot));
        unsettled |= sync_slot_leave_quiet(slot);
        sync_bucket_unlock(sync_bucket_of_slot(slot));
    }
    if (!unsettled)
        return;

    const bool settled = sync_membarrier_call();
    for (size_t slot = 0; slot < SYNC_SLOT_COUNT; slot++) {
        sync_bucket_lock(sync_bucket_of_slot(slot));
        if (settled)
            sync_slot_mark_settled(slot);
        sync_bucket_unlock(sync_bucket_of_slot(slot));
    }
}

void sync_membarrier_disable(void)
{
    lock_switch();
    (void)SYNC_IMPL_FETCH_AND(&sync_membarrier_flags, ~SYNC_MEMBARRIER_ENABLED, RELAXED);
    if (has_flag(SYNC_MEMBARRIER_REGISTERED))
        fence_all_slots();
    sync_wordlock_unlock(&sync_membarrier_switch);
}

bool sync_membarrier_is_enabled(void)
{
    return sync_membarrier_allows_quiet();
}

size_t sync_membarrier_count(void)
{
    return SYNC_IMPL_LOAD(&calls, RELAXED);
}
