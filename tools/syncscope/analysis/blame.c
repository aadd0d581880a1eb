/* Blame for long holds, and for the relocking of a condvar's mutex. */
#include "analysis/blame.h"

/* A hold is worth keeping for as long again as it lasted, while its waiters drain away. */
static int64_t expiry(const struct long_hold *hold)
{
    return hold->to + (hold->to - hold->from);
}

void long_holds_add(struct long_holds *kept, struct long_hold hold)
{
    struct long_hold *victim = &kept->holds[0];

    for (size_t i = 1; i < LONG_HOLDS_KEPT; i++) {
        if (expiry(&kept->holds[i]) < expiry(victim))
            victim = &kept->holds[i];
    }
    *victim = hold;
}

struct metrics long_hold_blame(const struct long_hold *hold, int64_t began, int64_t ended)
{
    const int64_t from = hold->from > began ? hold->from : began;
    const int64_t to = hold->to < ended ? hold->to : ended;

    return from < to ? (struct metrics){from == began, (uint64_t)(to - from)} : (struct metrics){0};
}

void relock_wake(struct relock_account *account, uint32_t waiters, bool wakes_all)
{
    const uint32_t asleep = waiters - account->woken;
    const uint32_t woken = wakes_all || asleep == 0 ? asleep : 1;

    account->woken += woken;
    account->pending_waits += woken;
}

struct metrics relock_delay(struct relock_account *account, uint64_t duration)
{
    const struct metrics blame = {account->pending_waits, account->woken * duration};

    account->pending_waits = 0;
    account->delay += blame.total;
    return blame;
}

uint64_t relock_finish(struct relock_account *account, uint32_t waiters, bool signalled)
{
    if (!account->woken || (!signalled && account->woken <= waiters))
        return 0;

    const uint64_t share = account->delay / account->woken;
    account->delay -= share;
    account->woken--;
    if (account->pending_waits > account->woken)
        account->pending_waits = account->woken;
    return share;
}
