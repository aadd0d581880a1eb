#include "parkinglot/park.h"

#include "parkinglot/bucket.h"
#include "parkinglot/inbox.h"
#include "parkinglot/slot.h"

/* Locks the bucket that the node is in. A requeue can move the node until that is done. */
static struct sync_bucket *lock_own_bucket(const struct sync_node *node, sigset_t *mask)
{
    sync_platform_block_signals(mask);
    for (;;) {
        const uintptr_t address = SYNC_IMPL_LOAD(&node->address, RELAXED);
        struct sync_bucket *bucket = sync_bucket_of((const void *)address);

        sync_bucket_acquire(bucket);
        if (SYNC_IMPL_LOAD(&node->address, RELAXED) == address)
            return bucket;
        sync_bucket_release(bucket);
    }
}

void sync_park_enter(struct sync_waiter *waiter, bool may_use_inbox)
{
    struct sync_bucket *bucket = sync_bucket_of(sync_node_key(&waiter->node).address);
    sigset_t mask;

    sync_ticket_issue(waiter);
    if (may_use_inbox && sync_inbox_post(waiter, false))
        return;
    sync_bucket_lock(bucket, &mask);
    (void)sync_queue_append(&waiter->node);
    sync_bucket_unlock(bucket, &mask);
}

bool sync_park_leave_queue(struct sync_node *node, struct sync_wakeup *wakeup)
{
    sigset_t mask;
    struct sync_bucket *bucket = lock_own_bucket(node, &mask);
    const bool was_dequeued = !node->queued;

    if (!was_dequeued)
        (void)sync_queue_remove(node);
    sync_bucket_unlock(bucket, &mask);
    /* The waker is about to write its signal to our stack, so we must not return before that. */
    if (was_dequeued)
        sync_wakeup_await(wakeup);
    return was_dequeued;
}

bool sync_park_leave(struct sync_waiter *waiter)
{
    if (sync_is_signal(sync_waiter_state(waiter)))
        return true;
    return !sync_inbox_withdraw(waiter) && sync_park_leave_queue(&waiter->node, &waiter->wakeup);
}

/* With the bucket locked: the last check before a sleep. Leaves the queue if it fails. */
static bool validate_or_leave(struct sync_waiter *self, const sync_park_options_t *options)
{
    const volatile void *address = sync_node_key(&self->node).address;

    if (self->node.armed)
        sync_slot_publish(sync_slot_of(address));
    self->polling = self->node.armed && !sync_slot_settle(address);
    if (!options->validate || options->validate(options->context))
        return true;
    (void)sync_queue_remove(&self->node);
    return false;
}

bool sync_park_enter_if_valid(struct sync_waiter *waiter, const sync_park_options_t *options)
{
    struct sync_bucket *bucket = sync_bucket_of(sync_node_key(&waiter->node).address);
    sigset_t mask;

    sync_bucket_lock(bucket, &mask);
    sync_ticket_issue(waiter);
    (void)sync_queue_append(&waiter->node);
    const bool is_valid = validate_or_leave(waiter, options);
    sync_bucket_unlock(bucket, &mask);
    return is_valid;
}

bool sync_park_leave_if_over(struct sync_waiter *waiter, const sync_park_options_t *options,
                             sync_park_result_t *result)
{
    sigset_t mask;
    struct sync_bucket *bucket = lock_own_bucket(&waiter->node, &mask);
    const bool was_dequeued = !waiter->node.queued;

    *result = SYNC_PARK_UNPARKED;
    if (!was_dequeued && sync_has_passed(waiter->deadline)) {
        const bool more_waiters = sync_queue_remove(&waiter->node) != NULL;

        if (options->timed_out)
            options->timed_out(options->context, sync_node_key(&waiter->node), more_waiters);
        *result = SYNC_PARK_TIMED_OUT;
    } else if (!was_dequeued && !validate_or_leave(waiter, options)) {
        /* A polling waiter has missed a notify, and returns as if it had had it. */
        waiter->token = 0;
    }

    const bool has_left = !waiter->node.queued;
    sync_bucket_unlock(bucket, &mask);
    /* As in sync_park_leave_queue(), our stack must outlast the waker's signal. */
    if (was_dequeued)
        sync_wakeup_await(&waiter->wakeup);
    return has_left;
}
