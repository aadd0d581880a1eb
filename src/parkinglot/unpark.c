/*
 * The waker's side of sync/parkinglot.h. Threads are claimed under the bucket's lock and signalled
 * after it. A claimed thread waits for its signal whatever its deadline, so the list of claims,
 * which runs through their stacks, stays valid.
 */
#include "parkinglot/keys.h"
#include "parkinglot/slot.h"

struct claims {
    struct sync_waiter *first;
    struct sync_waiter *last;
    sync_unpark_result_t result;
};

static void claim(struct claims *claims, struct sync_waiter *waiter)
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

static void claim_oldest(struct claims *claims, sync_park_key_t key, size_t count)
{
    for (struct sync_waiter *waiter; count > 0 && (waiter = sync_queue_first(key)); count--)
        claim(claims, waiter);
}

static void claim_chosen(struct claims *claims, sync_park_key_t key, sync_unpark_filter_t *filter,
                         void *context)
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
            claim(claims, waiter);
        waiter = next;
    }
}

/* The last step under the lock. Returns the token for the claimed threads. */
static uintptr_t conclude(struct claims *claims, sync_park_key_t key,
                          sync_unpark_callback_t *callback, void *context)
{
    if (sync_key_uses_slot(key))
        sync_slot_publish(sync_slot_of(key.address));
    claims->result.more_waiters = sync_queue_first(key) != NULL;
    return callback ? callback(context, claims->result) : 0;
}

static sync_unpark_result_t wake(const struct claims *claims, uintptr_t token)
{
    for (struct sync_waiter *waiter = claims->first, *next; waiter; waiter = next) {
        next = waiter->next;
        waiter->token = token;
        sync_waiter_kick(sync_waiter_signal(waiter, SYNC_WAITER_WOKEN));
    }
    return claims->result;
}

static sync_unpark_result_t unpark_oldest(sync_park_key_t key, size_t count,
                                          sync_unpark_callback_t *callback, void *context)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct claims claims = {0};

    sync_bucket_lock(bucket);
    claim_oldest(&claims, key, count);
    const uintptr_t token = conclude(&claims, key, callback, context);
    sync_bucket_unlock(bucket);
    return wake(&claims, token);
}

sync_unpark_result_t sync_parkinglot_unpark_one(sync_park_key_t key,
                                                sync_unpark_callback_t *callback, void *context)
{
    sync_key_check(key, __func__);
    return unpark_oldest(key, 1, callback, context);
}

sync_unpark_result_t sync_parkinglot_unpark_all(sync_park_key_t key,
                                                sync_unpark_callback_t *callback, void *context)
{
    sync_key_check(key, __func__);
    return unpark_oldest(key, SIZE_MAX, callback, context);
}

sync_unpark_result_t sync_parkinglot_unpark_filter(sync_park_key_t key,
                                                   sync_unpark_filter_t *filter,
                                                   sync_unpark_callback_t *callback, void *context)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct claims claims = {0};

    sync_key_check(key, __func__);
    sync_bucket_lock(bucket);
    claim_chosen(&claims, key, filter, context);
    const uintptr_t token = conclude(&claims, key, callback, context);
    sync_bucket_unlock(bucket);
    return wake(&claims, token);
}

/* In the table's order, so that two requeues in opposite directions cannot deadlock. */
static void lock_both(struct sync_bucket *a, struct sync_bucket *b)
{
    sync_bucket_lock(a < b ? a : b);
    if (a != b)
        sync_bucket_lock(a < b ? b : a);
}

static void unlock_both(struct sync_bucket *a, struct sync_bucket *b)
{
    sync_bucket_unlock(a);
    if (a != b)
        sync_bucket_unlock(b);
}

/* A thread is woken instead if it could miss a wake on the new key, or has on the old. */
static void move_oldest(struct claims *claims, sync_park_key_t from, sync_park_key_t to,
                        size_t count, bool target_is_safe)
{
    for (struct sync_waiter *waiter; count > 0 && (waiter = sync_queue_first(from)); count--) {
        if (!target_is_safe || waiter->polling) {
            claim(claims, waiter);
            continue;
        }
        (void)sync_queue_remove(waiter);
        SYNC_IMPL_STORE(&waiter->address, (uintptr_t)to.address, RELAXED);
        waiter->kind = to.kind;
        waiter->armed = sync_key_uses_slot(to);
        (void)sync_queue_append(waiter);
        claims->result.requeued++;
    }
}

sync_unpark_result_t sync_parkinglot_requeue(sync_park_key_t from, sync_park_key_t to,
                                             const sync_requeue_options_t *options)
{
    struct sync_bucket *source = sync_bucket_of(from.address);
    struct sync_bucket *target = sync_bucket_of(to.address);
    struct claims claims = {0};
    struct sync_waiter stand_in;
    uintptr_t token = 0;
    bool target_is_safe = true;

    sync_key_check(from, __func__);
    sync_key_check(to, __func__);
    if (from.address == to.address && from.kind == to.kind)
        sync_platform_die(__func__, from.address, -1, "the two keys are the same");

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
        target_is_safe = sync_slot_arm(to.address);
    }

    if (!options->validate || options->validate(options->context)) {
        claim_oldest(&claims, from, options->unpark);
        move_oldest(&claims, from, to, options->requeue, target_is_safe);
        token = conclude(&claims, from, options->callback, options->context);
    } else {
        claims.result.more_waiters = sync_queue_first(from) != NULL;
    }

    if (arms_target) {
        (void)sync_queue_remove(&stand_in);
        sync_slot_publish(sync_slot_of(to.address));
    }
    unlock_both(source, target);
    return wake(&claims, token);
}
