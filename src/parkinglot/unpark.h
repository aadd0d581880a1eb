/*
 * The waker's side of a queue. Threads are first claimed, and then signalled with no lock held.
 * A claimed thread waits for its signal whatever its deadline, so the list of claims, which runs
 * through their stacks, stays valid.
 */
#ifndef SYNC_PARKINGLOT_UNPARK_H
#define SYNC_PARKINGLOT_UNPARK_H

#include "parkinglot/inbox.h"

/* Starts as zeros. The list is linked by `next`, and ends in NULL. */
struct sync_claims {
    struct sync_waiter *first;
    struct sync_waiter *last;
    sync_unpark_result_t result;
};

/* Each of these claims up to `count` of the oldest waiters whose tickets are below `bound`. */

/* With no lock. Returns false if the key may have a queue, which the caller must then look at. */
bool sync_claim_from_inbox(struct sync_claims *claims, sync_park_key_t key, size_t count,
                           uint64_t bound);

/* With the bucket locked. */
void sync_claim_oldest(struct sync_claims *claims, sync_park_key_t key, size_t count,
                       uint64_t bound);

/* These need the bucket locked too. */
void sync_claim(struct sync_claims *claims, struct sync_waiter *waiter);
void sync_claim_chosen(struct sync_claims *claims, sync_park_key_t key,
                       sync_unpark_filter_t *filter, void *context);

/* The last step under the lock. Returns the callback's token, or 0 if there is none. */
uintptr_t sync_claims_conclude(struct sync_claims *claims, sync_park_key_t key,
                               sync_unpark_callback_t *callback, void *context);

/* What the signals met. The other waiters had yet to sleep, and may or may not be running. */
struct sync_wakes {
    size_t asleep;
    size_t absent; /* they had gone to sleep, but were not in the kernel: see sync_waiter_kick() */
};

struct sync_wakes sync_claims_wake(const struct sync_claims *claims, uintptr_t token);

/*
 * Wakes the oldest waiters whose tickets are below `bound`, until it has found `count` of them
 * asleep. Any other could be held by a signal handler. Returns how many it signalled that were not
 * absent.
 */
size_t sync_unpark_before(sync_park_key_t key, size_t count, uint64_t bound);

static inline size_t sync_unpark(sync_park_key_t key, size_t count)
{
    return sync_unpark_before(key, count, SYNC_ANY_TICKET);
}

#endif
