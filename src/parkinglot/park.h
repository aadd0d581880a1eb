/*
 * The sleeper's side of a queue: the steps by which a waiter enters it and leaves it. The loops
 * that sleep between these steps are in src/wait. Call all of them with no bucket locked.
 */
#ifndef SYNC_PARKINGLOT_PARK_H
#define SYNC_PARKINGLOT_PARK_H

#include "parkinglot/waiter.h"

/* Puts the waiter in the inbox if that is allowed and there is room, and otherwise in its queue. */
void sync_park_enter(struct sync_waiter *waiter, bool may_use_inbox);

/* Returns whether a waker had dequeued the waiter. Either way, no other thread still uses it. */
bool sync_park_leave(struct sync_waiter *waiter);

/* The same for any node that is not in the inbox. Whoever dequeues it must signal `wakeup`. */
bool sync_park_leave_queue(struct sync_node *node, struct sync_wakeup *wakeup);

/* These two are for sync_parkinglot_park(), whose callbacks run with the bucket locked. */

/* Queues the waiter if `validate` agrees, and returns whether it did. */
bool sync_park_enter_if_valid(struct sync_waiter *waiter, const sync_park_options_t *options);

/*
 * After a sleep that ended with no signal. Returns false if the waiter is still queued and should
 * sleep again. Otherwise it has left, no other thread still uses it, and *result says why.
 */
bool sync_park_leave_if_over(struct sync_waiter *waiter, const sync_park_options_t *options,
                             sync_park_result_t *result);

#endif
