/*
 * The barrier. A thread counts itself and joins the queue in one step, with the bucket locked, and
 * the last to arrive empties the queue in its own step. So the queue is always one round's threads.
 * A waiter spins and sleeps on its own stack, and does not touch the barrier again.
 */
#include "primitives/barrier.h"

#include "copies/forward.h"
#include "parkinglot/bucket.h"
#include "parkinglot/unpark.h"
#include "platform/tsan.h"
#include "wait/loop.h"
#include "wait/names.h"
#include "wait/observers.h"

struct barrier_wait {
    struct sync_block block;
    struct sync_waiter waiter;
    const struct sync_sleeper *sleeper;
};

static bool round_is_complete(struct sync_block *block)
{
    return sync_is_signal(sync_waiter_state(&((struct barrier_wait *)block)->waiter));
}

static bool barrier_spin(struct sync_block *block)
{
    return sync_block_spin(block, round_is_complete);
}

static bool barrier_sleep(struct sync_block *block)
{
    struct barrier_wait *wait = (struct barrier_wait *)block;

    return sync_is_signal(wait->sleeper ? sync_sleep_with(wait->sleeper, &wait->waiter.wakeup)
                                        : sync_sleep_queued(&wait->waiter, SYNC_NEVER));
}

static bool block_at_barrier(void *block)
{
    return sync_block(block);
}

/* The thread still counts as having arrived. */
static void abandon_barrier(void *context)
{
    (void)sync_park_leave(&((struct barrier_wait *)context)->waiter);
}

/* Queues the waiter, or else completes the round and puts its other threads on the list. */
static bool arrive(sync_barrier_t *barrier, struct barrier_wait *wait, struct sync_wake_list *round)
{
    struct sync_bucket *bucket = sync_bucket_of(barrier);
    sigset_t mask;

    sync_bucket_lock(bucket, &mask);
    SYNC_TELL_TSAN_ACQUIRE(barrier);
    const bool is_last = ++barrier->impl_arrived == barrier->impl_count;
    if (is_last) {
        barrier->impl_arrived = 0;
        sync_dequeue_oldest(round, wait->block.key, SIZE_MAX, SYNC_ANY_TICKET);
    } else {
        sync_ticket_issue(&wait->waiter);
        (void)sync_queue_append(&wait->waiter.node);
    }
    SYNC_TELL_TSAN_RELEASE(barrier);
    sync_bucket_unlock(bucket, &mask);
    return is_last;
}

bool sync_barrier_wait_with(sync_barrier_t *barrier, const struct sync_sleeper *sleeper)
{
    static const struct sync_block_ops ops = {barrier_spin, barrier_sleep, NULL};
    struct barrier_wait wait = {
        sync_block_on(&ops, sync_park_key(barrier, SYNC_PARK_KIND_BARRIER), SYNC_NEVER),
        .sleeper = sleeper};
    struct sync_wake_list round = {0};

    if (barrier->impl_count == 0)
        sync_misuse("sync_barrier_wait", barrier, -1, "its count is zero");
    sync_waiter_init(&wait.waiter, wait.block.key, false, SYNC_NEVER);
    if (!arrive(barrier, &wait, &round)) {
        (void)sync_sleep_or_abandon(block_at_barrier, abandon_barrier, &wait);
        return false;
    }
    sync_observe_release(wait.block.key);
    (void)sync_wake_list_wake(&round, 0);
    return true;
}

bool sync_barrier_wait(sync_barrier_t *barrier)
{
    SYNC_FORWARD(sync_barrier_wait(barrier));
    return sync_barrier_wait_with(barrier, NULL);
}
