#include "wait/sleep.h"

#include "parkinglot/fork.h"
#include "parkinglot/slot.h"
#include "platform/assert.h"
#include "wait/hooks.h"
#include "wait/keys.h"
#include "wait/lease.h"
#include "wait/task.h"

/* Hooks cause leases, and a waiter learns of a lease only when it joins a queue. */
bool sync_may_use_inbox(void)
{
    return !sync_hooks_exist();
}

/* Does the work of a revoker, for each waiter that is one. Returns when to do it again. */
static int64_t revoke_expired_leases(const struct sync_waiter *waiters, size_t count)
{
    int64_t next_expiry = SYNC_NEVER;

    for (const struct sync_waiter *waiter = waiters; waiter < waiters + count; waiter++) {
        if (!SYNC_IMPL_LOAD(&waiter->interrupted, RELAXED))
            continue;

        const void *address = (const void *)SYNC_IMPL_LOAD(&waiter->node.address, RELAXED);
        next_expiry = sync_earlier(next_expiry, sync_leases_revoke_expired(address));
    }
    return next_expiry;
}

/* Unlike a thread, a task that is parked survives a fork. Its place in the queue does not. */
static void check_still_queued(uint32_t generation)
{
    if (sync_table_generation() != generation)
        sync_platform_die("fork", sync_current_task().handle, -1,
                          "this task was parked at the fork, and cannot go on in the child");
}

static void park_queued_task(struct sync_wakeup *wakeup, struct sync_task task, int64_t deadline)
{
    const uint32_t generation = sync_table_generation();

    sync_wakeup_park_task(wakeup, task, deadline);
    check_still_queued(generation);
}

void sync_pause_queued_task(int64_t deadline)
{
    const uint32_t generation = sync_table_generation();

    sync_task_sleep(deadline);
    check_still_queued(generation);
}

enum sync_wakeup_state sync_sleep_in_queues(struct sync_wakeup *leader,
                                            const struct sync_waiter *waiters, size_t count,
                                            int64_t deadline)
{
    SYNC_ASSERT(!sync_bucket_is_held(
        sync_bucket_of((const void *)SYNC_IMPL_LOAD(&waiters->node.address, RELAXED))));

    const struct sync_task task =
        waiters->blocks_thread ? (struct sync_task){0} : sync_current_task();
    for (;;) {
        sync_wakeup_prepare(leader);
        const int64_t next_expiry = revoke_expired_leases(waiters, count);
        const enum sync_wakeup_state state = sync_wakeup_state(leader);

        /* An interrupt has come since we looked for leases, so there may be a new one. */
        if (state == SYNC_WAKEUP_WAITING)
            continue;
        if (state != SYNC_WAKEUP_SLEEPING || sync_has_passed(deadline))
            return state;
        if (task.handle)
            park_queued_task(leader, task, sync_earlier(deadline, next_expiry));
        else
            sync_wakeup_park(leader, sync_earlier(deadline, next_expiry));
    }
}

enum sync_wakeup_state sync_sleep_with(const struct sync_sleeper *sleeper,
                                       struct sync_wakeup *wakeup)
{
    sync_wakeup_prepare(wakeup);
    while (sync_wakeup_state(wakeup) == SYNC_WAKEUP_SLEEPING &&
           sleeper->sleep(sleeper, &wakeup->state, SYNC_WAKEUP_SLEEPING)) {
    }
    return sync_wakeup_state(wakeup);
}

/* Cleanup handlers form one stack for each thread, which tasks would not use in order. */
bool sync_sleep_or_abandon(bool (*sleep)(void *), void (*abandon)(void *), void *context)
{
    return sync_current_task().handle
               ? sleep(context)
               : sync_platform_call_or_abandon(sleep, context, abandon, context);
}

struct conditional_sleep {
    struct sync_waiter self;
    const struct sync_sleep *sleep;
    int64_t deadline;
};

static bool sleep_while_blocked(void *context)
{
    struct sync_waiter *self = &((struct conditional_sleep *)context)->self;
    const struct sync_sleep *sleep = ((struct conditional_sleep *)context)->sleep;
    const int64_t deadline = ((struct conditional_sleep *)context)->deadline;
    int64_t poll_interval = 0;

    for (;;) {
        const bool settled =
            !sync_key_uses_slot(sleep->key) || sync_slot_settle(sleep->key.address);

        if (!sleep->is_blocked(sleep->context)) {
            (void)sync_park_leave(self);
            return true;
        }
        if (sync_is_signal(sync_sleep_queued(
                self, settled ? deadline : sync_slot_poll_deadline(&poll_interval, deadline))))
            return true;
        if (sync_has_passed(deadline))
            return sync_park_leave(self);
    }
}

static void abandon_conditional_sleep(void *context)
{
    (void)sync_park_leave(&((struct conditional_sleep *)context)->self);
}

bool sync_sleep_while(const struct sync_sleep *sleep, int64_t deadline)
{
    struct conditional_sleep wait;

    wait.sleep = sleep;
    wait.deadline = deadline;
    sync_waiter_init(&wait.self, sleep->key, sync_key_uses_slot(sleep->key), deadline);
    wait.self.unlisted = sleep->unlisted;
    sync_enqueue(&wait.self);
    return sync_sleep_or_abandon(sleep_while_blocked, abandon_conditional_sleep, &wait);
}
