#include "microlock/straggler.h"

#include "microlock/tuning.h"

_Alignas(SYNC_CACHE_LINE) uint16_t sync_straggler_unlocks[SYNC_SLOT_COUNT];

static size_t slot_of(const struct sync_waiter *waiter)
{
    return sync_slot_of(sync_waiter_key(waiter).address);
}

void sync_straggler_begin(struct sync_waiter *first)
{
    first->woken_at = sync_platform_now();
    SYNC_IMPL_STORE(&sync_straggler_unlocks[slot_of(first)], 0, RELAXED);
    sync_straggler_heed(first);
}

void sync_straggler_end(struct sync_waiter *first)
{
    if (first->woken_at)
        sync_slot_clear_flag(slot_of(first), SYNC_SLOT_WAKING);
    first->woken_at = 0;
}

bool sync_straggler_is_overdue(const struct sync_waiter *first)
{
    return first->woken_at && sync_has_passed(first->woken_at + SYNC_LOCK_STRAGGLER_TIME);
}

void sync_straggler_ignore(const volatile void *address)
{
    sync_slot_clear_flag(sync_slot_of(address), SYNC_SLOT_WAKING);
}

void sync_straggler_heed(const struct sync_waiter *first)
{
    if (first->woken_at)
        sync_slot_set_flag(slot_of(first), SYNC_SLOT_WAKING);
}
