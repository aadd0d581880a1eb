#include "parkinglot/requeue.h"

#include "parkinglot/bucket.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "platform/assert.h"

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
 * A waiter is woken, and not moved, if it could miss a wake on the new key, if it may have missed
 * one on the old key, or if its thread is in other queues too.
 */
static void move_oldest(struct sync_wake_list *list, sync_park_key_t from, sync_park_key_t to,
                        bool armed, size_t count, bool target_is_safe)
{
    for (struct sync_node *node; count > 0 && (node = sync_queue_first(from)); count--) {
        struct sync_waiter *waiter = sync_waiter_of(node);

        if (!target_is_safe || waiter->polling || waiter->leader) {
            sync_dequeue(list, waiter);
            continue;
        }
        (void)sync_queue_remove(node);
        SYNC_IMPL_STORE(&node->address, (uintptr_t)to.address, RELAXED);
        node->kind = to.kind;
        node->armed = armed;
        waiter->requeued = true;
        (void)sync_queue_append(node);
        list->result.requeued++;
    }
}

sync_unpark_result_t sync_requeue(sync_park_key_t from, sync_park_key_t to, bool armed,
                                  const sync_requeue_options_t *options)
{
    struct sync_bucket *source = sync_bucket_of(from.address);
    struct sync_bucket *target = sync_bucket_of(to.address);
    struct sync_wake_list list = {0};
    struct sync_node placeholder;
    uintptr_t token = 0;
    bool target_is_safe = true;
    sigset_t mask;

    sync_platform_block_signals(&mask);
    lock_both(source, target);

    /*
     * As for any sleeper, the slot must be armed before `validate` reads the caller's state. No
     * waiter may be moved until `validate` has agreed, so a record arms the target meanwhile.
     */
    const bool arms_target = armed && sync_queue_first(from);
    if (arms_target) {
        sync_node_init(&placeholder, sync_park_key(to.address, SYNC_KIND_PLACEHOLDER), true);
        (void)sync_queue_append(&placeholder);
        SYNC_ASSERT(sync_queue_first(sync_node_key(&placeholder)) == &placeholder);
        sync_slot_publish(sync_slot_of(to.address));
        target_is_safe = sync_slot_settle(to.address);
    }

    if (!options->validate || options->validate(options->context)) {
        sync_dequeue_oldest(&list, from, options->unpark, SYNC_ANY_TICKET);
        move_oldest(&list, from, to, armed, options->requeue, target_is_safe);
        token = sync_wake_list_finish(&list, from, options->callback, options->context);
    } else {
        list.result.more_waiters = sync_queue_first(from) != NULL;
    }

    if (arms_target)
        (void)sync_queue_remove(&placeholder);
    unlock_both(source, target);
    sync_platform_restore_signals(&mask);
    (void)sync_wake_list_wake(&list, token);
    return list.result;
}
