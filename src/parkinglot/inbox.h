/*
 * A bucket's inbox: a few cells in which threads wait, and are woken, without the bucket's lock.
 *
 * Each waiter has a ticket, which is its number in the bucket's order of arrival. A cell holds the
 * ticket and a copy of the key, so a waker searches the inbox without touching any stack. One
 * compare-and-swap of the ticket then decides who takes the waiter out: a waker, the waiter itself,
 * or a thread that has locked the bucket and moves it to its queue. A thread that is stopped at any
 * step ties up that one cell and its waiter, and nothing else.
 *
 * The waiters in a key's queue are older than those in the inbox. So a waker may use the inbox only
 * while the key has no queue.
 */
#ifndef SYNC_PARKINGLOT_INBOX_H
#define SYNC_PARKINGLOT_INBOX_H

#include "parkinglot/waiter.h"

/* As a bound on tickets, this admits every waiter. */
#define SYNC_ANY_TICKET UINT64_MAX

/* Gives the waiter its ticket. Call it before the waiter is posted or queued. */
void sync_ticket_issue(struct sync_waiter *waiter);

/* The tickets that have been issued for this address so far are below the result. */
uint64_t sync_ticket_bound(const volatile void *address);

/*
 * Puts the waiter in a free cell, and returns false if there is none or the waiter has a priority.
 * With `alone`, it also refuses an armed waiter if the inbox may have another armed one for the
 * same address.
 */
bool sync_inbox_post(struct sync_waiter *waiter, bool alone);

/* By the waiter itself. Returns false if it is not in the inbox, or no longer. */
bool sync_inbox_withdraw(struct sync_waiter *waiter);

/*
 * Takes out the key's oldest waiter with a ticket below `bound`, and puts it or NULL in *dequeued.
 * Returns false, and does nothing, if the key may have a queue.
 */
bool sync_inbox_dequeue(sync_park_key_t key, uint64_t bound, struct sync_waiter **dequeued);

/* Needs no lock. A waiter that it misses, having been moved, shows in sync_queue_may_exist(). */
size_t sync_inbox_count(sync_park_key_t key);

/* With the bucket locked: moves every waiter to its queue, oldest first. */
void sync_inbox_move_to_queues(struct sync_bucket *bucket);

#endif
