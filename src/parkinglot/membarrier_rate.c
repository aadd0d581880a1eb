#include "parkinglot/membarrier_rate.h"

#include "parkinglot/table.h"

/* Updated without a read-modify-write: a lost count only keeps a slot fenced a little longer. */
static _Alignas(SYNC_CACHE_LINE) uint16_t debts[SYNC_SLOT_COUNT];

/* A leaky bucket: when the calls so far would have ended, had they been made one per interval. */
static _Alignas(SYNC_CACHE_LINE) int64_t calls_paid_until;

bool sync_membarrier_rate_admit(size_t slot)
{
    const int64_t now = sync_platform_now();
    int64_t old = SYNC_IMPL_LOAD(&calls_paid_until, RELAXED);
    int64_t next;

    SYNC_IMPL_STORE(&debts[slot], SYNC_MEMBARRIER_DEBT, RELAXED);
    do {
        next = (old > now ? old : now) + SYNC_MEMBARRIER_INTERVAL;
        if (next - now > SYNC_MEMBARRIER_BURST * SYNC_MEMBARRIER_INTERVAL)
            return false;
    } while (!SYNC_IMPL_CAS(&calls_paid_until, &old, next, RELAXED, RELAXED));
    return true;
}

bool sync_membarrier_rate_repay(size_t slot)
{
    const uint16_t debt = SYNC_IMPL_LOAD(&debts[slot], RELAXED);

    if (debt == 0)
        return true;
    SYNC_IMPL_STORE(&debts[slot], (uint16_t)(debt - 1), RELAXED);
    return false;
}
