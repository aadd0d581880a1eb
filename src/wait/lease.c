#include "wait/lease.h"

#include "parkinglot/bucket.h"
#include "parkinglot/park.h"
#include "platform/assert.h"
#include "wait/callout.h"

bool sync_give_back(struct sync_block *block)
{
    struct sync_callout unobserved;

    sync_callout_begin(&unobserved, SYNC_IN_OBSERVER);
    const bool must_wait_again = block->ops->give_back(block);
    sync_callout_end(&unobserved);
    return must_wait_again;
}

/* Appoints waiters from the front of the queue, until it finds one that can be relied on to run. */
static void appoint_revoker(struct sync_node *first)
{
    struct sync_node *node = first;

    while (node && !sync_waiter_interrupt(sync_waiter_of(node)))
        node = sync_queue_next(first, node);
}

/* The present revoker may have been stopped since. A newcomer is awake, so this costs no wake. */
static void appoint_newcomer(struct sync_node *node)
{
    (void)sync_waiter_interrupt(sync_waiter_of(node));
}

void sync_lease_begin(struct sync_lease *lease, struct sync_block *block)
{
    const volatile void *address = block->key.address;
    struct sync_bucket *bucket = sync_bucket_of(address);
    sigset_t mask;

    SYNC_ASSERT(block->lease_time > 0 && block->ops->give_back);
    /* A waiter that is removed may have been the revoker, so each removal appoints one again. */
    *lease = (struct sync_lease){
        .watcher = {.on_insert = appoint_newcomer, .on_remove = appoint_revoker},
        .block = block,
        .expiry = sync_platform_now() + block->lease_time,
    };
    sync_node_init(&lease->watcher.node, sync_park_key(address, SYNC_KIND_WATCHER), false);
    sync_wakeup_init(&lease->revoked);

    sync_bucket_lock(bucket, &mask);
    (void)sync_queue_append(&lease->watcher.node);
    for (struct sync_node *first = bucket->chain; first; first = first->next_queue) {
        if (sync_node_key(first).address == address && !(first->kind & SYNC_KIND_RECORD))
            appoint_revoker(first);
    }
    sync_bucket_unlock(bucket, &mask);
}

/* Returns false if the lease was revoked. Either way, no other thread still uses it. */
static bool withdraw_lease(struct sync_lease *lease)
{
    return !sync_is_signal(sync_wakeup_state(&lease->revoked)) &&
           !sync_park_leave_queue(&lease->watcher.node, &lease->revoked);
}

bool sync_lease_end(struct sync_lease *lease)
{
    return withdraw_lease(lease) || !lease->must_wait_again;
}

void sync_lease_abandon(void *lease)
{
    if (withdraw_lease(lease))
        (void)sync_give_back(((struct sync_lease *)lease)->block);
}

/* With the bucket locked. NULL if the address has no lease. */
static struct sync_lease *first_to_expire(const void *address)
{
    struct sync_node *first = sync_queue_first(sync_park_key(address, SYNC_KIND_WATCHER));
    struct sync_lease *earliest = (struct sync_lease *)first;

    for (struct sync_node *node = first; node; node = sync_queue_next(first, node)) {
        if (((struct sync_lease *)node)->expiry < earliest->expiry)
            earliest = (struct sync_lease *)node;
    }
    return earliest;
}

/*
 * Signals stay blocked from the removal of a lease until its object has been given back. If a
 * handler stopped us in between, no other thread would know that the object had to be given back.
 */
int64_t sync_leases_revoke_expired(const void *address)
{
    struct sync_bucket *bucket = sync_bucket_of(address);
    sigset_t mask;

    sync_platform_block_signals(&mask);
    for (;;) {
        sync_bucket_acquire(bucket);
        struct sync_lease *lease = first_to_expire(address);
        const int64_t expiry = lease ? lease->expiry : SYNC_NEVER;
        const bool has_expired = lease && sync_has_passed(expiry);
        if (has_expired)
            (void)sync_queue_remove(&lease->watcher.node);
        sync_bucket_release(bucket);
        if (!has_expired) {
            sync_platform_restore_signals(&mask);
            return expiry;
        }

        /* The leaseholder waits for our signal, which keeps its stack and the object alive. */
        lease->must_wait_again = sync_give_back(lease->block);
        sync_wakeup_send(&lease->revoked);
    }
}
