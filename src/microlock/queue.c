/*
 * A waiter's time in a lock's queue. It takes turns to choose a step, with the bucket locked, and
 * to take that step without. queue.h states what every choice must keep true.
 */
#include "microlock/queue.h"

#include "microlock/handoff.h"
#include "microlock/spin.h"
#include "microlock/tuning.h"
#include "parkinglot/hooks.h"
#include "parkinglot/inbox.h"
#include "parkinglot/offer.h"
#include "parkinglot/slot.h"
#include "parkinglot/standby.h"

struct attempt {
    struct sync_lock_waiter self;
    sync_park_key_t key;
    int64_t deadline;
    int64_t until; /* for the next sleep: the deadline, or the expiry of an offer */
    int64_t poll_interval;
    struct sync_standby standby;
    size_t ahead;
    bool is_busy;   /* its last spin ended with running threads retaking the lock */
    bool was_woken; /* at some time in this wait */
    bool saw_offer; /* to another, when it last had the bucket */
    bool has_lock;
};

enum step {
    FINISH,
    WATCH,    /* as the first waiter, awake */
    ASK,      /* for an offer, and spin for it */
    SLEEP,    /* as the first waiter, armed */
    STAND_BY, /* behind the first */
};

static void watch(struct attempt *attempt)
{
    const int64_t turn_left = attempt->until - sync_platform_now();
    const int64_t duration = turn_left > SYNC_LOCK_SPIN_TIME ? turn_left : SYNC_LOCK_SPIN_TIME;
    const enum sync_spin_result result = sync_spin_for_lock(
        attempt->self.lock, &attempt->self.node, sync_time_left(attempt->deadline, duration));

    attempt->has_lock = result == SYNC_SPIN_TAKEN;
    attempt->is_busy = result == SYNC_SPIN_BUSY;
}

/* A sleep has ended in this state. A waiter that was woken competes before it locks the bucket. */
static void answer(struct attempt *attempt, enum sync_waiter_state state)
{
    attempt->is_busy = false;
    if (!sync_is_signal(state))
        return;
    attempt->was_woken = true;
    attempt->standby.has_timed_out = false;
    attempt->until = 0;
    if (state == SYNC_WAITER_ROUSED)
        sync_slot_clear_roused(sync_slot_of(attempt->key.address));
    if (state != SYNC_WAITER_OFFERED)
        watch(attempt);
}

/*
 * The owner keeps retaking the lock, so it is running and will see the slot in a moment. Nothing
 * relies on that: if it does not answer, the next step settles the slot and sleeps.
 */
static void ask(struct attempt *attempt)
{
    const int64_t give_up = sync_platform_now() + SYNC_LOCK_SPIN_TIME;
    enum sync_waiter_state state;

    while (!sync_is_signal(state = sync_waiter_state(&attempt->self.node)) &&
           sync_platform_now() < give_up)
        sync_cpu_relax();
    answer(attempt, state);
}

static bool await_claim(struct attempt *attempt)
{
    const struct sync_lockword *lock = attempt->self.lock;

    if (!lock->await_claim || !lock->await_claim(lock, attempt->until))
        return false;
    attempt->standby.has_timed_out = false;
    answer(attempt, sync_waiter_state(&attempt->self.node));
    return true;
}

static void sleep_as_first(struct attempt *attempt)
{
    /* Whoever gets an offered lock goes through the bucket, and so sees what we published. */
    if (!attempt->saw_offer && !sync_slot_settle(attempt->key.address))
        attempt->until = sync_slot_poll_deadline(&attempt->poll_interval, attempt->until);
    attempt->has_lock = sync_lockword_try(attempt->self.lock);
    if (!attempt->has_lock && !await_claim(attempt))
        answer(attempt, sync_waiter_sleep(&attempt->self.node, attempt->until));
}

static bool has_owner(void *lock)
{
    return sync_lock_has_owner(lock);
}

static void stand_by(struct attempt *attempt)
{
    const struct sync_sleep object = {attempt->key, has_owner, (void *)attempt->self.lock, false};

    if (!attempt->standby.has_timed_out || !await_claim(attempt))
        answer(attempt, sync_standby_sleep(&attempt->standby, &attempt->self.node, &object,
                                           attempt->ahead, attempt->until));
    else if (!attempt->has_lock)
        attempt->has_lock = sync_lockword_try(attempt->self.lock);
}

static enum step leave(struct attempt *attempt, struct sync_handoff *visit)
{
    struct sync_lock_waiter *self = &attempt->self;

    if (sync_handoff_first(visit) == self) {
        sync_handoff_pop(self);
        /*
         * The next waiter is armed now, so our own unlock will wake it. Without the lock we wake it
         * at once: we may have used up a wake, or been the one that polls.
         */
        visit->must_rouse = !attempt->has_lock;
    } else if (self->node.queued) {
        (void)sync_queue_remove(&self->node);
    }
    return FINISH;
}

static void join(struct attempt *attempt, int64_t now)
{
    struct sync_lock_waiter *self = &attempt->self;

    sync_ticket_issue(&self->node);
    if (!attempt->was_woken) {
        (void)sync_queue_append(&self->node);
        return;
    }
    (void)sync_queue_insert_second(&self->node);
    if (now - self->began >= SYNC_STARVING_TIME)
        self->node.slot_flags = SYNC_SLOT_WANTED;
}

/* Takes out a first waiter that has been awake for too long. Returns whether there was one. */
static bool pass_absent_first(struct attempt *attempt, struct sync_handoff *visit, int64_t now)
{
    struct sync_lock_waiter *first = sync_handoff_first(visit);

    if (first == &attempt->self || first->node.armed ||
        now - first->awake_since < SYNC_LOCK_ABSENCE_TIME)
        return false;
    sync_handoff_pop(first);
    return true;
}

static enum step choose_as_first(struct attempt *attempt, int64_t now)
{
    struct sync_lock_waiter *self = &attempt->self;
    const int64_t turn = self->first_since + SYNC_LOCK_TURN_TIME;

    if (attempt->is_busy && now < turn) {
        self->node.armed = false;
        self->awake_since = now;
        attempt->until = turn;
        return WATCH;
    }
    self->is_spinning = attempt->is_busy;
    if (attempt->is_busy || (attempt->was_woken && now - self->first_since >= SYNC_STARVING_TIME))
        self->node.slot_flags = SYNC_SLOT_WANTED;
    return attempt->is_busy ? ASK : SLEEP;
}

static enum step choose(struct attempt *attempt, struct sync_handoff *visit)
{
    struct sync_lock_waiter *self = &attempt->self;
    struct sync_lock_waiter *offeree = sync_handoff_offeree(visit);
    const int64_t now = sync_platform_now();

    if (offeree && (offeree == self || now >= offeree->offer_expiry)) {
        sync_handoff_take_offer(visit, offeree, self->lock);
        attempt->has_lock = true;
    }
    if (attempt->has_lock || now >= attempt->deadline)
        return leave(attempt, visit);
    if (!self->node.queued)
        join(attempt, now);

    /* A first waiter that is armed can also have stopped, before its last look at the lock. */
    const bool has_passed = pass_absent_first(attempt, visit, now);
    if (has_passed || attempt->standby.has_timed_out) {
        attempt->has_lock = sync_lockword_try(self->lock);
        if (attempt->has_lock)
            return leave(attempt, visit);
        visit->must_rouse = has_passed && sync_handoff_first(visit) != self;
    }

    SYNC_IMPL_STORE(&self->node.state, SYNC_WAITER_WAITING, RELAXED);
    self->node.armed = true;
    self->node.slot_flags &= (uint8_t)~SYNC_SLOT_ROUSED;
    self->is_spinning = false;
    attempt->saw_offer = offeree != NULL;
    attempt->until = sync_earlier(attempt->deadline, offeree ? offeree->offer_expiry : SYNC_NEVER);

    const struct sync_lock_waiter *first = sync_handoff_first(visit);
    if (first == self)
        return choose_as_first(attempt, now);
    /* We stop spinning, so unlockers are to watch for a first waiter that gets no processor. */
    if (first->node.slot_flags & SYNC_SLOT_ROUSED)
        SYNC_IMPL_STORE(sync_lock_roused_at(attempt->key.address), now, RELAXED);
    attempt->ahead = SYNC_IMPL_LOAD(&sync_bucket_of(attempt->key.address)->length, RELAXED) - 1;
    return STAND_BY;
}

static bool wait_in_queue(struct attempt *attempt)
{
    for (;;) {
        struct sync_handoff visit;

        sync_handoff_begin(&visit, attempt->key);
        const enum step step = choose(attempt, &visit);
        sync_handoff_end(&visit);
        switch (step) {
        case FINISH:
            return attempt->has_lock;
        case WATCH:
            watch(attempt);
            break;
        case ASK:
            ask(attempt);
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

static bool may_have_company(sync_park_key_t key)
{
    return sync_queue_may_exist(key) || sync_queue_may_exist(sync_offer_key(key));
}

/* Returns false if the waiter has been moved to the lock's queue, and may still be there. */
static bool leave_inbox(struct attempt *attempt)
{
    struct sync_waiter *node = &attempt->self.node;
    struct sync_bucket *bucket = sync_bucket_of(attempt->key.address);
    sigset_t mask;

    if (sync_is_signal(sync_waiter_state(node)))
        return sync_waiter_state(node) == SYNC_WAITER_WOKEN;
    if (sync_inbox_withdraw(node))
        return true;

    sync_bucket_lock(bucket, &mask);
    const bool is_claimed = !node->queued && !sync_is_signal(sync_waiter_state(node));
    sync_bucket_unlock(bucket, &mask);
    /* An unlocker is about to signal: our stack must outlast that. */
    if (is_claimed)
        (void)sync_waiter_sleep(node, SYNC_NEVER);
    return sync_waiter_state(node) == SYNC_WAITER_WOKEN;
}

/* Returns whether the wait is over. If not, it goes on in the queue. */
static bool wait_in_inbox(struct attempt *attempt)
{
    struct sync_waiter *node = &attempt->self.node;

    node->armed = true;
    while (!attempt->is_busy && !may_have_company(attempt->key)) {
        SYNC_IMPL_STORE(&node->state, SYNC_WAITER_WAITING, RELAXED);
        sync_ticket_issue(node);
        if (!sync_inbox_post(node, true))
            break;

        /* A waiter that joins the queue after this check moves us there, ahead of itself. */
        const bool may_sleep =
            sync_slot_settle(attempt->key.address) && !may_have_company(attempt->key);
        attempt->has_lock = may_sleep && sync_lockword_try(attempt->self.lock);
        if (may_sleep && !attempt->has_lock)
            (void)sync_waiter_sleep(node, attempt->deadline);

        const bool has_left = leave_inbox(attempt);
        if (!attempt->has_lock)
            answer(attempt, sync_waiter_state(node));
        if (!has_left)
            break;
        if (attempt->has_lock || sync_has_passed(attempt->deadline))
            return true;
        if (!may_sleep || sync_has_passed(attempt->self.began + SYNC_STARVING_TIME))
            break;
    }
    return false;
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
    };

    sync_waiter_init(&attempt.self.node, attempt.key, deadline);
    /* A waiter in the inbox would know nothing of claims, or of the loans that hooks cause. */
    if (!lock->await_claim && !sync_hooks_exist() && wait_in_inbox(&attempt))
        return attempt.has_lock;
    return wait_in_queue(&attempt);
}
