#include "parkinglot/membarrier_rate.h"

#include "parkinglot/table.h"

/* Updated without a read-modify-write: a lost count only keeps a slot fenced a little longer. */
static _Alignas(SYNC_CACHE_LINE) uint32_t debts[SYNC_SLOT_COUNT];

/* Leaky buckets: when the calls so far would have ended, had they been made one per interval. */
static _Alignas(SYNC_CACHE_LINE) int64_t calls_paid_until;
static _Alignas(8) int64_t biases_paid_until;

static _Alignas(SYNC_CACHE_LINE) uint32_t cpus_beyond_two;

void sync_membarrier_rate_set_cpus(unsigned count)
{
    SYNC_IMPL_STORE(&cpus_beyond_two, count > 2 ? count - 2 : 0, RELAXED);
}

int64_t sync_membarrier_cost(void)
{
    return SYNC_MEMBARRIER_COST_PER_CPU * (2 + SYNC_IMPL_LOAD(&cpus_beyond_two, RELAXED));
}

uint32_t sync_membarrier_break_even(void)
{
    return (uint32_t)(sync_membarrier_cost() / SYNC_MEMBARRIER_SAVING);
}

static bool admit_one(int64_t *paid_until)
{
    const int64_t spacing = SYNC_MEMBARRIER_COSTS_PER_INTERVAL * sync_membarrier_cost();
    const int64_t interval =
        spacing > SYNC_MEMBARRIER_INTERVAL ? spacing : SYNC_MEMBARRIER_INTERVAL;
    const int64_t now = sync_platform_now();
    int64_t old = SYNC_IMPL_LOAD(paid_until, RELAXED);
    int64_t next;

    do {
        next = (old > now ? old : now) + interval;
        if (next - now > SYNC_MEMBARRIER_BURST * interval)
            return false;
    } while (!SYNC_IMPL_CAS(paid_until, &old, next, RELAXED, RELAXED));
    return true;
}

bool sync_membarrier_rate_admit_bias(void)
{
    return admit_one(&biases_paid_until);
}

bool sync_membarrier_rate_admit(size_t slot)
{
    SYNC_IMPL_STORE(&debts[slot], sync_membarrier_break_even(), RELAXED);
    return admit_one(&calls_paid_until);
}

bool sync_membarrier_rate_repay(size_t slot)
{
    const uint32_t debt = SYNC_IMPL_LOAD(&debts[slot], RELAXED);

    if (debt == 0)
        return true;
    SYNC_IMPL_STORE(&debts[slot], debt - 1, RELAXED);
    return false;
}
