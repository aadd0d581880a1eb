#include "copies/forward.h"
#include "parkinglot/bucket.h"
#include "parkinglot/keys.h"
#include "parkinglot/observers.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"

/* In the table's order, so that two requeues in opposite directions cannot deadlock. */
static void lock_both(struct sync_bucket *a, struct sync_bucket *b)
{
    sync_bucket_acquire(a < b ? a : b);
    if (a != b)
        sync_bucket_acquire(a < b ? b : a);
}

static void unlock_both(struct sync_bucket *a, struct sync_bucket *b)
{
    sync_bucket_release(a);
    if (a != b)
        sync_bucket_release(b);
}

/*
 * A thread is woken instead if it could miss a wake on the new key, or has on the old, or if it is
 * in other queues too.
 */
static void move_oldest(struct sync_claims *claims, sync_park_key_t from, sync_park_key_t to,
                        size_t count, bool target_is_safe)
{
    for (struct sync_waiter *waiter; count > 0 && (waiter = sync_queue_first(from)); count--) {
        if (!target_is_safe || waiter->polling || waiter->leader_distance) {
            sync_claim(claims, waiter);
            continue;
        }
        (void)sync_queue_remove(waiter);
        SYNC_IMPL_STORE(&waiter->address, (uintptr_t)to.address, RELAXED);
        waiter->kind = to.kind;
        waiter->requeued = true;
        waiter->armed = sync_key_uses_slot(to);
        (void)sync_queue_append(waiter);
        claims->result.requeued++;
    }
}

sync_unpark_result_t sync_parkinglot_requeue(sync_park_key_t from, sync_park_key_t to,
                                             const sync_requeue_options_t *options)
{
    SYNC_FORWARD(sync_parkinglot_requeue(from, to, options));
    struct sync_bucket *source = sync_bucket_of(from.address);
    struct sync_bucket *target = sync_bucket_of(to.address);
    struct sync_claims claims = {0};
    struct sync_waiter stand_in;
    uintptr_t token = 0;
    bool target_is_safe = true;
    sigset_t mask;

    sync_key_check(from, __func__);
    sync_key_check(to, __func__);
    if (from.address == to.address && from.kind == to.kind)
        sync_platform_die(__func__, from.address, -1, "the two keys are the same");

    sync_observe_release(from);
    sync_platform_block_signals(&mask);
    lock_both(source, target);

    /*
     * As for any sleeper, the order is: queue, arm, validate. Nobody may be moved before validate
     * agrees, so a stand-in keeps the target armed until then.
     */
    const bool arms_target = sync_key_uses_slot(to) && sync_queue_first(from);
    if (arms_target) {
        sync_waiter_init(&stand_in, to, SYNC_NEVER);
        stand_in.armed = true;
        (void)sync_queue_append(&stand_in);
        sync_slot_publish(sync_slot_of(to.address));
        target_is_safe = sync_slot_settle(to.address);
    }

    if (!options->validate || options->validate(options->context)) {
        sync_claim_oldest(&claims, from, options->unpark, SYNC_ANY_TICKET);
        move_oldest(&claims, from, to, options->requeue, target_is_safe);
        token = sync_claims_conclude(&claims, from, options->callback, options->context);
    } else {
        claims.result.more_waiters = sync_queue_first(from) != NULL;
    }

    if (arms_target)
        (void)sync_queue_remove(&stand_in);
    unlock_both(source, target);
    sync_platform_restore_signals(&mask);
    (void)sync_claims_wake(&claims, token);
    return claims.result;
}
