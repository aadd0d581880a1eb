/*
 * Park hooks and observers. Thread 1's after_wake blocks until thread 2 has finished, which it can
 * only do if the hook strands nothing.
 */
#include "microlock/queue.h"
#include "scenarios.h"
#include "wait/callout.h"
#include "wait/loop.h"

static uint32_t finished;
static int sleeps, wakes;

static void await_thread_2(void)
{
    while (SYNC_IMPL_LOAD(&finished, ACQUIRE) == 0)
        sync_platform_sleep(&finished, 0, SYNC_NEVER, true);
}

static void *count_sleep(void *unused, sync_park_key_t key)
{
    (void)key;
    MODEL_ASSERT(sleeps++ == wakes);
    return unused;
}

static void block(void *unused, void *saved)
{
    (void)unused, (void)saved;
    MODEL_ASSERT(++wakes == sleeps);
    await_thread_2();
}

/* Only thread 1 runs hooks, which keeps the search small. */
static void unhooked(void (*body)(void))
{
    struct sync_callout callout;

    sync_callout_begin(&callout, SYNC_IN_HOOK);
    body();
    sync_callout_end(&callout);
}

static void as_thread_2(void (*body)(void))
{
    unhooked(body);
    SYNC_IMPL_STORE(&finished, 1, RELEASE);
    (void)sync_platform_wake(&finished);
}

static void add_hooks(void (*set_up)(void), void (*after_wake)(void *, void *))
{
    static sync_park_hooks_t hooks = {.before_sleep = count_sleep};

    set_up();
    sleeps = wakes = 0;
    hooks.after_wake = after_wake;
    MODEL_ASSERT(sync_park_hooks_add(&hooks));
}

static void held_and_hooked(void)
{
    add_hooks(held, block);
}

static void hooked(void)
{
    add_hooks(none_ready, block);
}

static void write_held_and_hooked(void)
{
    add_hooks(write_held, block);
}

static void pass_last(void)
{
    as_thread_2(pass);
}

static void pass_read_last(void)
{
    as_thread_2(pass_read);
}

static void pass_write_last(void)
{
    as_thread_2(pass_write);
}

static void pass_permit(void)
{
    acquire_permit();
    release_permit();
}

static void pass_permit_last(void)
{
    as_thread_2(pass_permit);
}

static void park_x_last(void)
{
    as_thread_2(park_x);
    sync_atomic_notify_one(x);
}

static void await_ready_last(void)
{
    as_thread_2(await_ready);
}

static void broadcast_unhooked(void)
{
    unhooked(broadcast_ready);
}

/* Takes a lease without first losing a race: the wait starts as one that has already lost. */

static bool try_lock(struct sync_block *wait)
{
    (void)wait;
    return sync_microlock_trylock(lock);
}

static bool queue_for_lock(struct sync_block *wait)
{
    const struct sync_lockword word = sync_lockword_of_byte(lock);

    return sync_lock_wait_in_queue(&word, wait->deadline, false, 0);
}

static bool give_lock_back(struct sync_block *wait)
{
    (void)wait;
    sync_microlock_unlock(lock);
    return true;
}

static void pass_on_lease(void)
{
    static const struct sync_block_ops ops = {try_lock, queue_for_lock, give_lock_back};
    struct sync_block wait =
        sync_block_on(&ops, sync_park_key(lock, SYNC_PARK_KIND_MICROLOCK), SYNC_NEVER);

    wait.lease_time = SYNC_LEASE_FIRST_TIME;
    MODEL_ASSERT(sync_block(&wait));
    unlock();
}

/* The hook returns by itself, so its end races with the revocation of the lease. */
static void dawdle(void *unused, void *saved)
{
    (void)unused, (void)saved;
    wakes++;
}

static void held_with_quick_hook(void)
{
    add_hooks(held, dawdle);
}

/* Observers. */

static void count_event(void *unused, const sync_observer_event_t *event)
{
    (void)unused, (void)event;
    PEEK(1);
}

static const sync_observer_t observer = {count_event, NULL};

static void held_and_observed(void)
{
    held();
    MODEL_ASSERT(sync_observer_add(&observer));
}

static void remove_observer(void)
{
    MODEL_ASSERT(sync_observer_remove(&observer));
    TOUCH(1);
}

static void remove_and_unlock(void)
{
    remove_observer();
    unlock();
}

/* clang-format off */
const struct scenario embedding_scenarios[] = {
    {"hook-handover", 2, ROOMY | QUIET, held_and_hooked, {unlock_fair, pass, pass_last}},
    {"hook-lease", 2, ROOMY | QUIET, held_and_hooked, {unlock, pass_on_lease, pass_last}},
    {"hook-lease-ends", 2, ROOMY | QUIET | HASTY, held_with_quick_hook, {unlock, pass_on_lease, pass_last}},
    {"hook-notify", 2, ROOMY | QUIET, hooked, {notify_x, wait_x, park_x_last}},
    {"hook-broadcast", 2, ROOMY | QUIET, hooked, {broadcast_unhooked, await_ready, await_ready_last}},
    {"hook-writer", 2, ROOMY | QUIET, write_held_and_hooked, {write_unlock, pass_write, pass_read_last}},
    {"hook-reader", 2, ROOMY | QUIET, write_held_and_hooked, {write_unlock, pass_read, pass_write_last}},
    {"hook-semaphore", 2, ROOMY | REAL_FUTEX_CALLS, hooked, {release_permit, pass_permit, pass_permit_last}},
    {"observer-lock", 4, QUIET, held_and_observed, {unlock, pass}},
    {"observer-removed", 4, QUIET | VOLATILE_SETUP, held_and_observed, {remove_and_unlock, pass}},
    {0},
};
/* clang-format on */
