#include "wait/hooks.h"

#include <sync/hooks.h>

#include "copies/forward.h"
#include "platform/thread.h"
#include "wait/callout.h"
#include "wait/lease.h"
#include "wait/observers.h"
#include "wait/registry.h"
#include "wait/sleep_wrapper.h"
#include "wait/task.h"

/* Leases grow until they outlast the hook, so a thread whose hook always returns cannot starve. */
#define LEASE_GROWTH 4
#define LONGEST_LEASE SYNC_SECOND

static struct sync_registry hook_registry;

struct hooked_sleep {
    struct sync_block *block;
    const sync_park_hooks_t *hooks[SYNC_REGISTRY_SIZE];
    void *saved[SYNC_REGISTRY_SIZE];
    int unfinished; /* the hooks below this index have yet to run after_wake */
    struct sync_callout callout;
    bool has_lease;
    struct sync_lease lease;
};

bool sync_park_hooks_add(const sync_park_hooks_t *hooks)
{
    SYNC_FORWARD(sync_park_hooks_add(hooks));
    return sync_registry_add(&hook_registry, hooks);
}

bool sync_park_hooks_remove(const sync_park_hooks_t *hooks)
{
    SYNC_FORWARD(sync_park_hooks_remove(hooks));
    return sync_registry_remove_and_free(&hook_registry, hooks);
}

bool sync_hooks_exist(void)
{
    return !sync_registry_is_empty(&hook_registry);
}

bool sync_hooks_apply(void)
{
    return sync_hooks_exist() && !sync_current_task().handle &&
           !sync_callout_is_inside(SYNC_IN_HOOK | SYNC_IN_OBSERVER);
}

static bool run_sleep(struct sync_block *block)
{
    const struct sync_sleep_wrapper *wrapper = sync_sleep_wrapper();

    return (wrapper ? wrapper->sleep : block->ops->sleep)(block);
}

static void run_before_sleep(struct hooked_sleep *self)
{
    for (int index = 0; index < SYNC_REGISTRY_SIZE; index++) {
        const sync_park_hooks_t *hooks = self->hooks[index] =
            sync_registry_get(&hook_registry, index);

        self->saved[index] = hooks && hooks->before_sleep
                                 ? hooks->before_sleep(hooks->context, self->block->key)
                                 : NULL;
    }
}

static void run_after_wake(struct hooked_sleep *self)
{
    while (self->unfinished > 0) {
        const int index = --self->unfinished;
        const sync_park_hooks_t *hooks = self->hooks[index];

        if (hooks && hooks->after_wake)
            hooks->after_wake(hooks->context, self->saved[index]);
    }
}

/* A hook has called pthread_exit(). Nothing on the thread's stack may stay in the parking lot. */
static void abandon_hooks(void *argument)
{
    struct hooked_sleep *self = argument;

    if (self->has_lease)
        sync_lease_abandon(&self->lease);
    if (self->block->observed)
        sync_observe_end(self->block->observed, false);
    self->block->observed = NULL;
    run_after_wake(self);
    sync_callout_end(&self->callout);
}

static void run_after_wake_or_exit(struct hooked_sleep *self)
{
    SYNC_CLEANUP_PUSH(abandon_hooks, self);
    run_after_wake(self);
    SYNC_CLEANUP_POP();
}

/* Keeps a hook from holding what the sleep got for ever. Returns whether we still have it. */
static bool lease_or_give_back(struct hooked_sleep *self)
{
    struct sync_block *block = self->block;

    if (block->lease_time > 0) {
        sync_lease_begin(&self->lease, block);
        self->has_lease = true;
        block->lease_time = sync_earlier(LEASE_GROWTH * block->lease_time, LONGEST_LEASE);
        return true;
    }
    if (block->lease_time == SYNC_LEASE_NOT_YET)
        block->lease_time = SYNC_LEASE_FIRST_TIME;
    return !sync_give_back(block);
}

bool sync_hooks_around_sleep(struct sync_block *block)
{
    if (!sync_hooks_apply())
        return run_sleep(block);

    struct hooked_sleep self;
    self.block = block;
    self.unfinished = SYNC_REGISTRY_SIZE;
    self.has_lease = false;

    sync_callout_begin(&self.callout, SYNC_IN_HOOK);
    run_before_sleep(&self);
    bool done = run_sleep(block);
    if (done && block->ops->give_back)
        done = lease_or_give_back(&self);
    run_after_wake_or_exit(&self);
    if (self.has_lease)
        done = sync_lease_end(&self.lease);
    sync_callout_end(&self.callout);
    return done;
}
