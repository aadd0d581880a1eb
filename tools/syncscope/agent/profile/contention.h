/*
 * Who is to blame for a wait. Call these inside the guard.
 *
 * An object that has waiters has a ledger, in which their waiting adds up: a second of a hundred
 * waiters is a hundred seconds. Whoever releases the object takes all that has gathered, with the
 * count of the waits that have begun since the last release. What gathers from then until a waiter
 * has got the object is the cost of the hand-over, and goes to the same stack.
 *
 *     waiter A    |------------------------|
 *     waiter B             |-------------------------------|
 *     releases                       X            Y
 *     charged to  [------ X ---------][-X--][- Y -][-- Y --]
 *
 * So no thread looks at a lock that nobody waits for, and each nanosecond is charged once. Time
 * whose holder was not seen is charged to nobody; the report shows it as the difference.
 *
 * Each visit to a ledger is a cache miss, which would make a very hot lock several times slower.
 * Two things bound their rate, and both mark the lock as sampled:
 *   - In a run of short holds the ledger is *sampling*: each thread reports one release in a
 *     while, which takes all that has gathered.
 *   - If waits are very frequent it has a *stride*: only one wait in so many joins it, and its
 *     bills have that weight. The others are still timed and counted. A rare long hold could be
 *     missed by all that join, so the ledger remembers the last few for the others to look up.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_CONTENTION_H
#define SYNCSCOPE_AGENT_PROFILE_CONTENTION_H

#include "agent/profile/locks.h"
#include "model/profile.h"

struct ledger;

/* A wait's place in a ledger. */
struct ticket {
    struct ledger *ledger; /* NULL if there is none; the wait then has no holder */
    struct known_lock *lock;
    int64_t began;
    uint32_t release_count;
    bool counted; /* it continues a wait that some holder has been charged with */
};

/* What to add to a holder's stack. There is nothing to add if `holder` is NULL. */
struct bill {
    const struct stack *holder;
    struct known_lock *lock;
    struct metrics metrics;
    uint32_t unseen; /* for each wait that it has, so many more kept out of the ledger */
};

struct departure {
    int64_t ended;
    struct bill bill;
    uint32_t stride;      /* 0 if every wait should join */
    uint64_t relock_time; /* of a condvar's waiter: the part that it waited for the mutex */
    bool others_woken;    /* of the same: they now wait for the mutex, which this thread has */
};

struct receipt {
    struct bill bill;
    int64_t time;
    bool sampling;                     /* as event_releases() returns */
    const volatile void *wanted_mutex; /* the caller holds it, and has woken threads that want it */
    uint32_t woken_before, woken;      /* how many of those */
};

/* Give the ticket its `lock`, `began` and `counted` first. It may get the pool of other waiters. */
void ledger_join(struct ticket *ticket, const struct wait *wait);

/* `goes_away` if the thread's next waits will keep out, should the ledger have a stride. */
struct departure ledger_leave(const struct ticket *ticket, enum wait_outcome outcome,
                              bool goes_away);

enum {
    LONG_HOLD = 200000,
    LONG_HOLDS_KEPT = 8,
};

/* For a wait that did not join: fills in what it owes to long holds, and returns how many. */
size_t ledger_bill_long_holds(const struct object *object, const struct ticket *ticket,
                              int64_t ended, struct bill bills[LONG_HOLDS_KEPT]);

/* NULL if the object's release is of no interest. */
struct ledger *ledger_find(const struct object *object);
bool ledger_is_sampling(const struct ledger *ledger);
struct receipt ledger_release(struct ledger *ledger, const struct release *release,
                              const struct stack *holder);

/*
 * glibc retakes a condvar's mutex where no wrapper sees it. The thread that held the mutex from
 * `from` to `until` reports that here. Returns the waiting that it caused the woken threads.
 */
struct metrics ledger_delay_woken(struct ledger *condvar, const volatile void *mutex, int64_t from,
                                  int64_t until);

/* In a child of fork. */
void ledgers_forget_all(void);

#endif
