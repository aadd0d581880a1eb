/* The public calls of sync/parkinglot.h: the parking lot, with checks, hooks and observers. */
#include "wait/park_calls.h"

#include "copies/forward.h"
#include "parkinglot/bucket.h"
#include "parkinglot/requeue.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "wait/keys.h"
#include "wait/loop.h"
#include "wait/observers.h"
#include "wait/sleep.h"

static void check_key(sync_park_key_t key, const char *operation)
{
    if (key.kind > SYNC_PARK_KIND_USER_MAX && key.kind != SYNC_PARK_KIND_ATOMIC)
        sync_platform_die(operation, key.address, -1, "the key's kind is reserved for libsync");
}

static sync_park_result_t park_once(sync_park_key_t key, const sync_park_options_t *options,
                                    int64_t deadline, uintptr_t *token, bool blocks_thread)
{
    sync_park_result_t result = SYNC_PARK_UNPARKED;
    int64_t poll_interval = 0;
    struct sync_waiter self;

    sync_waiter_init(&self, key, sync_key_uses_slot(key), deadline);
    self.token = options->token;
    self.blocks_thread = blocks_thread;
    if (!sync_park_enter_if_valid(&self, options))
        return SYNC_PARK_INVALID;
    if (options->before_sleep)
        options->before_sleep(options->context);
    for (;;) {
        const int64_t until =
            self.polling ? sync_slot_poll_deadline(&poll_interval, deadline) : deadline;

        if (sync_is_signal(sync_sleep_queued(&self, until)) ||
            sync_park_leave_if_over(&self, options, &result))
            break;
    }
    if (result == SYNC_PARK_UNPARKED && token)
        *token = self.token;
    return result;
}

struct user_park {
    struct sync_block block;
    const sync_park_options_t *options;
    uintptr_t *token;
    bool blocks_thread;
    bool tried;
    sync_park_result_t result;
};

static bool user_sleep(struct sync_block *block)
{
    struct user_park *park = (struct user_park *)block;

    park->tried = true;
    park->result =
        park_once(block->key, park->options, block->deadline, park->token, park->blocks_thread);
    return park->result != SYNC_PARK_TIMED_OUT;
}

/* The wait loop does not sleep once the deadline has passed, but the callbacks must still run. */
static bool user_spin(struct sync_block *block)
{
    return !((struct user_park *)block)->tried && sync_has_passed(block->deadline) &&
           user_sleep(block);
}

static sync_park_result_t user_park(sync_park_key_t key, const sync_park_options_t *options,
                                    int64_t deadline, uintptr_t *token, bool blocks_thread)
{
    static const struct sync_block_ops ops = {user_spin, user_sleep, NULL};
    struct user_park park = {sync_block_on(&ops, key, deadline),
                             options,
                             token,
                             blocks_thread,
                             false,
                             SYNC_PARK_TIMED_OUT};

    (void)sync_block(&park.block);
    return park.result;
}

sync_park_result_t sync_parkinglot_park(sync_park_key_t key, const sync_park_options_t *options,
                                        sync_deadline_t deadline, uintptr_t *token)
{
    SYNC_FORWARD(sync_parkinglot_park(key, options, deadline, token));
    static const sync_park_options_t no_options;

    check_key(key, __func__);
    return user_park(key, options ? options : &no_options, deadline.nanoseconds, token, false);
}

void sync_park_thread(sync_park_key_t key, const sync_park_options_t *options, int64_t deadline)
{
    (void)user_park(key, options, deadline, NULL, true);
}

/* Wakes those that the filter picks, or with no filter up to `count` of the oldest. */
static sync_unpark_result_t user_unpark(sync_park_key_t key, size_t count,
                                        sync_unpark_filter_t *filter,
                                        sync_unpark_callback_t *callback, void *context)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct sync_wake_list list = {0};
    sigset_t mask;

    sync_observe_release(key);
    sync_bucket_lock(bucket, &mask);
    if (filter)
        sync_dequeue_filtered(&list, key, filter, context);
    else
        sync_dequeue_oldest(&list, key, count, SYNC_ANY_TICKET);
    const uintptr_t token = sync_wake_list_finish(&list, key, callback, context);
    sync_bucket_unlock(bucket, &mask);
    (void)sync_wake_list_wake(&list, token);
    return list.result;
}

sync_unpark_result_t sync_parkinglot_unpark_one(sync_park_key_t key,
                                                sync_unpark_callback_t *callback, void *context)
{
    SYNC_FORWARD(sync_parkinglot_unpark_one(key, callback, context));
    check_key(key, __func__);
    return user_unpark(key, 1, NULL, callback, context);
}

sync_unpark_result_t sync_parkinglot_unpark_all(sync_park_key_t key,
                                                sync_unpark_callback_t *callback, void *context)
{
    SYNC_FORWARD(sync_parkinglot_unpark_all(key, callback, context));
    check_key(key, __func__);
    return user_unpark(key, SIZE_MAX, NULL, callback, context);
}

sync_unpark_result_t sync_parkinglot_unpark_filter(sync_park_key_t key,
                                                   sync_unpark_filter_t *filter,
                                                   sync_unpark_callback_t *callback, void *context)
{
    SYNC_FORWARD(sync_parkinglot_unpark_filter(key, filter, callback, context));
    check_key(key, __func__);
    return user_unpark(key, SIZE_MAX, filter, callback, context);
}

sync_unpark_result_t sync_parkinglot_requeue(sync_park_key_t from, sync_park_key_t to,
                                             const sync_requeue_options_t *options)
{
    SYNC_FORWARD(sync_parkinglot_requeue(from, to, options));
    check_key(from, __func__);
    check_key(to, __func__);
    if (from.address == to.address && from.kind == to.kind)
        sync_platform_die(__func__, from.address, -1, "the two keys are the same");
    sync_observe_release(from);
    return sync_requeue(from, to, sync_key_uses_slot(to), options);
}
