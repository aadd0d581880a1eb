#include "parkinglot/unpark.h"

#include "parkinglot/keys.h"
#include "parkinglot/slot.h"

void sync_claim(struct sync_claims *claims, struct sync_waiter *waiter)
{
    (void)sync_queue_remove(waiter);
    waiter->next = NULL;
    if (claims->last)
        claims->last->next = waiter;
    else
        claims->first = waiter;
    claims->last = waiter;
    claims->result.unparked++;
}

void sync_claim_oldest(struct sync_claims *claims, sync_park_key_t key, size_t count)
{
    for (struct sync_waiter *waiter; count > 0 && (waiter = sync_queue_first(key)); count--)
        sync_claim(claims, waiter);
}

void sync_claim_chosen(struct sync_claims *claims, sync_park_key_t key,
                       sync_unpark_filter_t *filter, void *context)
{
    struct sync_waiter *waiter = sync_queue_first(key);
    const struct sync_waiter *last = waiter ? waiter->prev : NULL;

    while (waiter) {
        struct sync_waiter *next = waiter == last ? NULL : waiter->next;
        const sync_unpark_choice_t choice =
            filter ? filter(context, waiter->token) : SYNC_UNPARK_WAKE;

        if (choice == SYNC_UNPARK_STOP)
            break;
        if (choice == SYNC_UNPARK_WAKE)
            sync_claim(claims, waiter);
        waiter = next;
    }
}

uintptr_t sync_claims_conclude(struct sync_claims *claims, sync_park_key_t key,
                               sync_unpark_callback_t *callback, void *context)
{
    if (sync_key_uses_slot(key))
        sync_slot_publish(sync_slot_of(key.address));
    claims->result.more_waiters = sync_queue_first(key) != NULL;
    return callback ? callback(context, claims->result) : 0;
}

sync_unpark_result_t sync_claims_wake(const struct sync_claims *claims, uintptr_t token)
{
    for (struct sync_waiter *waiter = claims->first, *next; waiter; waiter = next) {
        const uint32_t *leader = NULL;

        next = waiter->next;
        waiter->token = token;
        /* The leader first: it stays until its claimed followers have been signalled. */
        if (waiter->leader_distance)
            leader = sync_waiter_signal(sync_waiter_leader(waiter), SYNC_WAITER_WOKEN);
        sync_waiter_kick(sync_waiter_signal(waiter, SYNC_WAITER_WOKEN));
        sync_waiter_kick(leader);
    }
    return claims->result;
}

sync_unpark_result_t sync_unpark(sync_park_key_t key, size_t count,
                                 sync_unpark_callback_t *callback, void *context)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct sync_claims claims = {0};

    sync_bucket_lock(bucket);
    sync_claim_oldest(&claims, key, count);
    const uintptr_t token = sync_claims_conclude(&claims, key, callback, context);
    sync_bucket_unlock(bucket);
    return sync_claims_wake(&claims, token);
}
