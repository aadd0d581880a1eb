/* The contended path of both locks. queue.h states the invariant that every step here keeps. */
#include "microlock/acquire.h"

#include "microlock/queue.h"
#include "microlock/spin.h"
#include "microlock/tuning.h"

struct attempt {
    const struct sync_lockword *lock;
    sync_park_key_t key;
    struct sync_bucket *bucket;
    int64_t deadline;
    int64_t poll_interval;
    struct sync_waiter self;
};

/* Each step starts with the bucket locked. It ends so too, unless it returns GRANTED. */
enum step {
    CONTINUE,
    TAKEN,   /* we own the lock, and are still queued */
    GRANTED, /* we own the lock, and its last owner has dequeued us */
};

static int64_t time_left(int64_t deadline, int64_t at_most)
{
    if (deadline == SYNC_NEVER)
        return at_most;

    const int64_t now = sync_platform_now();
    return deadline <= now ? 0 : sync_earlier(deadline - now, at_most);
}

/* Ends a step that let the bucket go. */
static enum step relock(struct attempt *attempt, bool granted)
{
    if (granted)
        return GRANTED;
    sync_bucket_lock(attempt->bucket);
    if (attempt->self.queued)
        return CONTINUE;
    sync_bucket_unlock(attempt->bucket);
    return GRANTED;
}

/*
 * The owner keeps retaking the lock, so it is running and will see the slot in a moment. Nothing
 * relies on that: if it does not answer, the next step arms the slot properly and sleeps.
 */
static enum step await_handover(struct attempt *attempt)
{
    const int64_t give_up = sync_platform_now() + SYNC_LOCK_SPIN_TIME;
    enum sync_waiter_state state;

    sync_slot_publish(sync_slot_of(attempt->key.address));
    sync_bucket_unlock(attempt->bucket);
    while ((state = sync_waiter_state(&attempt->self)) == SYNC_WAITER_WAITING &&
           sync_platform_now() < give_up)
        sync_cpu_relax();
    return relock(attempt, state == SYNC_WAITER_GRANTED);
}

/* The step of a first waiter that is awake. It ends armed, or with the lock. */
static enum step watch(struct attempt *attempt)
{
    struct sync_waiter *self = &attempt->self;
    const int64_t turn = self->first_since + SYNC_LOCK_TURN_TIME;

    sync_straggler_end(self);
    sync_bucket_unlock(attempt->bucket);
    const int64_t turn_left = turn - sync_platform_now();
    const int64_t duration = turn_left > SYNC_LOCK_SPIN_TIME ? turn_left : SYNC_LOCK_SPIN_TIME;
    const enum sync_spin_result result =
        sync_spin_for_lock(attempt->lock, self, time_left(attempt->deadline, duration));
    if (relock(attempt, result == SYNC_SPIN_GRANTED) == GRANTED)
        return GRANTED;
    if (result == SYNC_SPIN_TAKEN)
        return TAKEN;

    SYNC_IMPL_STORE(&self->state, SYNC_WAITER_WAITING, RELAXED);
    self->armed = true;
    if (result != SYNC_SPIN_BUSY || !sync_has_passed(turn))
        return CONTINUE;
    self->wants_handover = true;
    return await_handover(attempt);
}

/* The step of an armed waiter. */
static enum step doze(struct attempt *attempt)
{
    int64_t until = attempt->deadline;

    if (sync_queue_first(attempt->key) == &attempt->self) {
        if (!sync_slot_arm(attempt->key.address))
            until = sync_slot_poll_deadline(&attempt->poll_interval, until);
        if (sync_lockword_try(attempt->lock))
            return TAKEN;
    }
    sync_bucket_unlock(attempt->bucket);
    return relock(attempt, sync_waiter_sleep(&attempt->self, until) == SYNC_WAITER_GRANTED);
}

/* Leaves the queue and unlocks the bucket. */
static void leave(struct attempt *attempt, bool owner)
{
    const uint32_t *roused = NULL;

    if (sync_queue_first(attempt->key) == &attempt->self) {
        struct sync_waiter *next = sync_lock_queue_pop(&attempt->self);

        /*
         * An owner will see in its unlock what it publishes here. Anyone else may have used up a
         * wake, or been the one that polls, and so passes the watch on.
         */
        if (!owner)
            roused = sync_lock_queue_rouse(next);
        sync_slot_publish(sync_slot_of(attempt->key.address));
    } else {
        (void)sync_queue_remove(&attempt->self);
    }
    sync_bucket_unlock(attempt->bucket);
    sync_waiter_kick(roused);
}

static bool wait_in_queue(const struct sync_lockword *lock, int64_t deadline, bool busy)
{
    struct attempt attempt = {.lock = lock, .key = sync_lockword_key(lock), .deadline = deadline};
    struct sync_waiter *self = &attempt.self;
    enum step step;

    attempt.bucket = sync_bucket_of(attempt.key.address);
    sync_waiter_init(self, attempt.key, deadline);

    sync_bucket_lock(attempt.bucket);
    self->first_since = sync_platform_now();
    const bool first = sync_queue_append(self);
    self->armed = !(first && busy);
    sync_straggler_heed(sync_queue_first(attempt.key));
    do
        step = self->armed ? doze(&attempt) : watch(&attempt);
    while (step == CONTINUE && !sync_has_passed(deadline));

    if (step != GRANTED)
        leave(&attempt, step == TAKEN);
    sync_straggler_charge(self);
    return step != CONTINUE;
}

bool sync_lock_acquire(const struct sync_lockword *lock, int64_t deadline)
{
    const int64_t spin_time = time_left(deadline, SYNC_LOCK_SPIN_TIME);

    if (spin_time > 0) {
        const enum sync_spin_result result = sync_spin_for_lock(lock, NULL, spin_time);

        if (result == SYNC_SPIN_TAKEN) {
            sync_straggler_ignore(lock->bit.word);
            return true;
        }
        if (!sync_has_passed(deadline) && wait_in_queue(lock, deadline, result == SYNC_SPIN_BUSY))
            return true;
    }
    /* This also sees to it that no mark of ours is left on a free lock, which must be zero. */
    return sync_lockword_try(lock);
}

bool sync_impl_microlock_wait(sync_microlock_t *lock, sync_deadline_t deadline)
{
    const struct sync_lockword word = sync_lockword_of_byte(lock);

    return sync_lock_acquire(&word, deadline.nanoseconds);
}

bool sync_impl_bitlock_wait(sync_bitlock_ref_t lock, sync_deadline_t deadline)
{
    const struct sync_lockword word = sync_lockword_of_bit(lock);

    return sync_lock_acquire(&word, deadline.nanoseconds);
}
