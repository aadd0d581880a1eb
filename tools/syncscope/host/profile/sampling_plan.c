#include "host/profile/sampling_plan.h"

#include "analysis/trace/history.h"
#include "support/system.h"

enum {
    /* Each stratum gets one part in this many of a processor. */
    WAITING_SHARE = 100,
    QUIET_SHARE = 250,
    /* While a processor is idle, a tick takes little from the program, and is charged this part. */
    IDLE_DISCOUNT = 10,
    COST_MEMORY = 8, /* in ticks */
    /* A run ends without a tick, and loses the time since the last. That is this part at most. */
    LOST_PART = 4,
};

/* A poll wakes the command with cold caches, which costs the thread that it displaces 30 us. */
#define IDLE_POLL_PERIOD (2 * MILLISECOND)
#define BUSY_POLL_PERIOD (10 * MILLISECOND)
#define UNCONTENDED_POLL_PERIOD (20 * MILLISECOND)
#define CONTENTION_LIFETIME (2 * SECOND)
#define LONGEST_GAP (500 * MILLISECOND)
#define RECENT_TIME (2 * SECOND)

/* Periods are random, so that the samples cannot fall into step with the program. */
static int64_t vary(int64_t period, int64_t seed)
{
    return period / 2 + (int64_t)((hash_bytes(&seed, sizeof seed) >> 32) % (uint64_t)(period + 1));
}

struct sampling_plan sampling_plan_start(int64_t from)
{
    return (struct sampling_plan){from, from, from, .last_waiter = from};
}

int64_t sampling_plan_poll(struct sampling_plan *plan, int64_t now, bool is_waiting, bool is_busy)
{
    struct stratum *stratum = &plan->strata[is_waiting];

    stratum->unsampled += now - plan->last_poll;
    stratum->recent += now - plan->last_poll;
    if (plan->strata[false].recent + plan->strata[true].recent > RECENT_TIME) {
        plan->strata[false].recent /= 2;
        plan->strata[true].recent /= 2;
    }
    plan->last_poll = now;
    plan->last_waiter = is_waiting ? now : plan->last_waiter;
    plan->next_poll =
        now + vary(now - plan->last_waiter > CONTENTION_LIFETIME ? UNCONTENDED_POLL_PERIOD
                   : is_busy                                     ? BUSY_POLL_PERIOD
                                                                 : IDLE_POLL_PERIOD,
                   now);
    return stratum->unsampled >= stratum->due ? stratum->unsampled : 0;
}

void sampling_plan_charge(struct sampling_plan *plan, bool is_waiting, int64_t cost, bool is_busy)
{
    struct stratum *stratum = &plan->strata[is_waiting];
    const int64_t recent = plan->strata[false].recent + plan->strata[true].recent;

    stratum->cost += ((is_busy ? cost : cost / IDLE_DISCOUNT) - stratum->cost) / COST_MEMORY;

    const int64_t gap =
        earlier(stratum->cost * (is_waiting ? WAITING_SHARE : QUIET_SHARE),
                earlier((plan->last_poll - plan->started) / LOST_PART, LONGEST_GAP));
    stratum->unsampled = 0;
    stratum->due = vary(gap * stratum->recent / later(recent, 1), ~plan->last_poll);
}
