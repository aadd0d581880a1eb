#include "parkinglot/park.h"

#include "parkinglot/bucket.h"
#include "parkinglot/hooks.h"
#include "parkinglot/inbox.h"
#include "parkinglot/keys.h"
#include "parkinglot/slot.h"

/* Locks the bucket that the waiter is in, which a requeue can change until it is locked. */
static struct sync_bucket *lock_own_bucket(const struct sync_waiter *self, sigset_t *mask)
{
    sync_platform_block_signals(mask);
    for (;;) {
        const uintptr_t address = SYNC_IMPL_LOAD(&self->address, RELAXED);
        struct sync_bucket *bucket = sync_bucket_of((const void *)address);

        sync_bucket_acquire(bucket);
        if (SYNC_IMPL_LOAD(&self->address, RELAXED) == address)
            return bucket;
        sync_bucket_release(bucket);
    }
}

void sync_park_enter(struct sync_waiter *waiter)
{
    struct sync_bucket *bucket = sync_bucket_of(sync_waiter_key(waiter).address);
    sigset_t mask;

    sync_ticket_issue(waiter);
    /* With hooks there may be a loan, which only a waiter that joins its queue learns of. */
    if (!sync_hooks_exist() && sync_inbox_post(waiter, false))
        return;
    sync_bucket_lock(bucket, &mask);
    (void)sync_queue_append(waiter);
    sync_bucket_unlock(bucket, &mask);
}

bool sync_park_leave(struct sync_waiter *waiter)
{
    sigset_t mask;

    if (sync_is_signal(sync_waiter_state(waiter)))
        return true;
    if (sync_inbox_withdraw(waiter))
        return false;

    struct sync_bucket *bucket = lock_own_bucket(waiter, &mask);
    const bool claimed = !waiter->queued;
    if (!claimed)
        (void)sync_queue_remove(waiter);
    sync_bucket_unlock(bucket, &mask);
    /* A waker has counted us and is about to signal: our stack must outlast that. */
    if (claimed)
        (void)sync_waiter_sleep(waiter, SYNC_NEVER);
    return claimed;
}

bool sync_park_while(const struct sync_sleep *sleep, int64_t deadline)
{
    const bool armed = sync_key_uses_slot(sleep->key);
    struct sync_waiter self;
    int64_t poll_interval = 0;

    sync_waiter_init(&self, sleep->key, deadline);
    self.armed = armed;
    self.unlisted = sleep->unlisted;
    sync_park_enter(&self);
    for (;;) {
        const bool settled = !armed || sync_slot_settle(sleep->key.address);

        if (!sleep->is_blocked(sleep->context)) {
            (void)sync_park_leave(&self);
            return true;
        }
        if (sync_is_signal(sync_waiter_sleep(
                &self, settled ? deadline : sync_slot_poll_deadline(&poll_interval, deadline))))
            return true;
        if (sync_has_passed(deadline))
            return sync_park_leave(&self);
    }
}

/* With the bucket locked: the last check before a sleep. Leaves the queue if it fails. */
static bool may_sleep(struct sync_waiter *self, const sync_park_options_t *options)
{
    const volatile void *address = sync_waiter_key(self).address;

    if (self->armed)
        sync_slot_publish(sync_slot_of(address));
    self->polling = self->armed && !sync_slot_settle(address);
    if (!options->validate || options->validate(options->context))
        return true;
    (void)sync_queue_remove(self);
    return false;
}

static sync_park_result_t stay_parked(struct sync_waiter *self, const sync_park_options_t *options)
{
    const int64_t deadline = self->deadline;
    int64_t interval = 0;
    sigset_t mask;

    while (sync_waiter_sleep(self, self->polling ? sync_slot_poll_deadline(&interval, deadline)
                                                 : deadline) == SYNC_WAITER_SLEEPING) {
        struct sync_bucket *bucket = lock_own_bucket(self, &mask);

        if (!self->queued) {
            /* As in sync_park_leave(). */
            sync_bucket_unlock(bucket, &mask);
            (void)sync_waiter_sleep(self, SYNC_NEVER);
            break;
        }
        if (sync_has_passed(deadline)) {
            const bool more_waiters = sync_queue_remove(self) != NULL;

            if (options->timed_out)
                options->timed_out(options->context, sync_waiter_key(self), more_waiters);
            sync_bucket_unlock(bucket, &mask);
            return SYNC_PARK_TIMED_OUT;
        }
        const bool valid = may_sleep(self, options);
        sync_bucket_unlock(bucket, &mask);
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
    sigset_t mask;

    sync_waiter_init(&self, key, deadline);
    self.token = options->token;
    self.armed = sync_key_uses_slot(key);

    sync_bucket_lock(bucket, &mask);
    sync_ticket_issue(&self);
    (void)sync_queue_append(&self);
    const bool valid = may_sleep(&self, options);
    sync_bucket_unlock(bucket, &mask);
    if (!valid)
        return SYNC_PARK_INVALID;

    if (options->before_sleep)
        options->before_sleep(options->context);
    const sync_park_result_t result = stay_parked(&self, options);
    if (result == SYNC_PARK_UNPARKED && token)
        *token = self.token;
    return result;
}
