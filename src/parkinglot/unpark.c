#include "parkinglot/unpark.h"

#include "parkinglot/bucket.h"

static void add_to_wake_list(struct sync_wake_list *list, struct sync_waiter *waiter)
{
    waiter->node.next = NULL;
    if (list->last)
        list->last->node.next = &waiter->node;
    else
        list->first = waiter;
    list->last = waiter;
    list->result.unparked++;
}

void sync_dequeue(struct sync_wake_list *list, struct sync_waiter *waiter)
{
    (void)sync_queue_remove(&waiter->node);
    add_to_wake_list(list, waiter);
}

bool sync_dequeue_from_inbox(struct sync_wake_list *list, sync_park_key_t key, size_t count,
                             uint64_t bound)
{
    for (struct sync_waiter *waiter; count > 0; count--) {
        if (!sync_inbox_dequeue(key, bound, &waiter))
            return false;
        if (!waiter)
            break;
        add_to_wake_list(list, waiter);
    }
    return true;
}

/* It looks past a ticket that is too new, since waiters can join a little out of ticket order. */
void sync_dequeue_oldest(struct sync_wake_list *list, sync_park_key_t key, size_t count,
                         uint64_t bound)
{
    struct sync_node *node = sync_queue_first(key);
    const struct sync_node *last = node ? node->prev : NULL;

    for (struct sync_node *next; node && count > 0; node = next) {
        struct sync_waiter *waiter = sync_waiter_of(node);

        next = node == last ? NULL : node->next;
        if (waiter->ticket < bound || waiter->requeued) {
            sync_dequeue(list, waiter);
            count--;
        }
    }
}

void sync_dequeue_filtered(struct sync_wake_list *list, sync_park_key_t key,
                           sync_unpark_filter_t *filter, void *context)
{
    struct sync_node *node = sync_queue_first(key);
    const struct sync_node *last = node ? node->prev : NULL;

    while (node) {
        struct sync_node *next = node == last ? NULL : node->next;
        const sync_unpark_choice_t choice = filter(context, sync_waiter_of(node)->token);

        if (choice == SYNC_UNPARK_STOP)
            break;
        if (choice == SYNC_UNPARK_WAKE)
            sync_dequeue(list, sync_waiter_of(node));
        node = next;
    }
}

uintptr_t sync_wake_list_finish(struct sync_wake_list *list, sync_park_key_t key,
                                sync_unpark_callback_t *callback, void *context)
{
    list->result.more_waiters = sync_queue_first(key) != NULL;
    return callback ? callback(context, list->result) : 0;
}

struct sync_wakes sync_wake_list_wake(const struct sync_wake_list *list, uintptr_t token)
{
    struct sync_wakes wakes = {0};

    for (struct sync_waiter *waiter = list->first, *next; waiter; waiter = next) {
        const struct sync_relay relay = waiter->relay ? *waiter->relay : (struct sync_relay){0};
        struct sync_unpark_handle leader = {0};

        next = sync_wake_list_next(waiter);
        waiter->token = token;
        /* The leader goes first, because the waiter's own signal lets the thread free both. */
        if (waiter->leader)
            leader = sync_wakeup_signal(waiter->leader, SYNC_WAKEUP_WOKEN);

        const struct sync_unpark_handle own =
            sync_wakeup_signal(&waiter->wakeup, SYNC_WAKEUP_WOKEN);
        const bool is_own_delivered = sync_wakeup_deliver(own);
        const bool is_absent = !sync_wakeup_deliver(leader) || !is_own_delivered;
        const bool was_asleep = (own.word || leader.word) && !is_absent;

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
        struct sync_wake_list list = {0};
        sigset_t mask;

        if (!sync_dequeue_from_inbox(&list, key, count, bound)) {
            sync_bucket_lock(bucket, &mask);
            sync_dequeue_oldest(&list, key, count - list.result.unparked, bound);
            sync_bucket_unlock(bucket, &mask);
        }

        const struct sync_wakes wakes = sync_wake_list_wake(&list, 0);
        present += list.result.unparked - wakes.absent;
        if (list.result.unparked < count || wakes.asleep == count)
            return present;
        count -= wakes.asleep;
        /* Leave out later arrivals, or a waiter that keeps queueing again could keep us here. */
        if (bound == SYNC_ANY_TICKET)
            bound = sync_ticket_bound(key.address);
    }
}
