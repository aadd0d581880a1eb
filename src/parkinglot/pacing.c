#include "parkinglot/pacing.h"

#include "parkinglot/table.h"

/* Updated without a read-modify-write: a lost count only keeps a slot fenced a little longer. */
static _Alignas(SYNC_CACHE_LINE) uint16_t debts[SYNC_SLOT_COUNT];

/* The time at which the calls made so far would have been made, one each interval. */
static _Alignas(SYNC_CACHE_LINE) int64_t paid_until;

bool sync_pacing_admit(size_t slot)
{
    const int64_t now = sync_platform_now();
    int64_t old = SYNC_IMPL_LOAD(&paid_until, RELAXED);
    int64_t next;

    SYNC_IMPL_STORE(&debts[slot], SYNC_PACING_DEBT, RELAXED);
    do {
        next = (old > now ? old : now) + SYNC_PACING_INTERVAL;
        if (next - now > SYNC_PACING_BURST * SYNC_PACING_INTERVAL)
            return false;
    } while (!SYNC_IMPL_CAS(&paid_until, &old, next, RELAXED, RELAXED));
    return true;
}

bool sync_pacing_repay(size_t slot)
{
    const uint16_t debt = SYNC_IMPL_LOAD(&debts[slot], RELAXED);

    if (debt == 0)
        return true;
    SYNC_IMPL_STORE(&debts[slot], (uint16_t)(debt - 1), RELAXED);
    return false;
}
