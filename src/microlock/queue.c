/* A waiter's time in a lock's queue. queue.h states the invariant that every step here keeps. */
#include "microlock/queue.h"

#include "microlock/spin.h"
#include "microlock/tuning.h"

struct attempt {
    const struct sync_lockword *lock;
    sync_park_key_t key;
    struct sync_bucket *bucket;
    int64_t deadline;
    int64_t poll_interval;
    struct sync_waiter *self;
};

/* Each step starts with the bucket locked. It ends so too, unless it returns GRANTED. */
enum step {
    CONTINUE,
    TAKEN,   /* we own the lock, and are still queued */
    GRANTED, /* we own the lock, and its last owner has dequeued us */
};

/* Ends a step that let the bucket go. */
static enum step relock(struct attempt *attempt, bool granted)
{
    if (granted)
        return GRANTED;
    sync_bucket_lock(attempt->bucket);
    if (attempt->self->queued)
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
    while ((state = sync_waiter_state(attempt->self)) == SYNC_WAITER_WAITING &&
           sync_platform_now() < give_up)
        sync_cpu_relax();
    return relock(attempt, state == SYNC_WAITER_GRANTED);
}

/* The step of a first waiter that is awake. It ends armed, or with the lock. */
static enum step watch(struct attempt *attempt)
{
    struct sync_waiter *self = attempt->self;
    const int64_t turn = self->first_since + SYNC_LOCK_TURN_TIME;

    sync_straggler_end(self);
    sync_bucket_unlock(attempt->bucket);
    const int64_t turn_left = turn - sync_platform_now();
    const int64_t duration = turn_left > SYNC_LOCK_SPIN_TIME ? turn_left : SYNC_LOCK_SPIN_TIME;
    const enum sync_spin_result result =
        sync_spin_for_lock(attempt->lock, self, sync_time_left(attempt->deadline, duration));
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

    if (sync_queue_first(attempt->key) == attempt->self) {
        if (!sync_slot_arm(attempt->key.address))
            until = sync_slot_poll_deadline(&attempt->poll_interval, until);
        if (sync_lockword_try(attempt->lock))
            return TAKEN;
    }
    sync_bucket_unlock(attempt->bucket);
    return relock(attempt, sync_waiter_sleep(attempt->self, until) == SYNC_WAITER_GRANTED);
}

/* Leaves the queue and unlocks the bucket. */
static void leave(struct attempt *attempt, bool owner)
{
    const uint32_t *roused = NULL;

    if (sync_queue_first(attempt->key) == attempt->self) {
        struct sync_waiter *next = sync_lock_queue_pop(attempt->self);

        /*
         * An owner will see in its unlock what it publishes here. Anyone else may have used up a
         * wake, or been the one that polls, and so passes the watch on.
         */
        if (!owner)
            roused = sync_lock_queue_rouse(next);
        sync_slot_publish(sync_slot_of(attempt->key.address));
    } else {
        (void)sync_queue_remove(attempt->self);
    }
    sync_bucket_unlock(attempt->bucket);
    sync_waiter_kick(roused);
}

static struct attempt attempt_by(struct sync_waiter *self, const struct sync_lockword *lock,
                                 int64_t deadline)
{
    return (struct attempt){
        lock, sync_lockword_key(lock), sync_bucket_of(lock->bit.word), deadline, 0, self};
}

/* Goes on from a step that has ended. Returns whether it got the lock. */
static bool see_through(struct attempt *attempt, enum step step)
{
    while (step == CONTINUE && !sync_has_passed(attempt->deadline))
        step = attempt->self->armed ? doze(attempt) : watch(attempt);
    if (step != GRANTED)
        leave(attempt, step == TAKEN);
    sync_straggler_charge(attempt->self);
    return step != CONTINUE;
}

bool sync_lock_wait_in_queue(const struct sync_lockword *lock, int64_t deadline, bool busy)
{
    struct sync_waiter self;
    struct attempt attempt = attempt_by(&self, lock, deadline);

    sync_waiter_init(&self, attempt.key, deadline);
    sync_bucket_lock(attempt.bucket);
    self.first_since = sync_platform_now();
    const bool first = sync_queue_append(&self);
    self.armed = !(first && busy);
    sync_straggler_heed(sync_queue_first(attempt.key));
    return see_through(&attempt, CONTINUE);
}

void sync_lock_adopt(const struct sync_lockword *lock, struct sync_waiter *sleeper)
{
    struct sync_bucket *bucket = sync_bucket_of(lock->bit.word);
    const uint32_t *roused = NULL;

    SYNC_IMPL_STORE(&sleeper->address, (uintptr_t)lock->bit.word, RELAXED);
    sleeper->kind = lock->kind;
    sleeper->deadline = SYNC_NEVER;
    sleeper->armed = true;

    /* `lock` may be on the sleeper's stack. Even once roused, it stays until it has the bucket. */
    sync_bucket_lock(bucket);
    if (sync_queue_append(sleeper)) {
        sleeper->first_since = sync_platform_now();
        /* We may not be the owner, so we do for it what doze() does. It cannot poll. */
        if (!sync_lockword_is_held(lock) || !sync_slot_arm(lock->bit.word) ||
            !sync_lockword_is_held(lock)) {
            roused = sync_lock_queue_rouse(sleeper);
            sync_slot_publish(sync_slot_of(lock->bit.word));
        }
    }
    sync_bucket_unlock(bucket);
    sync_waiter_kick(roused);
}

void sync_lock_resume(const struct sync_lockword *lock, struct sync_waiter *self)
{
    struct attempt attempt = attempt_by(self, lock, SYNC_NEVER);

    (void)see_through(&attempt, relock(&attempt, sync_waiter_state(self) == SYNC_WAITER_GRANTED));
}
