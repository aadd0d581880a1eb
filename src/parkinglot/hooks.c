#include "parkinglot/hooks.h"

#include <sync/hooks.h>

#include "copies/forward.h"
#include "parkinglot/callout.h"
#include "parkinglot/loan.h"
#include "parkinglot/observers.h"
#include "parkinglot/roster.h"

/* Loans grow until they outlast the hook, so no waiter starves behind a hook of bounded length. */
#define GRACE_GROWTH 4
#define LONGEST_GRACE SYNC_SECOND

static struct sync_roster hook_roster;
static uintptr_t installed_wrapper;

struct hooked_sleep {
    struct sync_block *block;
    const sync_park_hooks_t *hooks[SYNC_ROSTER_SEATS];
    void *saved[SYNC_ROSTER_SEATS];
    int unfinished; /* seats whose after_wake is still to run */
    struct sync_callout callout;
    bool lent;
    struct sync_waiter loan;
};

bool sync_park_hooks_add(const sync_park_hooks_t *hooks)
{
    SYNC_FORWARD(sync_park_hooks_add(hooks));
    return sync_roster_add(&hook_roster, hooks);
}

bool sync_park_hooks_remove(const sync_park_hooks_t *hooks)
{
    SYNC_FORWARD(sync_park_hooks_remove(hooks));
    const int seat = sync_roster_remove(&hook_roster, hooks);

    if (seat >= 0)
        sync_roster_vacate(&hook_roster, seat);
    return seat >= 0;
}

bool sync_hooks_exist(void)
{
    return !sync_roster_is_empty(&hook_roster);
}

bool sync_hooks_apply(void)
{
    return sync_hooks_exist() && !sync_callout_is_inside(SYNC_IN_HOOK | SYNC_IN_OBSERVER);
}

void sync_sleep_wrapper_install(const struct sync_sleep_wrapper *wrapper)
{
    /* Pairs with the acquire below, and publishes what `applies` needs. */
    SYNC_IMPL_STORE(&installed_wrapper, (uintptr_t)wrapper, RELEASE);
}

const struct sync_sleep_wrapper *sync_sleep_wrapper(void)
{
    const struct sync_sleep_wrapper *wrapper =
        (const void *)SYNC_IMPL_LOAD(&installed_wrapper, ACQUIRE);

    return wrapper && wrapper->applies() ? wrapper : NULL;
}

static bool run_sleep(struct sync_block *block)
{
    const struct sync_sleep_wrapper *wrapper = sync_sleep_wrapper();

    return (wrapper ? wrapper->sleep : block->ops->sleep)(block);
}

static void run_before_sleep(struct hooked_sleep *self)
{
    for (int seat = 0; seat < SYNC_ROSTER_SEATS; seat++) {
        const sync_park_hooks_t *hooks = self->hooks[seat] = sync_roster_member(&hook_roster, seat);

        self->saved[seat] = hooks && hooks->before_sleep
                                ? hooks->before_sleep(hooks->context, self->block->key)
                                : NULL;
    }
}

static void run_after_wake(struct hooked_sleep *self)
{
    while (self->unfinished > 0) {
        const int seat = --self->unfinished;
        const sync_park_hooks_t *hooks = self->hooks[seat];

        if (hooks && hooks->after_wake)
            hooks->after_wake(hooks->context, self->saved[seat]);
    }
}

/* A hook is ending the thread. Nothing on its stack may stay in the table. */
static void abandon(void *argument)
{
    struct hooked_sleep *self = argument;

    if (self->lent)
        sync_loan_abandon(&self->loan);
    if (self->block->observed)
        sync_observe_end(self->block->observed, false);
    run_after_wake(self);
    sync_callout_end(&self->callout);
}

static void run_after_wake_or_exit(struct hooked_sleep *self)
{
    pthread_cleanup_push(abandon, self);
    run_after_wake(self);
    pthread_cleanup_pop(false);
}

/* Sees to it that a hook cannot strand what the sleep got. Returns whether we still have it. */
static bool lend_or_give_back(struct hooked_sleep *self)
{
    struct sync_block *block = self->block;

    if (block->grace > 0) {
        sync_loan_begin(&self->loan, block);
        self->lent = true;
        block->grace = sync_earlier(GRACE_GROWTH * block->grace, LONGEST_GRACE);
        return true;
    }
    if (block->grace == SYNC_GRACE_NOT_YET)
        block->grace = SYNC_GRACE_FIRST;
    return !sync_loan_give_back(block);
}

bool sync_hooks_around_sleep(struct sync_block *block)
{
    if (!sync_hooks_apply())
        return run_sleep(block);

    struct hooked_sleep self;
    self.block = block;
    self.unfinished = SYNC_ROSTER_SEATS;
    self.lent = false;

    sync_callout_begin(&self.callout, SYNC_IN_HOOK);
    run_before_sleep(&self);
    bool done = run_sleep(block);
    if (done && block->ops->give_back)
        done = lend_or_give_back(&self);
    run_after_wake_or_exit(&self);
    if (self.lent)
        done = sync_loan_end(&self.loan) != SYNC_LOAN_LOST;
    sync_callout_end(&self.callout);
    return done;
}
