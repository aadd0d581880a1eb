/*
 * The waker's side of a queue. It first moves waiters to a private wake list, and then signals them
 * with no bucket locked. The list runs through the waiters' stacks. That is safe because a waiter
 * that has been dequeued stays for its signal, whatever its deadline.
 */
#ifndef SYNC_PARKINGLOT_UNPARK_H
#define SYNC_PARKINGLOT_UNPARK_H

#include "parkinglot/inbox.h"

/* Starts as zeros. */
struct sync_wake_list {
    struct sync_waiter *first;
    struct sync_waiter *last;
    sync_unpark_result_t result;
};

/* The waiter after this one in its wake list, or NULL. Read it before the waiter is signalled. */
static inline struct sync_waiter *sync_wake_list_next(const struct sync_waiter *waiter)
{
    return sync_waiter_of(waiter->node.next);
}

/*
 * Needs no lock. Dequeues up to `count` of the oldest waiters whose tickets are below `bound`.
 * Returns false if the key may have a queue, in which the caller must then look for the rest.
 */
bool sync_dequeue_from_inbox(struct sync_wake_list *list, sync_park_key_t key, size_t count,
                             uint64_t bound);

/* The next four need the bucket locked. */

/* As sync_dequeue_from_inbox(), but from the key's queue. */
void sync_dequeue_oldest(struct sync_wake_list *list, sync_park_key_t key, size_t count,
                         uint64_t bound);

void sync_dequeue(struct sync_wake_list *list, struct sync_waiter *waiter);
void sync_dequeue_filtered(struct sync_wake_list *list, sync_park_key_t key,
                           sync_unpark_filter_t *filter, void *context);

/* Completes the list's result and calls the callback. Returns its token, or 0 if it is NULL. */
uintptr_t sync_wake_list_finish(struct sync_wake_list *list, sync_park_key_t key,
                                sync_unpark_callback_t *callback, void *context);

/* How the waiters of a list were found. Any others had not yet prepared to sleep. */
struct sync_wakes {
    size_t asleep;
    size_t absent; /* see sync_wakeup_deliver() */
};

/* Signals every waiter of the list, and gives each the token. */
struct sync_wakes sync_wake_list_wake(const struct sync_wake_list *list, uintptr_t token);

/*
 * With no bucket locked: wakes the oldest waiters whose tickets are below `bound`, until it has
 * found `count` of them asleep. A waiter that was not asleep does not count, because a signal
 * handler may be holding it. Returns how many of those that it signalled were not absent.
 */
size_t sync_unpark_before(sync_park_key_t key, size_t count, uint64_t bound);

static inline size_t sync_unpark(sync_park_key_t key, size_t count)
{
    return sync_unpark_before(key, count, SYNC_ANY_TICKET);
}

#endif
