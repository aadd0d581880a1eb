/*
 * The waker's side of a queue. Threads are claimed under the bucket's lock and signalled after it.
 * A claimed thread waits for its signal whatever its deadline, so the list of claims, which runs
 * through their stacks, stays valid.
 */
#ifndef SYNC_PARKINGLOT_UNPARK_H
#define SYNC_PARKINGLOT_UNPARK_H

#include "parkinglot/waiter.h"

/* Starts as zeros. The list is linked by `next`, and ends in NULL. */
struct sync_claims {
    struct sync_waiter *first;
    struct sync_waiter *last;
    sync_unpark_result_t result;
};

/* These need the bucket locked. */
void sync_claim(struct sync_claims *claims, struct sync_waiter *waiter);
void sync_claim_oldest(struct sync_claims *claims, sync_park_key_t key, size_t count);
void sync_claim_chosen(struct sync_claims *claims, sync_park_key_t key,
                       sync_unpark_filter_t *filter, void *context);

/* The last step under the lock. Returns the callback's token, or 0 if there is none. */
uintptr_t sync_claims_conclude(struct sync_claims *claims, sync_park_key_t key,
                               sync_unpark_callback_t *callback, void *context);

sync_unpark_result_t sync_claims_wake(const struct sync_claims *claims, uintptr_t token);

/* All of those steps, for the oldest threads. */
sync_unpark_result_t sync_unpark(sync_park_key_t key, size_t count,
                                 sync_unpark_callback_t *callback, void *context);

#endif
