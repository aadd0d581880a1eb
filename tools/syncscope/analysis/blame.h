/*
 * The arithmetic of blame: how the time that threads wait for an object is attributed to the
 * threads that held it. These are functions of plain data. They read no clock and take no lock.
 * All times are in nanoseconds.
 *
 * Waiting time accumulates in the object's account: one second of a hundred waiters is a hundred
 * seconds. Each release takes all that has accumulated, and the count of the waits that have begun
 * since the previous release. What accumulates from then until a waiter has acquired the object is
 * the cost of the hand-off, and is attributed to the same release.
 *
 *     waiter A       |------------------------|
 *     waiter B                |-------------------------------|
 *     releases                          X            Y
 *     attributed to  [------ X ---------][-X--][- Y -][-- Y --]
 *
 * So no nanosecond is attributed twice. Time whose holder was not seen is attributed to nobody, and
 * a report shows it as the difference between the waiters' total and the holders'.
 */
#ifndef SYNCSCOPE_ANALYSIS_BLAME_H
#define SYNCSCOPE_ANALYSIS_BLAME_H

#include <stdbool.h>
#include <stdint.h>

#include "model/profile.h"

/* All zero is an object that nobody waits for. Its functions are inline: they run inside holds. */
struct blame_account {
    uint32_t waiters;
    uint32_t pending_waits; /* waits that have not been attributed to a holder yet */
    uint64_t pending_time;  /* the same for waiting time, up to `updated` */
    int64_t updated;
};

/* Adds the waiting up to `now`. Threads read the clock before they get here, so it may be late. */
static inline void blame_advance(struct blame_account *account, int64_t now)
{
    if (now <= account->updated)
        return;
    account->pending_time += account->waiters * (uint64_t)(now - account->updated);
    account->updated = now;
}

/* `is_retry` if the wait continues one that has been counted, so that only its time is new. */
static inline void blame_add_waiter(struct blame_account *account, int64_t began, bool is_retry)
{
    blame_advance(account, began);
    account->pending_time += (uint64_t)(account->updated - began);
    account->waiters++;
    account->pending_waits += !is_retry;
}

static inline void blame_remove_waiter(struct blame_account *account, int64_t now)
{
    blame_advance(account, now);
    account->waiters--;
}

static inline void blame_discard_all(struct blame_account *account)
{
    account->pending_time = account->pending_waits = 0;
}

/* Discards up to that much of the pending time. */
static inline void blame_discard_time(struct blame_account *account, uint64_t time)
{
    account->pending_time -= time < account->pending_time ? time : account->pending_time;
}

/* Removes and returns the pending time. */
static inline uint64_t blame_take_time(struct blame_account *account)
{
    const uint64_t time = account->pending_time;

    account->pending_time = 0;
    return time;
}

/* Removes one pending wait, and returns false if there was none. */
static inline bool blame_take_wait(struct blame_account *account)
{
    const bool has_one = account->pending_waits != 0;

    account->pending_waits -= has_one;
    return has_one;
}

/* Removes and returns what a release at `now` is to blame for. */
static inline struct metrics blame_release(struct blame_account *account, int64_t now)
{
    blame_advance(account, now);

    const struct metrics blame = {account->pending_waits, account->pending_time};
    blame_discard_all(account);
    return blame;
}

/*
 * When only a sample of the waits is added to the account, all of those can miss a rare long hold.
 * So the last few long holds are remembered, and each of the other waits looks up its own overlap.
 */
enum {
    LONG_HOLDS_KEPT = 8
};

/* All zero is empty. */
struct long_holds {
    struct long_hold {
        const void *holder; /* the caller's identifier */
        int64_t from, to;
    } holds[LONG_HOLDS_KEPT];
};

void long_holds_add(struct long_holds *kept, struct long_hold hold);

/* The part of a wait that overlaps the hold. The wait is counted if it began during the hold. */
struct metrics long_hold_blame(const struct long_hold *hold, int64_t began, int64_t ended);

/*
 * A thread that is woken from a condvar must *relock* the mutex before its call returns. Time spent
 * on that is contention for the mutex, not idle waiting, and this account separates the two.
 */
struct relock_account {
    uint32_t woken;         /* waiters that have been woken, and have not returned */
    uint32_t pending_waits; /* those of them that no holder of the mutex has been blamed for */
    uint64_t delay;         /* their total wait for the mutex so far */
};

/* A signal, or with `wakes_all` a broadcast. `waiters` includes the ones that are already woken. */
void relock_wake(struct relock_account *account, uint32_t waiters, bool wakes_all);

/* The mutex was held for `duration` against the woken threads. Returns the holder's blame. */
struct metrics relock_delay(struct relock_account *account, uint64_t duration);

/*
 * A waiter returns, and `waiters` others remain. Returns its even share of the delay. One that was
 * not `signalled`, as after a timeout, has a share only if a wake cannot have gone to another.
 */
uint64_t relock_finish(struct relock_account *account, uint32_t waiters, bool signalled);

#endif
