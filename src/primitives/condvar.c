/*
 * The condition variable. Its byte counts the waiters that have not been dequeued, and stays at 255
 * if it ever gets there. The byte is written only on behalf of such a waiter, and before that
 * waiter is woken. That is why either the signaller or the waiter may free the condvar after a
 * signal.
 *
 * When a broadcast returns, no thread may be about to touch the byte, except in calls that the
 * broadcaster knows of. So a waiter that times out, and a thread that passes a signal on, both
 * change the count with the bucket locked.
 */
#include "primitives/condvar.h"

#include "copies/forward.h"
#include "microlock/acquire.h"
#include "microlock/checked.h"
#include "microlock/handoff.h"
#include "microlock/release.h"
#include "parkinglot/bucket.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "platform/thread.h"
#include "primitives/mutex.h"
#include "wait/hooks.h"
#include "wait/keys.h"
#include "wait/lease.h"
#include "wait/loop.h"
#include "wait/names.h"
#include "wait/observers.h"
#include "wait/sleep.h"
#include "wait/sleep_wrapper.h"
#include "wait/task.h"

/* The two waiters that each waiting thread has. */
enum {
    ON_CONDVAR, /* the thread parks on this waiter's wakeup */
    ON_LOCK,    /* a waker can put this one in the lock's release queue, in place of waking it */
    CONDVAR_WAITERS,
};

struct condvar_wait {
    struct sync_block block;
    struct sync_lockword lock;          /* all zeros if it is not a lock of libsync's */
    const struct sync_sleeper *sleeper; /* or NULL */
    bool may_spin;
    bool queued;     /* as far as the thread itself knows */
    bool is_wrapped; /* hooks or a safepoint may block it after its wake */
    uint8_t movable; /* atomic: it is asleep and unobserved, so it may be moved to the lock */
    bool moved;
    /*
     * If not 0, the thread may have to pass its signal on, to a waiter whose ticket is below this.
     * Without the bound, threads with slow hooks could pass one signal round for ever.
     */
    uint64_t signal_bound;
    struct sync_relay relay;
    struct sync_waiter waiters[CONDVAR_WAITERS];
    struct sync_wakeup move_done; /* signalled once the waker that moved it is done with `lock` */
};

static struct condvar_wait *condvar_wait_of(struct sync_waiter *waiter)
{
    return (struct condvar_wait *)((char *)waiter - offsetof(struct condvar_wait, waiters));
}

/* Returns the count before the change. */
static uint8_t change_count(sync_park_key_t key, int change)
{
    uint8_t *count = (uint8_t *)key.address;
    uint8_t old = SYNC_IMPL_LOAD(count, RELAXED);

    /* Pairs with the acquires in sync/condvar.h, after which the byte may be freed. */
    while (old != UINT8_MAX &&
           !SYNC_IMPL_CAS(count, &old, (uint8_t)(old + change), RELEASE, RELAXED)) {
    }
    return old;
}

/* Dequeues up to `count` waiters, and takes them off the count. Returns whether none is left. */
static bool dequeue_waiters(struct sync_wake_list *list, sync_park_key_t key, size_t count,
                            uint64_t bound)
{
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    const bool needs_bucket =
        bound != SYNC_ANY_TICKET || !sync_dequeue_from_inbox(list, key, count, bound);
    sigset_t mask;

    if (needs_bucket) {
        sync_bucket_lock(bucket, &mask);
        sync_dequeue_oldest(list, key, count - list->result.unparked, bound);
    }
    const size_t dequeued = list->result.unparked;
    const bool were_last = dequeued > 0 && change_count(key, -(int)dequeued) == dequeued;
    if (needs_bucket)
        sync_bucket_unlock(bucket, &mask);
    return were_last;
}

/*
 * Whether to move the waiters to the lock's release queue instead of waking them (wait morphing). A
 * thread that is woken while the lock is held often preempts the holder, only to sleep again.
 */
static bool are_better_moved(const struct sync_wake_list *list)
{
    const struct sync_lockword *lock = &condvar_wait_of(list->first)->lock;

    for (struct sync_waiter *waiter = list->first; waiter; waiter = sync_wake_list_next(waiter)) {
        const struct condvar_wait *wait = condvar_wait_of(waiter);

        if (!SYNC_IMPL_LOAD(&wait->movable, RELAXED) || wait->lock.bit.word != lock->bit.word)
            return false;
    }
    return !sync_hooks_exist() && sync_lockword_is_held(lock);
}

static void queue_for_release(const struct sync_wake_list *list, sync_park_key_t release)
{
    struct sync_bucket *bucket = sync_bucket_of(release.address);
    sigset_t mask;

    if (list->first == list->last) {
        sync_enqueue(list->first + ON_LOCK);
        return;
    }
    sync_bucket_lock(bucket, &mask);
    for (struct sync_waiter *waiter = list->first; waiter; waiter = sync_wake_list_next(waiter))
        (void)sync_queue_append(&waiter[ON_LOCK].node);
    sync_bucket_unlock(bucket, &mask);
}

/* Arranges for the lock's next unlock to wake the waiters. The caller need not hold the lock. */
static void move_to_lock(const struct sync_wake_list *list)
{
    const struct sync_lockword *lock = &condvar_wait_of(list->first)->lock;
    const sync_park_key_t release = sync_release_key(sync_lockword_key(lock));

    for (struct sync_waiter *waiter = list->first; waiter; waiter = sync_wake_list_next(waiter))
        condvar_wait_of(waiter)->moved = true;
    queue_for_release(list, release);

    const bool will_be_woken = sync_slot_settle(release.address) && sync_lock_has_owner(lock);
    for (struct sync_waiter *waiter = list->first, *next; waiter; waiter = next) {
        next = sync_wake_list_next(waiter);
        sync_wakeup_send(&condvar_wait_of(waiter)->move_done);
    }
    if (!will_be_woken)
        (void)sync_unpark(release, SIZE_MAX);
}

static void wake_every_waiter(sync_park_key_t key)
{
    struct sync_wake_list list = {0};

    (void)dequeue_waiters(&list, key, SIZE_MAX, SYNC_ANY_TICKET);
    if (list.first && are_better_moved(&list))
        move_to_lock(&list);
    else
        (void)sync_wake_list_wake(&list, 0);
}

/*
 * Wakes the oldest waiter. If that one may be blocked in a hook, or is not found asleep, it may not
 * run soon, so the next is woken too.
 */
static void wake_one_waiter(sync_park_key_t key, uint64_t bound)
{
    for (;;) {
        struct sync_wake_list list = {0};
        const bool was_last = dequeue_waiters(&list, key, 1, bound);

        if (!list.first)
            return;
        if (bound == SYNC_ANY_TICKET)
            bound = sync_ticket_bound(key.address);

        struct condvar_wait *wait = condvar_wait_of(list.first);
        if (are_better_moved(&list)) {
            wait->relay = (struct sync_relay){was_last ? NULL : wake_one_waiter, key, bound};
            wait->waiters[ON_LOCK].relay = &wait->relay;
            move_to_lock(&list);
            return;
        }

        const bool is_busy = SYNC_IMPL_LOAD(&list.first->busy, RELAXED);
        if (!is_busy && (wait->is_wrapped || sync_hooks_exist()))
            wait->signal_bound = bound;
        if ((sync_wake_list_wake(&list, 0).asleep > 0 && !is_busy) || was_last)
            return;
    }
}

void sync_impl_condvar_wake(sync_condvar_t *condvar, bool all)
{
    SYNC_FORWARD_VOID(sync_impl_condvar_wake(condvar, all));
    const sync_park_key_t key = sync_park_key(condvar, SYNC_PARK_KIND_CONDVAR);

    sync_observe_release(key);
    if (all)
        wake_every_waiter(key);
    else
        wake_one_waiter(key, SYNC_ANY_TICKET);
}

/* The deadline has passed. Returns false if a waker has dequeued the thread first. */
static bool condvar_leave(struct condvar_wait *wait)
{
    struct sync_bucket *bucket = sync_bucket_of(wait->block.key.address);
    sigset_t mask;

    sync_bucket_lock(bucket, &mask);
    const bool left = wait->waiters[ON_CONDVAR].node.queued;
    if (left) {
        (void)sync_queue_remove(&wait->waiters[ON_CONDVAR].node);
        (void)change_count(wait->block.key, -1);
        wait->queued = false;
    }
    sync_bucket_unlock(bucket, &mask);
    return left;
}

static bool sleep_for_signal(struct condvar_wait *wait, int64_t deadline)
{
    return sync_is_signal(sync_sleep_in_queues(&wait->waiters[ON_CONDVAR].wakeup, wait->waiters,
                                               CONDVAR_WAITERS, deadline));
}

static bool sleep_until_deadline(struct condvar_wait *wait)
{
    if (!wait->sleeper || sync_has_passed(wait->block.deadline))
        return sleep_for_signal(wait, wait->block.deadline);
    if (sync_is_signal(sync_sleep_with(wait->sleeper, &wait->waiters[ON_CONDVAR].wakeup)))
        return true;
    wait->block.deadline = 0;
    return false;
}

/* Returns false on timeout. */
static bool await_signal(struct condvar_wait *wait)
{
    if (!sleep_until_deadline(wait)) {
        if (condvar_leave(wait))
            return false;
        (void)sleep_for_signal(wait, SYNC_NEVER);
    }
    if (wait->moved) {
        sync_wakeup_await(&wait->waiters[ON_LOCK].wakeup);
        sync_wakeup_await(&wait->move_done);
    }
    return true;
}

static bool is_signalled(struct sync_block *block)
{
    return sync_is_signal(sync_waiter_state(&((struct condvar_wait *)block)->waiters[ON_CONDVAR]));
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

    SYNC_IMPL_STORE(&wait->waiters[ON_CONDVAR].busy, false, RELAXED);
    /* To wake a task preempts nobody, so there is no gain in moving one. */
    SYNC_IMPL_STORE(&wait->movable,
                    wait->lock.bit.word && !block->observed && !wait->is_wrapped &&
                        !sync_current_task().handle,
                    RELAXED);
    return await_signal(wait);
}

/*
 * Passes the signal on to the next waiter, for which it may be a spurious wake. This wait still
 * counts as signalled, so it does not start again.
 */
static bool condvar_give_back(struct sync_block *block)
{
    struct condvar_wait *wait = (struct condvar_wait *)block;

    if (wait->signal_bound)
        wake_one_waiter(block->key, wait->signal_bound);
    wait->signal_bound = 0;
    return false;
}

static void enter_checked(struct condvar_wait *wait)
{
    const sync_park_key_t key = wait->block.key;
    struct sync_bucket *bucket = sync_bucket_of(key.address);
    sigset_t mask;

    sync_bucket_lock(bucket, &mask);
    sync_ticket_issue(&wait->waiters[ON_CONDVAR]);
    (void)sync_queue_append(&wait->waiters[ON_CONDVAR].node);
    const bool mixed = condvar_wait_of(sync_waiter_of(sync_queue_first(key)))->lock.bit.word !=
                       wait->lock.bit.word;
    sync_bucket_unlock(bucket, &mask);
    if (mixed)
        sync_misuse("sync_condvar_wait", key.address, -1, "another thread waits with another lock");
}

static void condvar_enter(struct condvar_wait *wait, sync_thread_waker_t *wake_thread, bool checked)
{
    const sync_park_key_t release = sync_release_key(sync_lockword_key(&wait->lock));
    const bool hooked = sync_hooks_apply();

    sync_waiter_init(&wait->waiters[ON_CONDVAR], wait->block.key, false, wait->block.deadline);
    wait->waiters[ON_CONDVAR].wakeup.wake_thread = wake_thread;
    sync_waiter_set_priority(&wait->waiters[ON_CONDVAR]);
    sync_waiter_init(&wait->waiters[ON_LOCK], release, true, SYNC_NEVER);
    wait->waiters[ON_LOCK].leader = &wait->waiters[ON_CONDVAR].wakeup;
    sync_wakeup_init(&wait->move_done);
    SYNC_IMPL_STORE(&wait->waiters[ON_CONDVAR].busy, hooked, RELAXED);
    SYNC_IMPL_STORE(&wait->movable, false, RELAXED);
    wait->is_wrapped = sync_hooks_exist() || sync_sleep_wrapper();

    /* Only the first waiter spins, since the others are unlikely to be signalled that soon. */
    wait->may_spin = change_count(wait->block.key, 1) == 0 && !hooked;
    if (checked)
        enter_checked(wait);
    else
        sync_enqueue(&wait->waiters[ON_CONDVAR]);
}

/*
 * Sleeping for the lock runs the hooks again, and they may block. So the thread keeps its signal on
 * a lease until it has the lock.
 */
static void relock_with_signal(struct condvar_wait *wait)
{
    struct sync_lease lease;

    wait->block.lease_time = SYNC_LEASE_SIGNAL_TIME;
    sync_lease_begin(&lease, &wait->block);
    SYNC_CLEANUP_PUSH(sync_lease_abandon, &lease);
    (void)sync_lock_acquire(&wait->lock, SYNC_NEVER);
    SYNC_CLEANUP_POP();
    (void)sync_lease_end(&lease);
}

static void condvar_relock(struct condvar_wait *wait)
{
    if (sync_lockword_try(&wait->lock))
        return;
    if (wait->signal_bound && !sync_current_task().handle)
        relock_with_signal(wait);
    else
        (void)sync_lock_acquire(&wait->lock, SYNC_NEVER);
}

static const struct sync_block_ops condvar_ops = {condvar_spin, condvar_sleep, condvar_give_back};

static struct sync_block block_on_condvar(sync_condvar_t *condvar, int64_t deadline)
{
    struct sync_block block =
        sync_block_on(&condvar_ops, sync_park_key(condvar, SYNC_PARK_KIND_CONDVAR), deadline);

    block.lease_time = SYNC_LEASE_SIGNAL_TIME;
    return block;
}

bool sync_impl_condvar_wait(sync_condvar_t *condvar, sync_microlock_t *lock,
                            sync_deadline_t deadline, bool checked)
{
    SYNC_FORWARD(sync_impl_condvar_wait(condvar, lock, deadline, checked));
    struct condvar_wait wait = {block_on_condvar(condvar, deadline.nanoseconds),
                                sync_lockword_of_byte(lock), .queued = true};

    condvar_enter(&wait, sync_platform_wake, checked);
    sync_impl_microlock_release(lock);
    const bool signalled = sync_block(&wait.block);
    condvar_relock(&wait);
    if (checked)
        sync_checked_record(&wait.lock);
    return signalled;
}

bool sync_impl_condvar_wait_mutex(sync_condvar_t *condvar, sync_mutex_t *mutex,
                                  sync_deadline_t deadline, bool checked)
{
    SYNC_FORWARD(sync_impl_condvar_wait_mutex(condvar, mutex, deadline, checked));
    struct condvar_wait wait = {block_on_condvar(condvar, deadline.nanoseconds),
                                sync_lockword_of_mutex(mutex), .queued = true};
    const unsigned depth = sync_mutex_disown(mutex);

    condvar_enter(&wait, sync_platform_wake, checked);
    sync_lock_release(&wait.lock, 0, 0, false);
    const bool signalled = sync_block(&wait.block);
    condvar_relock(&wait);
    sync_mutex_own(mutex, depth);
    if (checked)
        sync_slot_pin(sync_slot_of(mutex));
    return signalled;
}

static bool block_until_signalled(void *wait)
{
    return sync_block(&((struct condvar_wait *)wait)->block);
}

/* The condvar may have been freed. It is touched only if another thread is found waiting on it. */
static void abandon_condvar_wait(void *context)
{
    struct condvar_wait *wait = context;

    wait->block.deadline = 0;
    if (wait->queued && await_signal(wait))
        wake_one_waiter(wait->block.key, sync_ticket_bound(wait->block.key.address));
}

bool sync_condvar_await(sync_condvar_t *condvar, struct sync_condvar_call *call, int64_t deadline)
{
    struct condvar_wait wait = {block_on_condvar(condvar, deadline), .sleeper = call->sleeper,
                                .queued = true};

    if (call->mutex)
        wait.lock = sync_lockword_of_mutex(call->mutex);
    condvar_enter(&wait, call->wake_thread, false);
    if (call->unlock(call))
        return sync_sleep_or_abandon(block_until_signalled, abandon_condvar_wait, &wait);
    abandon_condvar_wait(&wait);
    return false;
}
