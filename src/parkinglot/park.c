#include "parkinglot/park.h"

#include "parkinglot/keys.h"
#include "parkinglot/slot.h"

/* Locks the bucket that the waiter is in, which a requeue can change until it is locked. */
static struct sync_bucket *lock_own_bucket(const struct sync_waiter *self)
{
    for (;;) {
        const uintptr_t address = SYNC_IMPL_LOAD(&self->address, RELAXED);
        struct sync_bucket *bucket = sync_bucket_of((const void *)address);

        sync_bucket_lock(bucket);
        if (SYNC_IMPL_LOAD(&self->address, RELAXED) == address)
            return bucket;
        sync_bucket_unlock(bucket);
    }
}

/* With the bucket locked. Returns whether others still wait on the key. */
static bool leave_queue(struct sync_waiter *self)
{
    const bool more_waiters = sync_queue_remove(self) != NULL;

    if (self->armed)
        sync_slot_publish(sync_slot_of(sync_waiter_key(self).address));
    return more_waiters;
}

/* With the bucket locked: the last check before a sleep. Leaves the queue if it fails. */
static bool may_sleep(struct sync_waiter *self, const sync_park_options_t *options)
{
    self->polling = self->armed && !sync_slot_arm(sync_waiter_key(self).address);
    if (!options->validate || options->validate(options->context))
        return true;
    (void)leave_queue(self);
    return false;
}

static sync_park_result_t stay_parked(struct sync_waiter *self, const sync_park_options_t *options)
{
    const int64_t deadline = self->deadline;
    int64_t interval = 0;

    while (sync_waiter_sleep(self, self->polling ? sync_slot_poll_deadline(&interval, deadline)
                                                 : deadline) == SYNC_WAITER_SLEEPING) {
        struct sync_bucket *bucket = lock_own_bucket(self);

        if (!self->queued) {
            /* A waker has counted us and is about to signal: our stack must outlast that. */
            sync_bucket_unlock(bucket);
            (void)sync_waiter_sleep(self, SYNC_NEVER);
            break;
        }
        if (sync_has_passed(deadline)) {
            const bool more_waiters = leave_queue(self);

            if (options->timed_out)
                options->timed_out(options->context, sync_waiter_key(self), more_waiters);
            sync_bucket_unlock(bucket);
            return SYNC_PARK_TIMED_OUT;
        }
        const bool valid = may_sleep(self, options);
        sync_bucket_unlock(bucket);
        if (!valid) {
            /* The poll stands in for the notify that it missed. */
            self->token = 0;
            break;
        }
    }
    return SYNC_PARK_UNPARKED;
}

sync_park_result_t sync_park(sync_park_key_t key, const sync_park_options_t *options,
                             int64_t deadline, uintptr_t *token)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct sync_waiter self;

    sync_waiter_init(&self, key, deadline);
    self.token = options->token;
    self.armed = sync_key_uses_slot(key);

    sync_bucket_lock(bucket);
    (void)sync_queue_append(&self);
    const bool valid = may_sleep(&self, options);
    sync_bucket_unlock(bucket);
    if (!valid)
        return SYNC_PARK_INVALID;

    if (options->before_sleep)
        options->before_sleep(options->context);
    const sync_park_result_t result = stay_parked(&self, options);
    if (result == SYNC_PARK_UNPARKED && token)
        *token = self.token;
    return result;
}

bool sync_park_enter(struct sync_waiter *waiter)
{
    const sync_park_key_t key = sync_waiter_key(waiter);
    struct sync_bucket *bucket = sync_bucket_of(key.address);

    waiter->armed = true;
    sync_bucket_lock(bucket);
    (void)sync_queue_append(waiter);
    const bool settled = sync_slot_arm(key.address);
    sync_bucket_unlock(bucket);
    return settled;
}

bool sync_park_leave(struct sync_waiter *waiter)
{
    struct sync_bucket *bucket = lock_own_bucket(waiter);
    const bool claimed = !waiter->queued;

    if (!claimed)
        (void)leave_queue(waiter);
    sync_bucket_unlock(bucket);
    if (claimed)
        (void)sync_waiter_sleep(waiter, SYNC_NEVER);
    return claimed;
}
