/* The public park and unpark calls: the internal ones, with checks, hooks and observers. */
#include "copies/forward.h"
#include "parkinglot/block.h"
#include "parkinglot/bucket.h"
#include "parkinglot/keys.h"
#include "parkinglot/observers.h"
#include "parkinglot/park.h"
#include "parkinglot/unpark.h"

struct user_park {
    struct sync_block block;
    const sync_park_options_t *options;
    uintptr_t *token;
    bool tried;
    sync_park_result_t result;
};

static bool user_sleep(struct sync_block *block)
{
    struct user_park *park = (struct user_park *)block;

    park->tried = true;
    park->result = sync_park(block->key, park->options, block->deadline, park->token);
    return park->result != SYNC_PARK_TIMED_OUT;
}

/* The callbacks run even if the deadline leaves no time to sleep. */
static bool user_spin(struct sync_block *block)
{
    return !((struct user_park *)block)->tried && sync_has_passed(block->deadline) &&
           user_sleep(block);
}

sync_park_result_t sync_parkinglot_park(sync_park_key_t key, const sync_park_options_t *options,
                                        sync_deadline_t deadline, uintptr_t *token)
{
    SYNC_FORWARD(sync_parkinglot_park(key, options, deadline, token));
    static const struct sync_block_ops ops = {user_spin, user_sleep, NULL};
    static const sync_park_options_t no_options;
    struct user_park park = {sync_block_on(&ops, key, deadline.nanoseconds),
                             options ? options : &no_options, token, false, SYNC_PARK_TIMED_OUT};

    sync_key_check(key, __func__);
    (void)sync_block(&park.block);
    return park.result;
}

/* Wakes those that the filter picks, or with no filter up to `count` of the oldest. */
static sync_unpark_result_t user_unpark(sync_park_key_t key, size_t count,
                                        sync_unpark_filter_t *filter,
                                        sync_unpark_callback_t *callback, void *context)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct sync_claims claims = {0};
    sigset_t mask;

    sync_observe_release(key);
    sync_bucket_lock(bucket, &mask);
    if (filter)
        sync_claim_chosen(&claims, key, filter, context);
    else
        sync_claim_oldest(&claims, key, count, SYNC_ANY_TICKET);
    const uintptr_t token = sync_claims_conclude(&claims, key, callback, context);
    sync_bucket_unlock(bucket, &mask);
    (void)sync_claims_wake(&claims, token);
    return claims.result;
}

sync_unpark_result_t sync_parkinglot_unpark_one(sync_park_key_t key,
                                                sync_unpark_callback_t *callback, void *context)
{
    SYNC_FORWARD(sync_parkinglot_unpark_one(key, callback, context));
    sync_key_check(key, __func__);
    return user_unpark(key, 1, NULL, callback, context);
}

sync_unpark_result_t sync_parkinglot_unpark_all(sync_park_key_t key,
                                                sync_unpark_callback_t *callback, void *context)
{
    SYNC_FORWARD(sync_parkinglot_unpark_all(key, callback, context));
    sync_key_check(key, __func__);
    return user_unpark(key, SIZE_MAX, NULL, callback, context);
}

sync_unpark_result_t sync_parkinglot_unpark_filter(sync_park_key_t key,
                                                   sync_unpark_filter_t *filter,
                                                   sync_unpark_callback_t *callback, void *context)
{
    SYNC_FORWARD(sync_parkinglot_unpark_filter(key, filter, callback, context));
    sync_key_check(key, __func__);
    return user_unpark(key, SIZE_MAX, filter, callback, context);
}
