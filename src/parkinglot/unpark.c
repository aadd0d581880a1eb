#include "parkinglot/unpark.h"

#include "parkinglot/bucket.h"

static void add_claim(struct sync_claims *claims, struct sync_waiter *waiter)
{
    waiter->next = NULL;
    if (claims->last)
        claims->last->next = waiter;
    else
        claims->first = waiter;
    claims->last = waiter;
    claims->result.unparked++;
}

void sync_claim(struct sync_claims *claims, struct sync_waiter *waiter)
{
    (void)sync_queue_remove(waiter);
    add_claim(claims, waiter);
}

bool sync_claim_from_inbox(struct sync_claims *claims, sync_park_key_t key, size_t count,
                           uint64_t bound)
{
    for (struct sync_waiter *waiter; count > 0; count--) {
        if (!sync_inbox_claim(key, bound, &waiter))
            return false;
        if (!waiter)
            break;
        add_claim(claims, waiter);
    }
    return true;
}

/* A queue is in the order of joining, which can differ a little from that of the tickets. */
void sync_claim_oldest(struct sync_claims *claims, sync_park_key_t key, size_t count,
                       uint64_t bound)
{
    struct sync_waiter *waiter = sync_queue_first(key);
    const struct sync_waiter *last = waiter ? waiter->prev : NULL;

    for (struct sync_waiter *next; waiter && count > 0; waiter = next) {
        next = waiter == last ? NULL : waiter->next;
        if (waiter->ticket < bound || waiter->requeued) {
            sync_claim(claims, waiter);
            count--;
        }
    }
}

void sync_claim_chosen(struct sync_claims *claims, sync_park_key_t key,
                       sync_unpark_filter_t *filter, void *context)
{
    struct sync_waiter *waiter = sync_queue_first(key);
    const struct sync_waiter *last = waiter ? waiter->prev : NULL;

    while (waiter) {
        struct sync_waiter *next = waiter == last ? NULL : waiter->next;
        const sync_unpark_choice_t choice = filter(context, waiter->token);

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
    claims->result.more_waiters = sync_queue_first(key) != NULL;
    return callback ? callback(context, claims->result) : 0;
}

struct sync_wakes sync_claims_wake(const struct sync_claims *claims, uintptr_t token)
{
    struct sync_wakes wakes = {0};

    for (struct sync_waiter *waiter = claims->first, *next; waiter; waiter = next) {
        const struct sync_relay relay = waiter->relay ? *waiter->relay : (struct sync_relay){0};
        const uint32_t *leader = NULL;

        next = waiter->next;
        waiter->token = token;
        /* The leader first: it stays until its claimed followers have been signalled. */
        if (waiter->leader_distance)
            leader = sync_waiter_signal(sync_waiter_leader(waiter), SYNC_WAITER_WOKEN);

        const uint32_t *own = sync_waiter_signal(waiter, SYNC_WAITER_WOKEN);
        const bool is_own_kicked = sync_waiter_kick(own);
        const bool is_absent = !sync_waiter_kick(leader) || !is_own_kicked;
        const bool was_asleep = (own || leader) && !is_absent;

        wakes.asleep += was_asleep;
        wakes.absent += is_absent;
        if (!was_asleep && relay.wake_next)
            relay.wake_next(relay.key, relay.bound);
    }
    return wakes;
}

size_t sync_unpark_before(sync_park_key_t key, size_t count, uint64_t bound)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);

    for (size_t present = 0;;) {
        struct sync_claims claims = {0};
        sigset_t mask;

        if (!sync_claim_from_inbox(&claims, key, count, bound)) {
            sync_bucket_lock(bucket, &mask);
            sync_claim_oldest(&claims, key, count - claims.result.unparked, bound);
            sync_bucket_unlock(bucket, &mask);
        }

        const struct sync_wakes wakes = sync_claims_wake(&claims, 0);
        present += claims.result.unparked - wakes.absent;
        if (claims.result.unparked < count || wakes.asleep == count)
            return present;
        count -= wakes.asleep;
        /* A waiter that comes back must not keep us here. */
        if (bound == SYNC_ANY_TICKET)
            bound = sync_ticket_bound(key.address);
    }
}
