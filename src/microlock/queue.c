/*
 * A waiter's time in a lock's queue. It alternates between choosing a step, with the bucket locked,
 * and taking that step, with the bucket unlocked. queue.h states what every choice must keep true.
 */
#include "microlock/queue.h"

#include "microlock/handoff.h"
#include "microlock/release.h"
#include "microlock/spin.h"
#include "microlock/tuning.h"
#include "parkinglot/inbox.h"
#include "parkinglot/slot.h"
#include "wait/offer.h"
#include "wait/standby.h"
#include "wait/task.h"

struct attempt {
    struct sync_lock_waiter self;
    sync_park_key_t key;
    int64_t deadline;
    int64_t until; /* the end of the next step: the deadline, or the end of an offer or a turn */
    int64_t poll_interval;
    struct sync_standby standby;
    size_t ahead;   /* at most this many waiters are ahead of it */
    bool is_busy;   /* its last spin ended with running threads retaking the lock */
    bool was_woken; /* at some time in this wait */
    bool saw_offer; /* the lock was on offer to another waiter when it last locked the bucket */
    bool is_task;   /* the owner may be parked on its thread, so it does not spin for an offer */
    bool has_lock;
    bool is_in_inbox; /* it has posted itself there, and has not yet made sure that it has left */
};

enum step {
    FINISH,
    SPIN,          /* as the first waiter, not armed */
    REQUEST_OFFER, /* as the first waiter, armed: spin until the owner makes the offer */
    SLEEP,         /* as the first waiter, armed */
    STAND_BY,      /* behind the first: see wait/standby.h */
};

static bool may_poll(const struct attempt *attempt, int64_t now)
{
    return attempt->is_task && sync_lockword_can_be_marked(attempt->self.lock) &&
           now - attempt->self.began >= SYNC_LOCK_TASK_POLL_AFTER;
}

static void spin_as_first(struct attempt *attempt)
{
    const struct sync_lockword *lock = attempt->self.lock;
    const int64_t now = sync_platform_now();
    const int64_t turn_left = attempt->until - now;
    const int64_t duration = sync_time_left(
        attempt->deadline, turn_left > SYNC_LOCK_SPIN_TIME ? turn_left : SYNC_LOCK_SPIN_TIME);
    enum sync_spin_result result = sync_spin_for_lock(lock, &attempt->self.waiter, duration);

    if (result == SYNC_SPIN_STALLED && may_poll(attempt, now))
        result = sync_poll_for_lock(lock, &attempt->self.waiter, duration);
    attempt->has_lock = result == SYNC_SPIN_TAKEN;
    attempt->is_busy = result == SYNC_SPIN_BUSY;
}

/* A sleep has ended in this state. A woken waiter spins for the lock before it locks the bucket. */
static void resume_after_sleep(struct attempt *attempt, enum sync_wakeup_state state)
{
    attempt->is_busy = false;
    if (!sync_is_signal(state))
        return;
    attempt->was_woken = true;
    attempt->standby.has_timed_out = false;
    attempt->until = 0;
    if (state == SYNC_WAKEUP_RETRY)
        sync_slot_clear_unarmed_hint(sync_slot_of(attempt->key.address));
    if (state != SYNC_WAKEUP_OFFERED)
        spin_as_first(attempt);
}

/*
 * The owner keeps retaking the lock, so it is running, and will see our request in the slot in a
 * moment even with no membarrier. If it makes no offer, the next step settles the slot and sleeps.
 */
static void spin_for_offer(struct attempt *attempt)
{
    const int64_t give_up = sync_platform_now() + SYNC_LOCK_SPIN_TIME;
    enum sync_wakeup_state state;

    while (!sync_is_signal(state = sync_waiter_state(&attempt->self.waiter)) &&
           sync_platform_now() < give_up)
        sync_cpu_relax();
    resume_after_sleep(attempt, state);
}

static bool await_claim(struct attempt *attempt)
{
    const struct sync_lockword *lock = attempt->self.lock;

    if (!lock->await_claim || !lock->await_claim(lock, attempt->until))
        return false;
    attempt->standby.has_timed_out = false;
    resume_after_sleep(attempt, sync_waiter_state(&attempt->self.waiter));
    return true;
}

static void sleep_as_first(struct attempt *attempt)
{
    /* Whoever takes an offered lock locks the bucket, and so sees the slot with no membarrier. */
    if (!attempt->saw_offer && !sync_slot_settle(attempt->key.address))
        attempt->until = sync_slot_poll_deadline(&attempt->poll_interval, attempt->until);
    attempt->has_lock = sync_lockword_try(attempt->self.lock);
    if (!attempt->has_lock && !await_claim(attempt))
        resume_after_sleep(attempt, sync_sleep_queued(&attempt->self.waiter, attempt->until));
}

static bool has_owner(void *lock)
{
    return sync_lock_has_owner(lock);
}

static void stand_by(struct attempt *attempt)
{
    const struct sync_sleep object = {attempt->key, has_owner, (void *)attempt->self.lock, false};

    if (!attempt->standby.has_timed_out || !await_claim(attempt))
        resume_after_sleep(attempt, sync_standby_sleep(&attempt->standby, &attempt->self.waiter,
                                                       &object, attempt->ahead, attempt->until));
    else if (!attempt->has_lock)
        attempt->has_lock = sync_lockword_try(attempt->self.lock);
}

static enum step leave(struct attempt *attempt, struct sync_handoff *handoff)
{
    struct sync_lock_waiter *self = &attempt->self;

    if (sync_handoff_first(handoff) == self) {
        sync_handoff_pop(self);
        /*
         * The next waiter is armed, so if we have the lock, our own unlock will wake it. If not, we
         * wake it now, because we may have consumed a wake, or been polling for the whole queue.
         */
        handoff->must_wake_first = !attempt->has_lock;
    } else if (self->waiter.node.queued) {
        (void)sync_queue_remove(&self->waiter.node);
    }
    return FINISH;
}

/* A waiter that has been woken before was at the front, and so goes back in second place. */
static void join(struct attempt *attempt, int64_t now)
{
    struct sync_lock_waiter *self = &attempt->self;

    sync_ticket_issue(&self->waiter);
    if (!attempt->was_woken) {
        (void)sync_queue_append(&self->waiter.node);
        return;
    }
    (void)sync_queue_insert_second(&self->waiter.node);
    if (now - self->began >= SYNC_STARVING_TIME)
        self->waiter.node.slot_hints = SYNC_SLOT_WANTED;
}

/* Removes a first waiter that was woken long ago and has not run. Returns whether it did. */
static bool pass_stalled_first(struct attempt *attempt, struct sync_handoff *handoff, int64_t now)
{
    struct sync_lock_waiter *first = sync_handoff_first(handoff);

    if (first == &attempt->self || first->waiter.node.armed ||
        now - first->awake_since < SYNC_LOCK_STALL_TIME)
        return false;
    sync_handoff_pop(first);
    return true;
}

static enum step choose_as_first(struct attempt *attempt, int64_t now)
{
    struct sync_lock_waiter *self = &attempt->self;
    const int64_t turn = self->first_since + SYNC_LOCK_TURN_TIME;

    if (attempt->is_busy && now < turn) {
        self->waiter.node.armed = false;
        self->awake_since = now;
        attempt->until = turn;
        return SPIN;
    }
    self->is_spinning = attempt->is_busy && !attempt->is_task;
    if (attempt->is_busy || (attempt->was_woken && now - self->first_since >= SYNC_STARVING_TIME))
        self->waiter.node.slot_hints = SYNC_SLOT_WANTED;
    return self->is_spinning ? REQUEST_OFFER : SLEEP;
}

static enum step choose(struct attempt *attempt, struct sync_handoff *handoff)
{
    struct sync_lock_waiter *self = &attempt->self;
    struct sync_lock_waiter *recipient = sync_handoff_recipient(handoff);
    const int64_t now = sync_platform_now();

    if (recipient && (recipient == self || now >= recipient->offer_expiry)) {
        sync_handoff_take_offer(handoff, recipient, self->lock);
        attempt->has_lock = true;
    }
    if (attempt->has_lock || now >= attempt->deadline)
        return leave(attempt, handoff);
    if (!self->waiter.node.queued) {
        struct sync_lock_waiter *displaced = sync_handoff_first(handoff);

        join(attempt, now);
        /* A first waiter sleeps with no timeout, so one that we have passed must now stand by. */
        if (displaced && sync_handoff_first(handoff) == self)
            handoff->signalled = sync_wakeup_signal(&displaced->waiter.wakeup, SYNC_WAKEUP_RETRY);
    }

    /*
     * After a standby timeout we try the lock even if the first waiter is armed. It may have been
     * stopped between arming the slot and checking the lock, which would then stay free.
     */
    const bool has_passed = pass_stalled_first(attempt, handoff, now);
    if (has_passed || attempt->standby.has_timed_out) {
        attempt->has_lock = sync_lockword_try(self->lock);
        if (attempt->has_lock)
            return leave(attempt, handoff);
        handoff->must_wake_first = has_passed && sync_handoff_first(handoff) != self;
    }

    SYNC_IMPL_STORE(&self->waiter.wakeup.state, SYNC_WAKEUP_WAITING, RELAXED);
    self->waiter.node.armed = true;
    self->waiter.node.slot_hints &= (uint8_t)~SYNC_SLOT_WOKEN_WAITER;
    self->is_spinning = false;
    attempt->saw_offer = recipient != NULL;
    attempt->until =
        sync_earlier(attempt->deadline, recipient ? recipient->offer_expiry : SYNC_NEVER);

    const struct sync_lock_waiter *first = sync_handoff_first(handoff);
    if (first == self)
        return choose_as_first(attempt, now);
    /* We have stopped spinning, so unlockers should again check on the woken first waiter. */
    if (first->waiter.node.slot_hints & SYNC_SLOT_WOKEN_WAITER)
        SYNC_IMPL_STORE(sync_lock_woken_at(attempt->key.address), now, RELAXED);
    attempt->ahead = sync_bucket_length(attempt->key.address) - 1;
    return STAND_BY;
}

static bool wait_in_queue(struct attempt *attempt)
{
    for (;;) {
        struct sync_handoff handoff;

        sync_handoff_begin(&handoff, attempt->key);
        const enum step step = choose(attempt, &handoff);
        sync_handoff_end(&handoff);
        switch (step) {
        case FINISH:
            return attempt->has_lock;
        case SPIN:
            spin_as_first(attempt);
            break;
        case REQUEST_OFFER:
            spin_for_offer(attempt);
            break;
        case SLEEP:
            sleep_as_first(attempt);
            break;
        case STAND_BY:
            stand_by(attempt);
            break;
        }
    }
}

static bool may_have_other_waiters(sync_park_key_t key)
{
    return sync_queue_may_exist(key) || sync_queue_may_exist(sync_offer_key(key));
}

/* Returns false if the waiter has been moved to the lock's queue, and may still be there. */
static bool leave_inbox(struct attempt *attempt)
{
    struct sync_waiter *waiter = &attempt->self.waiter;
    struct sync_bucket *bucket = sync_bucket_of(attempt->key.address);
    sigset_t mask;

    if (sync_is_signal(sync_waiter_state(waiter)))
        return sync_waiter_state(waiter) == SYNC_WAKEUP_WOKEN;
    if (sync_inbox_withdraw(waiter))
        return true;

    sync_bucket_lock(bucket, &mask);
    const bool was_dequeued = !waiter->node.queued && !sync_is_signal(sync_waiter_state(waiter));
    sync_bucket_unlock(bucket, &mask);
    /* An unlocker is about to write its signal to our stack, so we must not return before that. */
    if (was_dequeued)
        sync_wakeup_await(&waiter->wakeup);
    return sync_waiter_state(waiter) == SYNC_WAKEUP_WOKEN;
}

/* Returns whether the wait is over. If not, it goes on in the queue. */
static bool wait_in_inbox(struct attempt *attempt)
{
    struct sync_waiter *waiter = &attempt->self.waiter;

    waiter->node.armed = true;
    while (!attempt->is_busy && !may_have_other_waiters(attempt->key)) {
        SYNC_IMPL_STORE(&waiter->wakeup.state, SYNC_WAKEUP_WAITING, RELAXED);
        sync_ticket_issue(waiter);
        if (!sync_inbox_post(waiter, true))
            break;
        attempt->is_in_inbox = true;

        /* A waiter that joins the queue after this check moves us there, ahead of itself. */
        const bool may_sleep =
            sync_slot_settle(attempt->key.address) && !may_have_other_waiters(attempt->key);
        attempt->has_lock = may_sleep && sync_lockword_try(attempt->self.lock);
        if (may_sleep && !attempt->has_lock)
            (void)sync_sleep_queued(waiter, attempt->deadline);

        const bool has_left = leave_inbox(attempt);
        attempt->is_in_inbox = false;
        if (!attempt->has_lock)
            resume_after_sleep(attempt, sync_waiter_state(waiter));
        if (!has_left)
            break;
        if (attempt->has_lock || sync_has_passed(attempt->deadline))
            return true;
        if (!may_sleep || sync_has_passed(attempt->self.began + SYNC_STARVING_TIME))
            break;
    }
    return false;
}

static bool wait_for_lock(void *context)
{
    struct attempt *attempt = context;

    /* An rwlock's writer must watch for claims that expire, which it does only in the queue. */
    if (!attempt->self.lock->await_claim && sync_may_use_inbox() && wait_in_inbox(attempt))
        return attempt->has_lock;
    return wait_in_queue(attempt);
}

/* It leaves as if it had timed out. What an rwlock's writer gets is a claim, which will expire. */
static void abandon_attempt(void *context)
{
    struct attempt *attempt = context;

    attempt->deadline = 0;
    if (attempt->is_in_inbox)
        (void)leave_inbox(attempt);
    if (wait_in_queue(attempt) && !attempt->self.lock->extra_bits)
        sync_lock_release(attempt->self.lock, 0, 0, false);
}

bool sync_lock_wait_in_queue(const struct sync_lockword *lock, int64_t deadline, bool busy,
                             int64_t since)
{
    const int64_t now = sync_platform_now();
    struct attempt attempt = {
        .self = {.lock = lock, .began = since ? since : now, .first_since = now},
        .key = sync_lockword_key(lock),
        .deadline = deadline,
        .is_busy = busy,
        .was_woken = since != 0,
        .is_task = sync_current_task().handle != NULL,
    };

    sync_waiter_init(&attempt.self.waiter, attempt.key, false, deadline);
    sync_waiter_set_priority(&attempt.self.waiter);
    return sync_sleep_or_abandon(wait_for_lock, abandon_attempt, &attempt);
}
