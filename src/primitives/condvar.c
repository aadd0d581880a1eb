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
#include "parkinglot/loan.h"
#include "parkinglot/names.h"
#include "parkinglot/observers.h"
#include "parkinglot/unpark.h"

struct condvar_wait {
    struct sync_block block;
    struct sync_lockword lock;
    bool may_spin;
    bool queued; /* as far as the thread itself knows */
    bool has_lock;
    /* Atomic. It sleeps until it is signalled, and no observer needs to see it wait for the lock.
     */
    uint8_t movable;
    bool chosen; /* guarded by the condvar's bucket, which a move takes `self` out of */
    bool moved;  /* to the lock's queue. The signal that follows publishes this */
    /*
     * Both are 0 without hooks or safepoints. A signal is passed on only to threads that were
     * waiting when it was sent, or slow hooks would keep it going round for ever.
     */
    int64_t began;
    int64_t signal_sent; /* 0 also after a broadcast, and once it has been passed on */
    struct sync_waiter self;
};

static struct condvar_wait *condvar_wait_of(struct sync_waiter *waiter)
{
    return (struct condvar_wait *)((char *)waiter - offsetof(struct condvar_wait, self));
}

/* With the bucket locked, after a waiter has been removed. Returns whether it was the last. */
static bool clear_if_empty(sync_park_key_t key)
{
    if (sync_queue_first(key))
        return false;
    /* Pairs with the acquires in sync/condvar.h, after which the byte may be freed. */
    SYNC_IMPL_STORE((uint8_t *)key.address, 0, RELEASE);
    return true;
}

/*
 * For a condvar's only waiter. Woken while the lock is held, it would often preempt the holder,
 * only to sleep again. Moving one of many makes a convoy, and halves a busy queue's speed. A signal
 * that may have to be passed on stays with a thread that is awake.
 */
static bool is_better_moved(const struct condvar_wait *wait)
{
    return !wait->signal_sent && sync_lockword_is_held(&wait->lock);
}

/* `sent` is the time of a signal that is being passed on, and otherwise SYNC_NEVER. */
static void condvar_wake(sync_park_key_t key, bool all, int64_t sent)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    struct sync_claims claims = {0};

    sync_bucket_lock(bucket);
    for (struct sync_waiter *waiter;
         (waiter = sync_queue_first(key)) && condvar_wait_of(waiter)->began <= sent;) {
        struct condvar_wait *wait = condvar_wait_of(waiter);

        sync_claim(&claims, waiter);
        wait->chosen = true;
        if (all || SYNC_IMPL_LOAD(&waiter->away, RELAXED))
            continue;
        if (wait->began || sync_hooks_exist())
            wait->signal_sent = sync_earlier(sent, sync_platform_now());
        break;
    }
    const bool was_last = claims.first && clear_if_empty(key);
    sync_bucket_unlock(bucket);

    for (struct sync_waiter *waiter = claims.first, *next; waiter; waiter = next) {
        struct condvar_wait *wait = condvar_wait_of(waiter);

        next = waiter->next;
        if (SYNC_IMPL_LOAD(&wait->movable, RELAXED) &&
            (all || (was_last && is_better_moved(wait)))) {
            wait->moved = true;
            sync_lock_adopt(&wait->lock, waiter);
        } else {
            sync_waiter_kick(sync_waiter_signal(waiter, SYNC_WAITER_WOKEN));
        }
    }
}

void sync_impl_condvar_wake(sync_condvar_t *condvar, bool all)
{
    const sync_park_key_t key = sync_park_key(condvar, SYNC_PARK_KIND_CONDVAR);

    sync_observe_release(key);
    condvar_wake(key, all, SYNC_NEVER);
}

/* To the next thread, the signal may be a spurious one. */
static void pass_signal_on(struct condvar_wait *wait)
{
    if (wait->signal_sent)
        condvar_wake(wait->block.key, false, wait->signal_sent);
    wait->signal_sent = 0;
}

/* The deadline has passed. Returns false if a waker has chosen the thread first. */
static bool condvar_leave(struct condvar_wait *wait)
{
    struct sync_bucket *bucket = sync_bucket_of(wait->block.key.address);

    sync_bucket_lock(bucket);
    const bool left = !wait->chosen;
    if (left) {
        (void)sync_queue_remove(&wait->self);
        (void)clear_if_empty(wait->block.key);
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
    if (wait->may_spin ? sync_block_spin_for_answer(block, is_signalled) : is_signalled(block))
        return true;
    wait->may_spin = false;
    return sync_has_passed(block->deadline) && await_signal(wait);
}

static bool condvar_sleep(struct sync_block *block)
{
    struct condvar_wait *wait = (struct condvar_wait *)block;

    SYNC_IMPL_STORE(&wait->self.away, false, RELAXED);
    SYNC_IMPL_STORE(&wait->movable, !block->observed, RELAXED);
    if (!await_signal(wait))
        return false;
    if (wait->moved) {
        sync_lock_resume(&wait->lock, &wait->self);
        wait->has_lock = true;
        block->grace = SYNC_GRACE_NEVER;
    }
    return true;
}

/* Either way the wait is over. */
static bool condvar_give_back(struct sync_block *block)
{
    struct condvar_wait *wait = (struct condvar_wait *)block;

    if (wait->has_lock)
        sync_lock_release(&wait->lock, 0, 0, false);
    else
        pass_signal_on(wait);
    wait->has_lock = false;
    return false;
}

static void condvar_enter(struct condvar_wait *wait, bool checked)
{
    const sync_park_key_t key = wait->block.key;
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    const bool hooked = sync_hooks_apply();

    sync_waiter_init(&wait->self, key, wait->block.deadline);
    SYNC_IMPL_STORE(&wait->self.away, hooked, RELAXED);
    SYNC_IMPL_STORE(&wait->movable, false, RELAXED);

    sync_bucket_lock(bucket);
    if (hooked || sync_hooks_exist() || SYNC_IMPL_MINE(sync_sleep_wrapper))
        wait->began = sync_platform_now();
    /* Only the next to be signalled has a chance of that while it spins. */
    wait->may_spin = sync_queue_append(&wait->self) && !hooked;
    SYNC_IMPL_STORE((uint8_t *)key.address, 1, RELAXED);
    const bool mixed =
        checked && condvar_wait_of(sync_queue_first(key))->lock.byte != wait->lock.byte;
    sync_bucket_unlock(bucket);
    if (mixed)
        sync_misuse("sync_condvar_wait", key.address, -1, "another thread waits with another lock");
}

/* A sleep for the lock runs the hooks again, so the signal is on loan until that is over too. */
static void relock_with_signal(struct condvar_wait *wait)
{
    struct sync_waiter loan;

    wait->block.grace = SYNC_GRACE_SIGNAL;
    sync_loan_begin(&loan, &wait->block);
    pthread_cleanup_push(sync_loan_abandon, &loan);
    (void)sync_lock_acquire(&wait->lock, SYNC_NEVER);
    pthread_cleanup_pop(false);
    (void)sync_loan_end(&loan);
}

static void condvar_relock(struct condvar_wait *wait)
{
    if (sync_lockword_try(&wait->lock))
        return;
    if (wait->signal_sent)
        relock_with_signal(wait);
    else
        (void)sync_lock_acquire(&wait->lock, SYNC_NEVER);
}

bool sync_impl_condvar_wait(sync_condvar_t *condvar, sync_microlock_t *lock,
                            sync_deadline_t deadline, bool checked)
{
    static const struct sync_block_ops ops = {condvar_spin, condvar_sleep, condvar_give_back};
    struct condvar_wait wait = {
        sync_block_on(&ops, sync_park_key(condvar, SYNC_PARK_KIND_CONDVAR), deadline.nanoseconds),
        sync_lockword_of_byte(lock), .queued = true};

    wait.block.grace = SYNC_GRACE_SIGNAL;
    condvar_enter(&wait, checked);
    sync_impl_microlock_release(lock);
    const bool signalled = sync_block(&wait.block);
    if (!wait.has_lock)
        condvar_relock(&wait);
    if (checked)
        sync_checked_record(&wait.lock);
    return signalled;
}
