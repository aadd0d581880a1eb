/*
 * Waiting on several words. The thread has a waiter in each word's queue, and they share one wakeup
 * on which it parks. Several notifies can dequeue it at once. It reports only one word, so it
 * passes the other notifies on to the next waiter of their words.
 */
#include "atomicwait/watch.h"
#include "copies/forward.h"
#include "parkinglot/slot.h"
#include "parkinglot/unpark.h"
#include "wait/sleep.h"

struct any_wait {
    struct sync_block block;
    const sync_atomic_watch_t *watches;
    size_t count;
    size_t changed; /* the index of the first word that has changed, or `count` */
};

static sync_park_key_t key_of_watch(const struct any_wait *wait, size_t index)
{
    return sync_park_key(wait->watches[index].address, SYNC_PARK_KIND_ATOMIC);
}

static bool any_has_changed(struct sync_block *block)
{
    struct any_wait *wait = (struct any_wait *)block;

    wait->changed = 0;
    while (wait->changed < wait->count && !sync_watch_has_changed(&wait->watches[wait->changed]))
        wait->changed++;
    return wait->changed < wait->count;
}

static bool any_spin(struct sync_block *block)
{
    return sync_block_spin(block, any_has_changed);
}

/* Joins every queue, sleeps until any notify, and leaves. Returns whether a word has changed. */
static bool park_on_all(struct any_wait *wait, int64_t *poll_interval)
{
    const size_t count = wait->count;
    struct sync_waiter waiters[count];
    struct sync_wakeup leader;
    bool notified[count];
    bool settled = true;

    sync_wakeup_init(&leader);
    for (size_t i = 0; i < count; i++) {
        sync_waiter_init(&waiters[i], key_of_watch(wait, i), true, wait->block.deadline);
        waiters[i].leader = &leader;
        sync_enqueue(&waiters[i]);
        settled &= sync_slot_settle(wait->watches[i].address);
    }
    if (!any_has_changed(&wait->block))
        (void)sync_sleep_in_queues(
            &leader, waiters, count,
            settled ? wait->block.deadline
                    : sync_slot_poll_deadline(poll_interval, wait->block.deadline));
    for (size_t i = 0; i < count; i++)
        notified[i] = sync_park_leave(&waiters[i]);

    if (!any_has_changed(&wait->block))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (notified[i] && i != wait->changed)
            (void)sync_unpark(key_of_watch(wait, i), 1);
    }
    return true;
}

static bool any_sleep(struct sync_block *block)
{
    struct any_wait *wait = (struct any_wait *)block;

    for (int64_t poll_interval = 0; !park_on_all(wait, &poll_interval);) {
        if (sync_has_passed(block->deadline))
            return false;
    }
    block->key = key_of_watch(wait, wait->changed);
    return true;
}

static void check_watches(const sync_atomic_watch_t *watches, size_t count)
{
    static const char operation[] = "sync_atomic_wait_any";

    if (count == 0 || count > SYNC_ATOMIC_WAIT_ANY_MAX)
        sync_platform_die(operation, watches, -1, "the number of words is not from 1 to 128");
    for (const sync_atomic_watch_t *watch = watches; watch < watches + count; watch++) {
        if (watch->size != 1 && watch->size != 2 && watch->size != 4 && watch->size != 8)
            sync_platform_die(operation, watch->address, -1, "the word's size is not 1, 2, 4 or 8");
    }
}

/* Returns `count` on timeout, and otherwise a word that is worth another look. */
size_t sync_impl_atomic_sleep_any(const sync_atomic_watch_t *watches, size_t count,
                                  sync_deadline_t deadline)
{
    SYNC_FORWARD(sync_impl_atomic_sleep_any(watches, count, deadline));
    static const struct sync_block_ops ops = {any_spin, any_sleep, sync_watch_pass_on};
    struct any_wait wait = {.watches = watches, .count = count};

    check_watches(watches, count);
    wait.block = sync_block_on(&ops, key_of_watch(&wait, 0), deadline.nanoseconds);
    wait.block.lease_time = SYNC_LEASE_SIGNAL_TIME;
    if (!any_has_changed(&wait.block))
        (void)sync_block(&wait.block);
    return wait.changed;
}
