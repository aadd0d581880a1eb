/*
 * A bucket's inbox: a few cells in which threads wait, and are woken, without the bucket's lock.
 *
 * A cell has a copy of its waiter's key, so a waker searches the inbox without touching any stack.
 * One compare-and-swap of the cell's ticket then decides who gets the waiter: a waker, the waiter
 * itself, or a thread that has locked the bucket and moves it to its queue. A thread that stops at
 * any step keeps one cell and the waiter in it, and holds up nothing else.
 *
 * A key's queue is older than its waiters in the inbox, so a waker uses the inbox only while the
 * key has no queue.
 */
#ifndef SYNC_PARKINGLOT_INBOX_H
#define SYNC_PARKINGLOT_INBOX_H

#include "parkinglot/table.h"

/* As a bound on tickets, this admits every waiter. */
#define SYNC_ANY_TICKET UINT64_MAX

/* Gives the waiter its ticket. Call it before the waiter is posted or queued. */
void sync_ticket_issue(struct sync_waiter *waiter);

/* The tickets that have been issued for this address so far are below the result. */
uint64_t sync_ticket_bound(const volatile void *address);

/*
 * Returns false if there is no room. For an armed waiter that is `alone`, it also does if another
 * armed one may be there for the same address.
 */
bool sync_inbox_post(struct sync_waiter *waiter, bool alone);

/* By the waiter itself. Returns false if it is not in the inbox, or no longer. */
bool sync_inbox_withdraw(struct sync_waiter *waiter);

/*
 * Takes out the key's oldest waiter with a ticket below `bound`, and gives it or NULL in *claimed.
 * Returns false, and does nothing, if the key may have a queue.
 */
bool sync_inbox_claim(sync_park_key_t key, uint64_t bound, struct sync_waiter **claimed);

/* A snapshot. A waiter that it misses because it has been moved shows in sync_queue_may_exist(). */
size_t sync_inbox_count(sync_park_key_t key);

/* With the bucket locked. */
void sync_inbox_move_to_queues(struct sync_bucket *bucket);

#endif
