#include "microlock/straggler.h"

#include "microlock/tuning.h"

_Alignas(SYNC_CACHE_LINE) uint16_t sync_straggler_unlocks[SYNC_SLOT_COUNT];

/* Runs ahead of the clock by SHARE times the delays charged. A lost update does no harm. */
static _Alignas(SYNC_CACHE_LINE) int64_t paid_until;

#define CREDIT (SYNC_LOCK_STRAGGLER_SHARE * SYNC_LOCK_STRAGGLER_BURST)

static size_t slot_of(const struct sync_waiter *waiter)
{
    return sync_slot_of(sync_waiter_key(waiter).address);
}

/* Whether the waiter is a straggler, and the process can afford to care. */
static bool counts(const struct sync_waiter *first)
{
    return first->woken_at && SYNC_IMPL_LOAD(&paid_until, RELAXED) - first->woken_at < CREDIT;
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
    return counts(first) && sync_has_passed(first->woken_at + SYNC_LOCK_STRAGGLER_TIME);
}

void sync_straggler_note_grant(struct sync_waiter *first)
{
    if (first->woken_at)
        first->granted_at = sync_platform_now();
}

void sync_straggler_charge(const struct sync_waiter *self)
{
    if (!self->granted_at)
        return;

    const int64_t now = sync_platform_now();
    const int64_t delay = now - self->granted_at - SYNC_LOCK_STRAGGLER_GRACE;
    if (delay <= 0)
        return;

    const int64_t old = SYNC_IMPL_LOAD(&paid_until, RELAXED);
    const int64_t next = (old > now ? old : now) + SYNC_LOCK_STRAGGLER_SHARE * delay;
    /* Capped, so that a stop in a debugger is forgiven within a second. */
    SYNC_IMPL_STORE(&paid_until, sync_earlier(next, now + CREDIT + SYNC_SECOND), RELAXED);
}

void sync_straggler_ignore(const volatile void *address)
{
    sync_slot_clear_flag(sync_slot_of(address), SYNC_SLOT_WAKING);
}

void sync_straggler_heed(const struct sync_waiter *first)
{
    if (counts(first))
        sync_slot_set_flag(slot_of(first), SYNC_SLOT_WAKING);
}
