/*
 * Leases: how a thread keeps the lock or the signal that ended its sleep, while it runs an
 * after_wake hook that may block for any time.
 *
 * If it always kept a lock, a garbage collector that holds the thread in the hook could never take
 * that lock. If it always gave the lock back first, an owner that relocks in a loop would starve
 * it. Only time tells those two cases apart. So the thread gives back at first. If that makes it
 * lose the lock, the next time it keeps the lock on a lease, which expires.
 *
 * A lease is a record in the parking lot, at the object's address. At least one waiter in each
 * queue there is made a revoker, by sync_waiter_interrupt(). A revoker sleeps no longer than until
 * the expiry, and then gives the object back on behalf of the leaseholder.
 */
#ifndef SYNC_WAIT_LEASE_H
#define SYNC_WAIT_LEASE_H

#include "parkinglot/queue.h"
#include "parkinglot/wakeup.h"
#include "wait/block.h"

/* It lives on the leaseholder's stack. */
struct sync_lease {
    struct sync_queue_watcher watcher;
    struct sync_block *block;
    int64_t expiry;
    struct sync_wakeup revoked; /* signalled once a revoker has given the object back */
    bool must_wait_again;       /* what give_back returned to the revoker */
};

/* Runs the wait's give_back, unseen by observers. Returns whether the wait must start again. */
bool sync_give_back(struct sync_block *block);

/* Takes a lease, for block->lease_time, on what the wait's sleep got. */
void sync_lease_begin(struct sync_lease *lease, struct sync_block *block);

/* Returns false if the lease was revoked and give_back said that the wait must start again. */
bool sync_lease_end(struct sync_lease *lease);

/* A cleanup handler for a thread that exits: ends its lease, and gives back what it still has. */
void sync_lease_abandon(void *lease);

/* By a revoker, with no bucket locked. Returns when the address's next lease expires. */
int64_t sync_leases_revoke_expired(const void *address);

#endif
