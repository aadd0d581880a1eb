/*
 * The byte says whether the queue may have waiters, and changes only under the bucket's lock. It is
 * touched only while a waiter is queued, which is what lets either side free it after a signal.
 */
#include <sync/condvar.h>

#include "microlock/acquire.h"
#include "microlock/checked.h"
#include "microlock/queue.h"
#include "microlock/release.h"
#include "parkinglot/block.h"
#include "parkinglot/hooks.h"
#include "parkinglot/names.h"
#include "parkinglot/observers.h"
#include "parkinglot/unpark.h"

/* What a queued thread is doing. Only it changes this, and any value that a waker reads is safe. */
enum condvar_phase {
    CONDVAR_AWAKE,   /* or observed, and so to be woken, that its wait for the lock is seen too */
    CONDVAR_IN_HOOK, /* which may block, so a signal goes to the next thread as well */
    CONDVAR_ASLEEP,  /* until it is signalled, so a broadcast can move it */
};

struct condvar_wait {
    struct sync_block block;
    struct sync_lockword lock;
    bool may_spin;
    uint8_t phase; /* atomic */
    bool chosen;   /* guarded by the condvar's bucket, which a broadcast takes `self` out of */
    bool moved;    /* to the lock's queue; the signal that follows publishes this */
    bool queued;   /* as far as the thread itself knows */
    bool has_lock;
    struct sync_waiter self;
};

static struct condvar_wait *condvar_wait_of(struct sync_waiter *waiter)
{
    return (struct condvar_wait *)((char *)waiter - offsetof(struct condvar_wait, self));
}

static enum condvar_phase phase_of(struct sync_waiter *waiter)
{
    return SYNC_IMPL_LOAD(&condvar_wait_of(waiter)->phase, RELAXED);
}

/* With the bucket locked, after a waiter has been removed. */
static void clear_if_empty(sync_park_key_t key)
{
    if (!sync_queue_first(key))
        SYNC_IMPL_STORE((uint8_t *)key.address, 0, RELAXED);
}

void sync_impl_condvar_wake(sync_condvar_t *condvar, bool all)
{
    const sync_park_key_t key = sync_park_key(condvar, SYNC_PARK_KIND_CONDVAR);
    struct sync_bucket *bucket = sync_bucket_of(condvar);
    struct sync_claims claims = {0};

    sync_observe_release(key);
    sync_bucket_lock(bucket);
    for (struct sync_waiter *waiter; (waiter = sync_queue_first(key));) {
        sync_claim(&claims, waiter);
        condvar_wait_of(waiter)->chosen = true;
        if (!all && phase_of(waiter) != CONDVAR_IN_HOOK)
            break;
    }
    if (claims.first)
        clear_if_empty(key);
    sync_bucket_unlock(bucket);

    for (struct sync_waiter *waiter = claims.first, *next; waiter; waiter = next) {
        struct condvar_wait *wait = condvar_wait_of(waiter);

        next = waiter->next;
        if (all && phase_of(waiter) == CONDVAR_ASLEEP) {
            wait->moved = true;
            sync_lock_adopt(&wait->lock, waiter);
        } else {
            sync_waiter_kick(sync_waiter_signal(waiter, SYNC_WAITER_WOKEN));
        }
    }
}

/* The deadline has passed. Returns false if a waker has chosen the thread first. */
static bool condvar_leave(struct condvar_wait *wait)
{
    struct sync_bucket *bucket = sync_bucket_of(wait->block.key.address);

    sync_bucket_lock(bucket);
    const bool left = !wait->chosen;
    if (left) {
        (void)sync_queue_remove(&wait->self);
        clear_if_empty(wait->block.key);
        wait->queued = false;
    }
    sync_bucket_unlock(bucket);
    return left;
}

/* Returns false on timeout. */
static bool await_signal(struct condvar_wait *wait)
{
    if (sync_waiter_sleep(&wait->self, wait->block.deadline) != SYNC_WAITER_SLEEPING)
        return true;
    if (condvar_leave(wait))
        return false;
    (void)sync_waiter_sleep(&wait->self, SYNC_NEVER);
    return true;
}

static bool is_signalled(struct sync_block *block)
{
    return sync_waiter_state(&((struct condvar_wait *)block)->self) == SYNC_WAITER_WOKEN;
}

static bool condvar_spin(struct sync_block *block)
{
    struct condvar_wait *wait = (struct condvar_wait *)block;

    if (!wait->queued)
        return false;
    if (wait->may_spin ? sync_block_spin(block, is_signalled) : is_signalled(block))
        return true;
    wait->may_spin = false;
    return sync_has_passed(block->deadline) && await_signal(wait);
}

static bool condvar_sleep(struct sync_block *block)
{
    struct condvar_wait *wait = (struct condvar_wait *)block;

    SYNC_IMPL_STORE(&wait->phase, block->observed ? CONDVAR_AWAKE : CONDVAR_ASLEEP, RELAXED);
    if (!await_signal(wait))
        return false;
    if (wait->moved) {
        sync_lock_resume(&wait->lock, &wait->self);
        wait->has_lock = true;
        block->grace = SYNC_GRACE_NEVER;
    }
    return true;
}

/* Either way the wait is over. To the next thread, the signal may be a spurious one. */
static bool condvar_give_back(struct sync_block *block)
{
    struct condvar_wait *wait = (struct condvar_wait *)block;

    if (wait->has_lock)
        sync_lock_release(&wait->lock, 0, 0, false);
    else
        sync_impl_condvar_wake((sync_condvar_t *)block->key.address, false);
    wait->has_lock = false;
    return false;
}

static void condvar_enter(struct condvar_wait *wait, bool checked)
{
    const sync_park_key_t key = wait->block.key;
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    const bool hooked = sync_hooks_apply();

    sync_waiter_init(&wait->self, key, wait->block.deadline);
    SYNC_IMPL_STORE(&wait->phase, hooked ? CONDVAR_IN_HOOK : CONDVAR_AWAKE, RELAXED);

    sync_bucket_lock(bucket);
    /* Only the next to be signalled has a chance of that while it spins. */
    wait->may_spin = sync_queue_append(&wait->self) && !hooked;
    SYNC_IMPL_STORE((uint8_t *)key.address, 1, RELAXED);
    const bool mixed =
        checked && condvar_wait_of(sync_queue_first(key))->lock.byte != wait->lock.byte;
    sync_bucket_unlock(bucket);
    if (mixed)
        sync_misuse("sync_condvar_wait", key.address, -1, "another thread waits with another lock");
}

bool sync_impl_condvar_wait(sync_condvar_t *condvar, sync_microlock_t *lock,
                            sync_deadline_t deadline, bool checked)
{
    static const struct sync_block_ops ops = {condvar_spin, condvar_sleep, condvar_give_back};
    struct condvar_wait wait = {
        sync_block_on(&ops, sync_park_key(condvar, SYNC_PARK_KIND_CONDVAR), deadline.nanoseconds),
        sync_lockword_of_byte(lock), .queued = true};

    wait.block.grace = SYNC_GRACE_FIRST;
    condvar_enter(&wait, checked);
    sync_impl_microlock_release(lock);
    const bool signalled = sync_block(&wait.block);
    if (!wait.has_lock && !sync_impl_microlock_take(lock))
        (void)sync_lock_acquire(&wait.lock, SYNC_NEVER);
    if (checked)
        sync_checked_record(&wait.lock);
    return signalled;
}
